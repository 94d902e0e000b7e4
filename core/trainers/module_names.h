#pragma once

#include <string>
#include <vector>

#include "core/graph/graph.h"

// For the syntaxes that state a split by naming modules.
namespace stagecut {

/// The graph's name for a module that a script reaches through its own variables and wrappers (`net._backbone.h[3]`),
/// or from further down (`layers.3` for `model.layers.3`).
std::string graph_name_of(const Graph& graph, const std::string& written);

/// The nodes of a module that compute on data, ascending. If it has none, those that compute on its weights alone.
std::vector<NodeId> working_nodes(const Graph& graph, const std::string& name);

}  // namespace stagecut
