#pragma once

#include <span>
#include <string>
#include <unordered_map>

#include "core/graph/graph.h"
#include "core/ops/op.h"

namespace stagecut {

/// Refuses a negative extent, too many dimensions or too many elements.
void check_shape(const Shape& shape);

/// Builds a Graph node by node, each after its producers.
class GraphBuilder {
 public:
  explicit GraphBuilder(std::string name);

  /// An input, a parameter or a constant.
  TensorId add_source(Tensor tensor);

  /// Appends `node`, whose inputs are set, with results of these names and types, and passes on to them whether they
  /// come from data or weights and need a gradient. Throws an Error if its name is taken.
  NodeId add_node(Node node, const std::string& scope, const Strings& result_names, const Types& result_types);

  void mark_output(TensorId tensor) { graph_.tensors[tensor].is_output = true; }

  /// `wanted`, or it with a number if a node has that name already.
  std::string unique_name(const std::string& wanted);

  /// As far as it is built.
  const Graph& graph() const { return graph_; }

  /// Without `layers`, they are found from the scopes.
  Graph finish(const Strings& layers = {}) &&;

 private:
  ScopeId scope_at(const std::string& path);
  /// A number that nodes share if they have the same operator, attributes, kernel and kinds of operand, so that what
  /// follows from those is worked out only once.
  int form_of(const Node& node);

  Graph graph_;
  std::unordered_map<std::string, int> forms_;
  std::unordered_map<std::string, int> name_counters_;
};

/// The name of a node's result when the file gives none: "name", "name:1" and so on.
std::string result_name(const std::string& node, int index);

}  // namespace stagecut
