#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/graph/graph.h"

namespace stagecut {

/// The nodes in a scope and in all scopes below it, ascending.
std::vector<NodeId> nodes_under(const Graph& graph, ScopeId scope);

bool is_within(const Graph& graph, ScopeId inner, ScopeId outer);

/// Some nodes that a name stands for, and how closely it names them.
struct Match {
  std::vector<NodeId> nodes;
  int depth = 0;  ///< the scope's depth; a node lies deeper than any scope
};

/// What a user means by `pattern`: a node, or else a scope; with `*`, all of either that fit.
/// Throws an Error with a suggestion if there is none.
std::vector<Match> match_name(const Graph& graph, const std::string& name);

/// The nodes of all those matches, ascending.
std::vector<NodeId> match_nodes(const Graph& graph, const std::string& pattern);

/// The name that says most to a person: the module path if the node is alone in it, else its own name.
std::string display_name(const Graph& graph, NodeId node);

/// `name`, or "Conv block 5.2" for a scope whose name is only numbers.
std::string block_title(const Graph& graph, ScopeId scope, const std::string& name);

/// Ascending layer indices as "h.0-5", with a part for each list of layers.
std::string layers_text(const Graph& graph, std::span<const int> layers);

/// The elements of all parameters, frozen ones included and a shared one once.
double parameter_count(const Graph& graph);
double trainable_parameter_count(const Graph& graph);

/// Whether these nodes read parameters, and none that trains.
bool is_frozen(const Graph& graph, std::span<const NodeId> nodes);

/// Changes with the nodes, their wiring and their shapes.
std::string fingerprint(const Graph& graph);

}  // namespace stagecut
