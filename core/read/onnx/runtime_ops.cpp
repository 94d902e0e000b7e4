#include "core/read/onnx/runtime_ops.h"

#include "core/base/lists.h"

namespace stagecut::onnx {
namespace {

/// Collects the parts of one fused node.
class Unfusing {
 public:
  explicit Unfusing(const ModelNode& fused) : fused_(fused) {}

  /// Empty if it is left out.
  std::string input(int index) const { return index < length(fused_.inputs) ? fused_.inputs[index] : ""; }
  std::string output(int index) const { return index < length(fused_.outputs) ? fused_.outputs[index] : ""; }
  std::string inner(std::string_view part) const { return fmt::format("{}.{}", fused_.name, part); }

  /// Returns its first result, which is called as the part is unless `outputs` are given.
  std::string add(std::string_view part, std::string op, Strings inputs, Attrs attrs = {}, Strings outputs = {}) {
    const std::string name = part.empty() ? fused_.name : inner(part);
    if (outputs.empty()) outputs = {name};
    while (inputs.back().empty() && inputs.size() > 1) inputs.pop_back();
    parts_.push_back({name, std::move(op), std::move(inputs), outputs, std::move(attrs), fused_.scope});
    parts_.back().notes.label = fused_.notes.label;
    return outputs.front();
  }

  std::vector<ModelNode> parts() && { return std::move(parts_); }

 private:
  const ModelNode& fused_;
  std::vector<ModelNode> parts_;
};

/// Attention(x, weights, bias, mask, past, score bias) has one projection for queries, keys and values. `past` and the
/// second result stack keys and values.
std::vector<ModelNode> unfused_attention(const ModelNode& node) {
  Unfusing out(node);
  const std::string packed = out.add("qkv", "MatMul", {out.input(0), out.input(1), out.input(2)});
  Attrs thirds = {{"axis", Ints{2}}};
  if (node.attrs.has("qkv_hidden_sizes")) thirds.set("split", node.attrs.integers("qkv_hidden_sizes"));
  Strings operands = {out.inner("q"), out.inner("k"), out.inner("v")};
  out.add("split", "Split", {packed}, thirds, operands);

  // Its mask may be a list of lengths, so it is only read, after the operands whose meaning is known.
  operands.push_back(out.input(5));
  const std::string past = out.input(4);
  if (!past.empty()) {
    const Strings halves = {out.inner("past_0"), out.inner("past_1")};
    out.add("past", "Split", {past}, {{"axis", Ints{0}}}, halves);
    for (const int half : {0, 1})
      operands.push_back(out.add(half == 0 ? "past_k" : "past_v", "Squeeze", {halves[half]}, {{"axes", Ints{0}}}));
  }
  operands.push_back(out.input(3));
  Strings results = {out.output(0)};
  if (!out.output(1).empty()) append(results, Strings{out.inner("keys"), out.inner("values")});
  out.add("", "Attention", operands,
          {{"q_num_heads", Ints{node.attrs.integer("num_heads", 1)}},
           {"is_causal", Ints{node.attrs.integer("unidirectional", 0)}}},
          results);
  if (results.size() > 1) {
    out.add("present", "Concat",
            {out.add("present_k", "Unsqueeze", {results[1]}, {{"axes", Ints{0}}}),
             out.add("present_v", "Unsqueeze", {results[2]}, {{"axes", Ints{0}}})},
            {{"axis", Ints{0}}}, {out.output(1)});
  }
  return std::move(out).parts();
}

/// EmbedLayerNormalization(ids, segments, word table, position table, segment table, scale, bias, mask, positions)
/// gives the normalised sum, each sample's length, and the sum.
std::vector<ModelNode> unfused_embedding(const ModelNode& node) {
  Unfusing out(node);
  const std::string ids = out.input(0);
  std::string positions;
  if (out.input(8).empty()) {
    const std::string sequence = out.add("sequence", "Shape", {ids}, {{"start", Ints{1}}});
    positions = out.add("positions", "Slice", {out.input(3), "", sequence}, {{"starts", Ints{0}}});
  } else {
    positions = out.add("positions", "Gather", {out.input(3), out.input(8)});
  }
  std::string sum = out.add("placed", "Add", {out.add("words", "Gather", {out.input(2), ids}), positions});
  if (!out.input(1).empty() && !out.input(4).empty())
    sum = out.add("sum", "Add", {sum, out.add("segments", "Gather", {out.input(4), out.input(1)})});
  out.add("", "LayerNormalization", {sum, out.input(5), out.input(6)}, {}, {out.output(0)});
  if (!out.output(1).empty()) {
    out.add("lengths", "ReduceSum", {out.input(7).empty() ? ids : out.input(7)},
            {{"axes", Ints{1}}, {"keepdims", Ints{0}}}, {out.output(1)});
  }
  if (!out.output(2).empty()) out.add("embedded", "Identity", {sum}, {}, {out.output(2)});
  return std::move(out).parts();
}

}  // namespace

std::vector<ModelNode> unfused(ModelNode node) {
  if (node.op == "com.microsoft.Attention") return unfused_attention(node);
  if (node.op == "EmbedLayerNormalization") return unfused_embedding(node);
  std::vector<ModelNode> alone;
  alone.push_back(std::move(node));
  return alone;
}

}  // namespace stagecut::onnx
