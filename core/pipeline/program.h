#pragma once

#include <optional>
#include <vector>

#include "core/pipeline/transfers.h"

namespace stagecut {

/// What a step of a rank's program needs besides its node.
struct StepInfo {
  NodeId origin;  ///< the node of the whole graph that it serves
  PieceId piece;
  std::vector<int> group;   ///< the global ranks of a collective
  std::optional<int> peer;  ///< the global rank at the other end of a Send or Receive
  int tag = 0;
  Layout before;  ///< for a step of a redistribution
  Layout after;
};

/// A tensor that a rank reads without computing it: its slice of an input, a parameter or a constant.
struct ProgramSource {
  TensorId local;
  TensorId whole;
  Layout layout;
};

/// The forward pass of one micro-batch on one rank: operators on slices, collectives, Send and Receive.
struct Program {
  int rank = 0;
  StageId stage;
  Graph graph;  ///< its nodes are the steps, in order
  Table<NodeId, StepInfo> steps;
  std::vector<ProgramSource> sources;
  std::vector<ProgramSource> results;  ///< the whole graph's outputs that this rank makes
};

/// Throws an Error if there is no such rank.
Program make_program(const Graph& graph, const Plan& plan, const Costs& costs, const Placement& placement,
                     const std::vector<Transfer>& transfers, int rank);

}  // namespace stagecut
