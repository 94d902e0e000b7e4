#pragma once

#include <array>
#include <optional>

#include "core/analysis/portions.h"
#include "core/cut/units.h"

/// Where the units form a chain, each piece of a cut is a stretch of it, and can be priced by itself.
namespace stagecut {

/// The first four are the passes, in their own order, and so are the four from kRise on.
enum Term : uint8_t {
  kSendAhead = kPasses.size(),  ///< to the next piece
  kSendBack,
  kGradientSum,
  kUpdate,  ///< the optimizer and the gather, which wait for every stage's sum
  kFixed,
  kBuffers,
  kSaved,
  kDeferred,
  kRise,
  kSquaredLoad = kRise + kPasses.size(),
  kBlocks,  ///< its load in typical units, each rounded to a whole number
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

bool is_chain(const Units& units);

/// Every stretch that the locks allow and that a step of `step_s` has time for, by piece, start and end. Nothing if
/// they are too many to price. `loads` are lower bounds on the units' times for one micro-batch.
std::optional<std::vector<Stretch>> list_stretches(const Plan& plan, const Costs& costs, const Units& units,
                                                   const Values& loads, bool alike_recomputation, double step_s);

}  // namespace stagecut
