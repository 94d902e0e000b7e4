#include "core/step/forms.h"

#include "core/base/lists.h"
#include "core/ops/backward.h"
#include "core/ops/registry.h"

namespace stagecut {

Form form_of(const Graph& graph, NodeId node) {
  const auto learns = [&](TensorId tensor) { return graph[tensor].needs_gradient; };
  Form form{node, &def_of(graph[node]), call_of(graph, node), rule_of(graph, node), graph[node].kernel};
  form.has_backward = std::ranges::any_of(graph[node].outputs, learns);
  form.keeps_output = form.has_backward && result_is_read_back(*form.def);
  form.keeps_input = form.has_backward ? operands_read_back(*form.def, mapped(graph[node].inputs, learns))
                                       : std::vector<bool>(graph[node].inputs.size());
  return form;
}

Forms::Forms(const Graph& graph) : graph_(graph), forms_(graph.forms) {
  for (const NodeId id : graph.nodes.ids()) {
    if (Form& form = forms_[graph[id].form]; !form.example) form = form_of(graph, id);
  }
}

}  // namespace stagecut
