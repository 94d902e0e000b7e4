#pragma once

#include <optional>
#include <vector>

#include "core/graph/graph.h"
#include "core/ops/op.h"

namespace stagecut {

/// What nodes of one form have in common. Nodes with an equal `Node::form` are the same operator on the same types, so
/// searches and lowering work these out once for all layers.
struct Form {
  NodeId example;
  const OpDef* def = nullptr;
  Call call;
  Rule rule;
  KernelTraits kernel;
  std::vector<bool> keeps_input;  ///< whether the backward pass reads it
  bool keeps_output = false;
  bool has_backward = false;
};

Form form_of(const Graph& graph, NodeId node);

/// The form of every node, worked out once for each.
class Forms {
 public:
  explicit Forms(const Graph& graph);
  const Form& operator[](NodeId node) const { return forms_[graph_[node].form]; }

 private:
  const Graph& graph_;
  std::vector<Form> forms_;
};

}  // namespace stagecut
