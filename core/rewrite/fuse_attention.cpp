#include "core/rewrite/fuse_attention.h"

#include "core/base/lists.h"
#include "core/ops/registry.h"
#include "core/rewrite/masks.h"

namespace stagecut {
namespace {

constexpr int kLongestWalk = 12;  ///< nodes between the softmax and either product; tuned

bool is_plain_product(const Node& node) {
  return !node.opaque && node.op == "MatMul" && node.inputs.size() == 2 && !node.attrs.flag("transpose_a");
}

/// Whether the node handles each score by itself, as scaling, masking, dropout and reshaping do.
bool keeps_scores_apart(const Node& node) {
  const Family family = def_of(node).family;
  return contains(std::array{Family::Unary, Family::Binary, Family::Dropout, Family::Reshape}, family) ||
         contains(std::array{"Cast", "Where", "Expand", "Identity", "Clip"}, node.op);
}

/// The way from a softmax back to the product of queries and keys.
struct Scores {
  NodeId product;
  std::vector<NodeId> path;
  std::vector<TensorId> masks;
};

/// Searches back from `tensor` to a product, along operands with as many elements as the scores. The other operands on
/// the way are masks, unless they are single numbers.
std::optional<Scores> scores_behind(const Draft& draft, TensorId tensor, int steps_left) {
  const NodeId id = draft[tensor].producer;
  if (!id || steps_left == 0) return std::nullopt;
  const Node& node = draft[id];
  if (is_plain_product(node)) return Scores{id, {id}};
  if (!keeps_scores_apart(node)) return std::nullopt;
  for (const TensorId input : node.inputs) {
    if (draft[input].type.elements() != draft[tensor].type.elements()) continue;
    std::optional<Scores> scores = scores_behind(draft, input, steps_left - 1);
    if (!scores) continue;
    scores->path.push_back(id);
    for (const TensorId other : node.inputs) {
      if (other != input && draft[other].type.elements() > 1) scores->masks.push_back(other);
    }
    return scores;
  }
  return std::nullopt;
}

/// From a softmax on to the product with the values, which is the last. Empty if anything else reads the weights.
std::vector<NodeId> path_to_values(const Draft& draft, NodeId softmax) {
  std::vector<NodeId> path = {softmax};
  while (length(path) < kLongestWalk) {
    const TensorId weights = draft[path.back()].outputs[0];
    const NodeId reader = draft.only_reader(weights);
    if (!reader) break;
    path.push_back(reader);
    if (is_plain_product(draft[reader]) && draft[reader].inputs[0] == weights &&
        !draft[reader].attrs.flag("transpose_b"))
      return path;
    if (!keeps_scores_apart(draft[reader]) || def_of(draft[reader]).family == Family::Binary) break;
  }
  return {};
}

/// The keys with their sequence before their size. A view that this needs takes the place of `spare`, which runs
/// after `product` and is not needed any more.
TensorId untransposed_keys(Draft& draft, NodeId product, NodeId spare) {
  const TensorId keys = draft[product].inputs[1];
  if (draft[product].attrs.flag("transpose_b")) return keys;
  Type type = draft[keys].type;
  Ints order = indices<int64_t>(type.rank());
  std::swap(order.end()[-1], order.end()[-2]);
  std::swap(type.shape.end()[-1], type.shape.end()[-2]);
  const std::string name = draft[product].name + ".keys";
  const TensorId view = draft.tensors.add({.name = name, .type = type});
  draft[spare] = {.name = name,
                  .op = "Transpose",
                  .inputs = {keys},
                  .outputs = {view},
                  .attrs = {{"perm", order}},
                  .notes = draft[spare].notes};
  return view;
}

bool has_one_head_count(const Type& queries, const Type& keys, const Type& values) {
  const int rank = queries.rank();
  if ((rank != 3 && rank != 4) || keys.rank() != rank || values.rank() != rank) return false;
  const auto leading = [&](const Type& type) { return Shape(type.shape.begin(), type.shape.end() - 2); };
  return leading(queries) == leading(keys) && leading(queries) == leading(values);
}

void fuse_around(Draft& draft, NodeId softmax) {
  const Node& node = draft[softmax];
  if (node.attrs.integers("axis") != Ints{draft[node.inputs[0]].type.rank() - 1}) return;
  const std::optional<Scores> scores = scores_behind(draft, node.inputs[0], kLongestWalk);
  const std::vector<NodeId> after = path_to_values(draft, softmax);
  if (!scores || after.empty()) return;
  const TensorId queries = draft[scores->product].inputs[0];
  const TensorId values = draft[after.back()].inputs[1];
  if (!has_one_head_count(draft[queries].type, draft[draft[scores->product].inputs[1]].type, draft[values].type))
    return;
  // The operator has room for one mask, which must not be lost if it is learned.
  const auto is_learned = [&](TensorId mask) { return mask_facts(draft, mask).has_weights; };
  if (std::ranges::count_if(scores->masks, is_learned) > 1) return;

  Node& fused = draft[after.back()];
  for (const auto& members : {std::span(scores->path), std::span(after).first(after.size() - 1)}) {
    for (const NodeId id : members) fused.members.push_back(draft[id].name);
  }
  fused.op = "Attention";
  fused.inputs = {queries, untransposed_keys(draft, scores->product, softmax), values};
  const auto importance = [&](TensorId mask) { return std::pair(is_learned(mask), mask_facts(draft, mask).is_causal); };
  if (!scores->masks.empty()) fused.inputs.push_back(std::ranges::max(scores->masks, {}, importance));
  // Where the heads are folded into the batch, the mask does not line up with them, and is only read.
  fused.attrs = draft[queries].type.rank() == 3 && fused.inputs.size() > 3 ? Attrs{{"absent", Ints{3}}} : Attrs();
}

/// What [batch, heads x group, sequence, size] was before each head was repeated for its group, or else the tensor
/// itself.
TensorId before_repeats(const Draft& draft, TensorId heads) {
  const auto source = [&](TensorId tensor, std::string_view op, std::string_view other_op) {
    const NodeId id = tensor ? draft[tensor].producer : NodeId{};
    if (!id || draft[id].inputs.empty()) return TensorId{};
    return draft[id].op == op || draft[id].op == other_op ? draft[id].inputs[0] : TensorId{};
  };
  const TensorId grouped = source(source(source(heads, "Reshape", ""), "Expand", "Tile"), "Reshape", "Unsqueeze");
  if (!grouped || draft[grouped].type.rank() != 4 || draft[heads].type.rank() != 4) return heads;
  Shape repeated = draft[grouped].type.shape;
  const int64_t all = draft[heads].type.shape[1];
  const bool divides = repeated[1] > 0 && all % repeated[1] == 0;
  repeated[1] = all;
  return divides && repeated == draft[heads].type.shape ? grouped : heads;
}

}  // namespace

void fuse_spelt_out_attention(Draft& draft) {
  for (const NodeId id : draft.nodes.ids()) {
    if (!draft.nodes[id].removed && !draft[id].opaque && draft[id].op == "Softmax") fuse_around(draft, id);
  }
  relink(draft);
}

void simplify_attention(Draft& draft) {
  for (const NodeId id : draft.nodes.ids()) {
    Node& node = draft[id];
    if (draft.nodes[id].removed || node.opaque || node.op != "Attention" || node.inputs.size() > 4 ||
        node.outputs.size() > 1)
      continue;
    const TensorId keys = before_repeats(draft, node.inputs[1]);
    const TensorId values = before_repeats(draft, node.inputs[2]);
    if (draft[keys].type.shape[1] == draft[values].type.shape[1]) {
      node.inputs[1] = keys;
      node.inputs[2] = values;
    }
    const MaskFacts mask = node.inputs.size() > 3 ? mask_facts(draft, node.inputs[3]) : MaskFacts();
    if (!mask.is_causal) continue;
    node.attrs.set("is_causal", Ints{1});
    if (mask.window > 0) node.attrs.set("window", Ints{mask.window});
    if (!mask.has_weights) node.inputs.pop_back();
  }
  relink(draft);
}

}  // namespace stagecut
