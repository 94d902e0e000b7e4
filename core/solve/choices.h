#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/plan/plan.h"
#include "core/solve/frame.h"

namespace stagecut {

/// A cut by name. A scope stands for all its nodes, except derived ones, which run where they are used unless listed.
/// The pieces are numbers as a plan file has them, which are checked only when the cut is restored.
struct NamedCut {
  std::map<std::string, int> scopes;
  std::map<std::string, int> nodes;
  Cut rest;  ///< everything but the tables
};

/// Searched strategies by name. A node that is not listed is repeated on every shard.
struct NamedStrategies {
  std::map<std::string, std::string> nodes;
  std::map<std::string, std::string> like;  ///< a layer, and the earlier one whose strategies it shares
  bool proved = false;
};

/// What a plan chose, in a form that outlives its graph. Whatever the request alone decides is left out.
struct Choices {
  std::string fingerprint;
  std::optional<NamedCut> cut;
  std::optional<NamedStrategies> strategies;
};

/// Names the cut if it was searched, edited or has locks, and the strategies if `dp` searched them.
Choices name_choices(const Graph& graph, const Plan& plan);

/// The cut on this frame's graph. Nodes that it does not know follow their producers, and a problem lists them.
/// Nothing if it has another number of pieces.
std::optional<Cut> restore_cut(const NamedCut& named, const Frame& frame);

/// Nothing if any strategy no longer fits its node.
std::optional<Strategies> restore_strategies(const NamedStrategies& named, const Frame& frame, const Request& request);

}  // namespace stagecut
