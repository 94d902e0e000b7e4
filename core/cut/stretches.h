#pragma once

#include <array>
#include <optional>

#include "core/analysis/portions.h"
#include "core/cut/units.h"

/// Where the units form a chain, each piece of a cut is a stretch of it, and can be priced by itself.
namespace stagecut {

/// Indices into Terms. Indices 0 to 3 are the times of the four kinds of Pass, in that enum's order.
enum Term : uint8_t {
  // Seconds.
  kSendAhead = kPasses.size(),  ///< one micro-batch's results, to the next piece
  kSendBack,                    ///< its gradients, to the piece before
  kGradientSum,                 ///< over the replicas, once a step
  kUpdate,                      ///< the optimizer and the gather, which wait for every stage's sum
  // Bytes.
  kFixed,    ///< weights, gradients and the optimizer's state
  kBuffers,  ///< for transfers
  kSaved,    ///< as in PieceMemory, like the next two
  kDeferred,
  kRise,  ///< the first of four, one for each Pass
  // Others.
  kSquaredLoad = kRise + kPasses.size(),  ///< of the forward and the backward pass together
  kBlocks,                                ///< its load in typical units, each rounded to a whole number
  kTerms
};

/// Seconds and bytes, none of which is more than the full analysis would find.
using Terms = std::array<double, kTerms>;

/// The units from `start` up to `end`, as one piece.
struct Stretch {
  int piece = 0;
  int start = 0;
  int end = 0;
  Terms terms{};
};

/// Every stretch that the locks allow and that a step of `step_s` has time for, by piece, start and end. Nothing if
/// they are too many to price. `loads` are lower bounds on the units' times for one micro-batch.
std::optional<std::vector<Stretch>> list_stretches(const Plan& plan, const Costs& costs, const Units& units,
                                                   const Values& loads, bool alike_recomputation, double step_s);

}  // namespace stagecut
