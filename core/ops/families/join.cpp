#include <numeric>

#include "core/base/limits.h"
#include "core/ops/families/families.h"
#include "core/ops/shapes.h"

namespace stagecut {
namespace {

Types infer_concat(const Call& call) {
  // PyTorch lets an empty vector join tensors of any rank.
  const auto skipped = [](const Type& type) { return type.shape == Shape{0}; };
  const auto first = std::ranges::find_if_not(call.inputs, skipped);
  if (first == call.inputs.end()) return like_first(call);
  const int axis = axis_in(call.attrs.integer("axis", 0), first->rank());
  Shape shape = first->shape;
  shape[axis] = 0;
  for (const Type& input : call.inputs) {
    if (skipped(input)) continue;
    Shape others = input.shape;
    if (input.rank() == first->rank()) others[axis] = shape[axis];
    if (others != shape)
      fail("{} and {} cannot be joined along axis {}", format_list(first->shape), format_list(input.shape), axis);
    shape[axis] = checked_add(shape[axis], input.shape[axis]);
  }
  return {{shape, first->dtype}};
}

/// The rule of a whole and its parts along `axis`. The axis itself cannot be split. But equal parts can each be split
/// alike, which is a strided split of the whole: a fused QKV projection needs that.
Rule parts_rule(const Type& whole, const Types& parts, int axis) {
  Rule rule;
  TensorFactors dims = rule.add_dims(whole.shape, {axis});
  TensorFactors part_dims = dims;
  if (length(parts) > 1 && std::ranges::all_of(parts, [&](const Type& part) { return part.shape == parts[0].shape; })) {
    rule.factors[axis].size = length(parts);
    part_dims[axis] = {rule.add(parts[0].shape[axis], "each part")};
    dims[axis].push_back(part_dims[axis][0]);
    rule.arrange = [](const Rule& table, const Ints& counts, int64_t) {
      return Arrangement{.factors = indices(length(table.factors) - (counts.back() == 1 ? 1 : 0))};
    };
  }
  rule.inputs = {dims};
  rule.outputs =
      mapped(parts, [&](const Type& part) { return part.rank() == whole.rank() ? part_dims : TensorFactors(1); });
  return rule;
}

Rule concat_rule(const Call& call) {
  Rule rule = parts_rule(call.outputs[0], call.inputs, axis_in(call.attrs.integer("axis", 0), call.outputs[0].rank()));
  std::swap(rule.inputs, rule.outputs);
  return rule;
}

std::vector<Values> concat_values(const Call& call, std::span<const Values> inputs) {
  const int axis = axis_in(call.attrs.integer("axis", 0), call.outputs[0].rank());
  return {tabulate(call.result_shape(), [&](Ints index) {
    int part = 0;
    for (; inputs[part].empty() || index[axis] >= call.shape(part)[axis]; ++part) {
      if (!inputs[part].empty()) index[axis] -= call.shape(part)[axis];
    }
    return inputs[part][offset_in(call.shape(part), index)];
  })};
}

void normalise_split(Call& call) {
  Attrs& attrs = call.attrs;
  attrs.rename("size_splits", "split");
  attrs.rename("split_dim", "axis");
  attrs.rename("output_num", "num_outputs");
  const int64_t extent = call.shape(0)[axis_of(call, 0)];
  if (!attrs.has("split")) {
    const int64_t parts = attrs.integer("num_outputs", call.results);
    if (parts < 1 || parts > limits::kResults)
      fail("it needs 'split', or 'num_outputs' from 1 to {}", limits::kResults);
    Ints sizes(parts, ceil_divide(extent, parts));
    sizes.back() = extent - ((parts - 1) * sizes.front());
    attrs.set("split", sizes);
  }
  attrs.erase("num_outputs");
  const Ints sizes = attrs.integers("split");
  if (sizes.empty() || std::accumulate(sizes.begin(), sizes.end(), int64_t{0}, checked_add) != extent) {
    fail("parts of {} do not make up {}", format_list(sizes), extent);
  }
}

Types infer_split(const Call& call) {
  return mapped(call.attrs.integers("split"), [&](int64_t size) {
    Type part = call.inputs[0];
    part.shape[axis_of(call, 0)] = size;
    return part;
  });
}

std::vector<Values> split_values(const Call& call, std::span<const Values> inputs) {
  const int axis = axis_of(call, 0);
  std::vector<Values> parts;
  int64_t start = 0;
  for (const Type& part : call.outputs) {
    parts.push_back(tabulate(part.shape, [&](Ints index) {
      index[axis] += start;
      return inputs[0][offset_in(call.shape(0), index)];
    }));
    start += part.shape[axis];
  }
  return parts;
}

std::vector<BufferId> lower_split(Lowering& lowering) {
  const int axis = axis_of(lowering.whole(), 0);
  const Ints sizes = mapped(lowering.local().outputs, [&](const Type& part) { return part.shape[axis]; });
  return lowering.run(lowering.inputs(), {{"axis", Ints{axis}}, {"split", sizes}});
}

int stack_axis(const Call& call) {
  return axis_in(call.attrs.integer("axis", 0), call.inputs[0].rank() + 1);
}

std::vector<Values> stack_values(const Call& call, std::span<const Values> inputs) {
  const int axis = stack_axis(call);
  return {tabulate(call.result_shape(), [&](Ints index) {
    const int64_t part = index[axis];
    index.erase(index.begin() + axis);
    return inputs[part][offset_in(call.shape(0), index)];
  })};
}

OpDef stack() {
  return {.name = "Stack",
          .aliases = "Pack",
          .family = Family::Rearrange,
          .infer =
              [](const Call& call) {
                Shape shape = call.shape(0);
                for (const Type& input : call.inputs) {
                  if (input.shape != shape)
                    fail("{} and {} cannot be stacked", format_list(shape), format_list(input.shape));
                }
                shape.insert(shape.begin() + stack_axis(call), length(call.inputs));
                return shaped(call, shape);
              },
          .rule =
              [](const Call& call) {
                Rule rule;
                TensorFactors dims = rule.add_dims(call.shape(0));
                rule.inputs.resize(call.inputs.size(), dims);
                dims.emplace(dims.begin() + stack_axis(call));
                rule.outputs = {dims};
                return rule;
              },
          .evaluate = stack_values};
}

}  // namespace

std::vector<OpDef> join_ops() {
  return {{.name = "Concat",
           .family = Family::Rearrange,
           .infer = infer_concat,
           .rule = concat_rule,
           .traffic = Traffic::PassBack,
           .evaluate = concat_values},
          {.name = "Split",
           .aliases = "SplitV",
           .family = Family::Rearrange,
           .folds = "- split",
           .normalise = normalise_split,
           .infer = infer_split,
           .all_results = true,
           .rule = [](const Call& call) { return parts_rule(call.inputs[0], call.outputs, axis_of(call, 0)); },
           .traffic = Traffic::None,
           .evaluate = split_values,
           .lower = lower_split},
          stack()};
}

}  // namespace stagecut
