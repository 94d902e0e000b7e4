#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/program/program.h"

/// A rank's program with names in place of numbers, for the command line and the window.
namespace stagecut {

struct ListedStep {
  Phase phase = Phase::Forward;
  std::string op;
  std::string name;
  Type result;  ///< or what a Send sends
  Strings inputs;
  Strings outputs;
  NodeId node;    ///< that it serves
  PieceId piece;  ///< none in the update
  int layer = -1;
  double seconds = 0;  ///< by itself

  // Only traffic has these.
  std::optional<Parallelism> parallelism;
  Timing timing = Timing::Blocking;
  double bytes = 0;
  std::vector<RankId> group;
  RankId peer;
  int tag = 0;

  /// "ranks 4-7" or "to rank 2, tag 0".
  std::string partners_text() const;
  /// Those of "recomputed", "weight half" and "beside computation" that apply; empty for most.
  std::string remark() const;
};

struct ListedParameter {
  std::string name;
  Shape shape;  ///< of the rank's slice, before ZeRO deals it out
};

struct Listing {
  RankId rank;
  StageId stage;
  std::vector<ListedParameter> parameters;
  std::vector<ListedStep> forward;   ///< of one micro-batch
  std::vector<ListedStep> backward;  ///< likewise, unsplit
  std::vector<ListedStep> update;

  double parameter_count() const;
};

/// Throws an Error if there is no such rank.
Listing list_program(const Setup& setup, const Costs& costs, const Analysis& analysis, RankId rank);

/// Neighbouring steps of one layer, or of none.
struct StepGroup {
  std::string title;  ///< "model.layers.3"
  std::span<const ListedStep> steps;
};

std::vector<StepGroup> group_by_layer(const Graph& graph, const Setup& setup, std::span<const ListedStep> steps);

}  // namespace stagecut
