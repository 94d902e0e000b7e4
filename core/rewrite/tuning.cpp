#include "core/rewrite/tuning.h"

#include "core/base/lists.h"

namespace stagecut {
namespace {

/// Appends the nodes of one adapter.
class AdapterWriter {
 public:
  AdapterWriter(Draft& draft, NodeId product) : draft_(draft), product_(product), base_(draft.nodes[product]) {}

  void write(int64_t rank) {
    const TensorId input = base_.node.inputs[0];
    const TensorId plain = base_.node.outputs[0];
    const Type result = draft_[plain].type;
    Type narrow = result;
    narrow.shape.back() = rank;
    const TensorId lowered = add_product("lora_A", input, narrow);
    const TensorId raised = add_product("lora_B", lowered, result);

    const std::vector<NodeId> readers = draft_[plain].consumers;
    const TensorId sum = add_node("lora_add", "Add", {plain, raised}, result);
    draft_[sum].is_output = std::exchange(draft_[plain].is_output, false);
    for (const NodeId reader : readers) std::ranges::replace(draft_[reader].inputs, plain, sum);
  }

 private:
  TensorId add_product(const std::string& name, TensorId input, const Type& result) {
    const Tensor& weight = draft_[draft_[product_].inputs[1]];
    Shape shape = {draft_[input].type.shape.back(), result.shape.back()};
    if (weight.experts) shape.insert(shape.begin(), weight.type.shape[0]);
    const TensorId factor = draft_.tensors.add({.name = base_.node.name + '.' + name + ".weight",
                                                .type = {shape, weight.type.dtype},
                                                .kind = TensorKind::Parameter,
                                                .needs_gradient = true,
                                                .experts = weight.experts});
    return add_node(name, "MatMul", {input, factor}, result);
  }

  TensorId add_node(const std::string& name, std::string op, std::vector<TensorId> inputs, const Type& result) {
    const std::string path = base_.node.name + '.' + name;
    const TensorId output = draft_.tensors.add({.name = path, .type = result});
    const Annotations& notes = base_.node.notes;
    draft_.nodes.add({{.name = path,
                       .op = std::move(op),
                       .inputs = std::move(inputs),
                       .outputs = {output},
                       .notes = {.label = notes.label, .group = notes.group},
                       .part = base_.node.part},
                      base_.scope});
    return output;
  }

  Draft& draft_;
  NodeId product_;
  DraftNode base_;
};

}  // namespace

void freeze_parameters(Draft& draft, const std::vector<NodeId>& nodes) {
  Table<TensorId, bool> from_data(draft.tensors.size());
  const auto is_data = [&](TensorId id) { return from_data[id] || draft[id].kind == TensorKind::Input; };
  // Rewrites append their nodes out of order, so the second loop may read a result before it reaches its producer. Such
  // results always come from data, which is why all start as true.
  for (const NodeId id : draft.nodes.ids()) {
    for (const TensorId output : draft[id].outputs) from_data[output] = true;
  }
  for (const NodeId id : draft.nodes.ids()) {
    for (const TensorId output : draft[id].outputs) from_data[output] = std::ranges::any_of(draft[id].inputs, is_data);
  }

  std::vector<TensorId> pending;
  for (const NodeId id : nodes) append(pending, draft[id].inputs);
  Table<TensorId, bool> seen(draft.tensors.size());
  while (!pending.empty()) {
    const TensorId id = pending.back();
    pending.pop_back();
    if (is_data(id) || seen[id]) continue;
    seen[id] = true;
    draft[id].needs_gradient = false;
    if (draft[id].producer) append(pending, draft[draft[id].producer].inputs);
  }
}

void add_adapters(Draft& draft, const std::vector<NodeId>& products, int64_t rank) {
  for (Tensor& tensor : draft.tensors) tensor.needs_gradient = false;
  // From the last, so that a product that reads another has its adapter's nodes before that one's sum is wired in.
  for (const NodeId id : products | std::views::reverse) {
    const TensorId input = draft[id].inputs[0];
    const NodeId first_new{draft.nodes.size()};
    AdapterWriter(draft, id).write(rank);
    draft[input].consumers.push_back(first_new);
  }
  relink(draft);
}

}  // namespace stagecut
