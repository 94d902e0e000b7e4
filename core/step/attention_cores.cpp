#include "core/step/attention_cores.h"

#include <array>

#include "core/base/lists.h"

namespace stagecut {
namespace {

/// The nodes after a softmax up to the nearest product of two activations, if only cheap ones lie between, and else
/// none. `next` gives a node's neighbour in the direction of the walk.
template <class Next>
std::vector<NodeId> path_to_product(const Graph& graph, const Forms& forms, NodeId softmax, const Next& next) {
  constexpr int kLongestPath = 8;
  std::vector<NodeId> path;
  for (NodeId node = next(softmax); node && length(path) < kLongestPath; node = next(node)) {
    path.push_back(node);
    const Family family = forms[node].def->family;
    if (family == Family::MatMul || graph[node].op == "Einsum") {
      const bool of_activations =
          std::ranges::all_of(graph[node].inputs, [&](TensorId input) { return graph[input].from_data; });
      return of_activations ? path : std::vector<NodeId>();
    }
    if (!contains(std::array{Family::Unary, Family::Binary, Family::Dropout, Family::Reshape}, family)) break;
  }
  return {};
}

}  // namespace

Table<NodeId, bool> find_attention_cores(const Graph& graph, const Forms& forms) {
  Table<NodeId, bool> cores(graph.nodes.size());
  const auto main_producer = [&](NodeId node) {
    const auto& inputs = graph[node].inputs;
    const auto main =
        std::ranges::find_if(inputs, [&](TensorId t) { return graph[t].from_data && graph[t].from_weights; });
    return main == inputs.end() ? NodeId{} : graph[*main].producer;
  };
  const auto only_consumer = [&](NodeId node) {
    const auto& consumers = graph[graph[node].outputs[0]].consumers;
    return consumers.size() == 1 ? consumers[0] : NodeId{};
  };
  for (const NodeId id : graph.nodes.ids()) {
    if (forms[id].def->family == Family::Attention) cores[id] = true;
    if (forms[id].def->family != Family::Softmax) continue;
    std::vector<NodeId> core = path_to_product(graph, forms, id, main_producer);
    const std::vector<NodeId> after = path_to_product(graph, forms, id, only_consumer);
    if (core.empty() || after.empty()) continue;
    append(core, after);
    core.push_back(id);
    for (const NodeId member : core) cores[member] = true;
  }
  return cores;
}

}  // namespace stagecut
