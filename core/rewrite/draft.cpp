#include "core/rewrite/draft.h"

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/rewrite/builder.h"

namespace stagecut {

void relink(Draft& draft) {
  for (Tensor& tensor : draft.tensors) {
    tensor.producer = {};
    tensor.consumers.clear();
  }
  for (const NodeId id : draft.nodes.ids()) {
    if (draft.nodes[id].removed) continue;
    for (const TensorId output : draft[id].outputs) draft[output].producer = id;
    for (const TensorId input : draft[id].inputs) {
      auto& consumers = draft[input].consumers;
      if (consumers.empty() || consumers.back() != id) consumers.push_back(id);
    }
  }
}

void remove_dead_nodes(Draft& draft) {
  Table<TensorId, bool> needed(draft.tensors.size());
  for (const NodeId id : draft.nodes.ids() | std::views::reverse) {
    DraftNode& drafted = draft.nodes[id];
    drafted.removed = drafted.removed || std::ranges::none_of(drafted.node.outputs, [&](TensorId t) {
                        return needed[t] || draft[t].is_output;
                      });
    if (drafted.removed) continue;
    for (const TensorId input : drafted.node.inputs) needed[input] = true;
  }
  relink(draft);
}

std::vector<int> running_order(int count, const std::function<std::vector<int>(int)>& producers,
                               const std::function<void(const std::vector<int>&)>& on_cycle) {
  // Depth-first search with its own stack, since a chain of nodes can be millions long. A node is listed once all its
  // producers are. Meeting one that is still open means a cycle.
  enum class State : uint8_t { Unseen, Open, Done };
  struct Frame {
    int node = 0;
    std::vector<int> waiting;  ///< in reverse
  };
  std::vector<State> states(count);
  std::vector<int> order;
  std::vector<Frame> path;
  const auto enter = [&](int node) {
    states[node] = State::Open;
    path.push_back({node, producers(node)});
    std::ranges::reverse(path.back().waiting);
  };
  for (int root = 0; root < count; ++root) {
    if (states[root] == State::Unseen) enter(root);
    while (!path.empty()) {
      Frame& frame = path.back();
      if (frame.waiting.empty()) {
        states[frame.node] = State::Done;
        order.push_back(frame.node);
        path.pop_back();
        continue;
      }
      const int next = frame.waiting.back();
      frame.waiting.pop_back();
      if (states[next] == State::Open) {
        on_cycle(mapped(std::span(std::ranges::find(path, next, &Frame::node), path.end()),
                        [](const Frame& f) { return f.node; }));
      }
      if (states[next] == State::Unseen) enter(next);
    }
  }
  return order;
}

Graph build_graph(Draft draft, const Model& model) {
  relink(draft);
  GraphBuilder builder(model.name);
  Table<TensorId, TensorId> built(draft.tensors.size());
  for (const TensorId id : draft.tensors.ids()) {
    const Tensor& tensor = draft[id];
    if (tensor.kind == TensorKind::Result || (tensor.kind == TensorKind::Constant && tensor.consumers.empty()))
      continue;
    built[id] = builder.add_source({.name = tensor.name,
                                    .type = tensor.type,
                                    .kind = tensor.kind,
                                    .needs_gradient = tensor.needs_gradient,
                                    .experts = tensor.experts,
                                    .cast_to_fp8 = tensor.cast_to_fp8,
                                    .values = tensor.values});
  }

  // Rewrites append their nodes, so the order must be found again.
  const auto producers = [&](int index) {
    std::vector<int> found;
    for (const TensorId input : draft[NodeId{index}].inputs) {
      if (draft[input].producer && !draft.nodes[NodeId{index}].removed) found.push_back(draft[input].producer.index);
    }
    return found;
  };
  for (const int index :
       running_order(draft.nodes.size(), producers, [](const auto&) { fail("a rewrite made a cycle"); })) {
    DraftNode& drafted = draft.nodes[NodeId{index}];
    if (drafted.removed) continue;
    const std::vector<TensorId> outputs = std::exchange(drafted.node.outputs, {});
    for (TensorId& input : drafted.node.inputs) input = built[input];
    const NodeId id = builder.add_node(std::move(drafted.node), drafted.scope,
                                       mapped(outputs, [&](TensorId t) { return draft[t].name; }),
                                       mapped(outputs, [&](TensorId t) { return draft[t].type; }));
    for (int i = 0; i < length(outputs); ++i) built[outputs[i]] = builder.graph()[id].outputs[i];
  }

  std::vector<std::pair<std::string, Shape>> folded;
  for (const TensorId id : draft.tensors.ids()) {
    if (built[id] && draft[id].is_output) builder.mark_output(built[id]);
    if (!built[id] && draft[id].type.known)
      folded.emplace_back(std::move(draft[id].name), std::move(draft[id].type.shape));
  }
  Graph graph = std::move(builder).finish(model.layers);
  graph.folded = std::move(folded);
  graph.problems = std::move(draft.problems);
  return graph;
}

}  // namespace stagecut
