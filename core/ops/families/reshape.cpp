#include <numeric>

#include "core/base/limits.h"
#include "core/ops/families/families.h"
#include "core/ops/shapes.h"

namespace stagecut {
namespace {

/// Walks both shapes from the major end. While the same number of elements lies before the two current dimensions, any
/// common divisor of theirs cuts the data into the same runs on both sides, and so is a factor that can be split. [6,
/// 4] to [2, 12] gives the factors 2, 3 and 4: the input is (2 3, 4), and the result (2, 3 4).
Rule reshape_rule(const Call& call) {
  Rule rule = unsplit_rule(call);
  if (call.inputs[0].elements() == 0) return rule;
  Shape from = call.shape(0);
  Shape to = call.result_shape();
  for (size_t i = 0, j = 0; i < from.size() && j < to.size();) {
    if (from[i] == 1) {
      ++i;
    } else if (to[j] == 1) {
      ++j;
    } else if (const int64_t common = std::gcd(from[i], to[j]); common > 1) {
      const bool whole_result_dim = common == call.result_shape()[j];
      const int factor =
          rule.add(common, whole_result_dim ? fmt::format("result dimension {}", j) : fmt::format("dimension {}", i));
      rule.inputs[0][i].push_back(factor);
      rule.outputs[0][j].push_back(factor);
      from[i] /= common;
      to[j] /= common;
    } else {  // nothing lines up until both sides have covered the same elements
      for (int64_t left = from[i++], right = to[j++]; left != right;) {
        if (left < right) {
          left *= from[i++];
        } else {
          right *= to[j++];
        }
      }
    }
  }
  return rule;
}

Types infer_reshape(const Call& call) {
  const Ints target = call.attrs.integers("shape");
  Shape shape = target;
  for (int d = 0; d < length(shape); ++d) {
    if (shape[d] == 0 && !call.attrs.flag("allowzero") && d < call.inputs[0].rank()) shape[d] = call.shape(0)[d];
  }
  if (const int open = index_of(shape, -1); open >= 0) {
    shape[open] = 1;
    shape[open] = product(shape) > 0 ? call.inputs[0].elements() / product(shape) : 0;
  }
  if (product(shape) != call.inputs[0].elements())
    fail("{} cannot be reshaped to {}", format_list(call.shape(0)), format_list(target));
  return shaped(call, shape);
}

Types infer_flatten(const Call& call) {
  const std::span shape(call.shape(0));
  if (call.attrs.has("start_dim") || call.attrs.has("end_dim")) {  // PyTorch's, which keeps the other dimensions
    const int64_t first = axes_in({call.attrs.integer("start_dim", 0)}, length(shape))[0];
    const int64_t last = axes_in({call.attrs.integer("end_dim", -1)}, length(shape))[0];
    if (first > last) fail("its start_dim is after its end_dim");
    Shape flat(shape.begin(), shape.begin() + first);
    flat.push_back(product(shape.subspan(first, last - first + 1)));
    append(flat, shape.subspan(last + 1));
    return shaped(call, flat);
  }
  const int axis = call.attrs.integer("axis", 1) == length(shape) ? length(shape) : axis_of(call, 1);
  return shaped(call, {product(shape.first(axis)), product(shape.subspan(axis))});
}

Types infer_squeeze(const Call& call) {
  const Ints axes = axes_in(call.attrs.integers("axes", {}), call.inputs[0].rank());
  Shape shape;
  for (int d = 0; d < call.inputs[0].rank(); ++d) {
    const int64_t extent = call.shape(0)[d];
    if (contains(axes, d) && extent != 1) fail("dimension {} of {} is not 1", d, format_list(call.shape(0)));
    if (axes.empty() ? extent != 1 : !contains(axes, d)) shape.push_back(extent);
  }
  return shaped(call, shape);
}

Types infer_unsqueeze(const Call& call) {
  Ints axes = call.attrs.integers("axes");
  if (length(axes) > limits::kRank) fail("it adds more than {} dimensions", limits::kRank);
  axes = axes_in(axes, call.inputs[0].rank() + length(axes));
  std::ranges::sort(axes);
  Shape shape = call.shape(0);
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  return shaped(call, shape);
}

std::vector<BufferId> lower_to_local_shape(Lowering& lowering) {
  const std::string_view op = lowering.whole().op == "Expand" ? "Expand" : "Reshape";
  return lowering.run_as(op, lowering.inputs(), {{"shape", lowering.local().result_shape()}});
}

OpDef view(std::string_view name, std::string_view aliases, std::string_view folds, Types (*infer)(const Call&)) {
  OpDef def{.name = name,
            .aliases = aliases,
            .family = Family::Reshape,
            .folds = folds,
            .infer = infer,
            .rule = reshape_rule,
            .traffic = Traffic::Alias,
            .evaluate = same_values,
            .lower = lower_to_local_shape};
  if (folds.ends_with("axes")) def.normalise = [](Call& call) { call.attrs.rename("axis", "axes"); };
  return def;
}

void normalise_transpose(Call& call) {
  const int rank = call.inputs[0].rank();
  Ints reversed = dims_from(0, rank);
  std::ranges::reverse(reversed);
  call.attrs.rename("input_perm", "perm");
  call.attrs.rename("dims", "perm");
  const Ints perm = axes_in(call.attrs.integers("perm", reversed), rank);
  if (length(perm) != rank) fail("the permutation {} does not fit {}", format_list(perm), format_list(call.shape(0)));
  call.attrs.set("perm", perm);
}

template <class Entry>
std::vector<Entry> permuted(const Call& call, const std::vector<Entry>& dims) {
  return mapped(call.attrs.integers("perm"), [&](int64_t from) { return dims[from]; });
}

OpDef transpose() {
  return {.name = "Transpose",
          .family = Family::Rearrange,
          .folds = "- perm",
          .normalise = normalise_transpose,
          .infer = [](const Call& call) { return shaped(call, permuted(call, call.shape(0))); },
          .rule =
              [](const Call& call) {
                Rule rule;
                rule.inputs = {rule.add_dims(call.shape(0))};
                rule.outputs = {permuted(call, rule.inputs[0])};
                return rule;
              },
          .traffic = Traffic::Alias,
          .evaluate =
              [](const Call& call, std::span<const Values> inputs) {
                const Ints perm = call.attrs.integers("perm");
                Ints source(perm.size());
                return std::vector<Values>{tabulate(call.result_shape(), [&](const Ints& index) {
                  for (size_t d = 0; d < perm.size(); ++d) source[perm[d]] = index[d];
                  return inputs[0][offset_in(call.shape(0), source)];
                })};
              }};
}

/// Expand and Tile both read each element at its index modulo the operand's extent.
std::vector<Values> repeat_values(const Call& call, std::span<const Values> inputs) {
  const Shape& source = call.shape(0);
  return {tabulate(call.result_shape(), [&](Ints index) {
    for (size_t d = 0; d < source.size(); ++d) index[index.size() - source.size() + d] %= source[d];
    return inputs[0][offset_in(source, index)];
  })};
}

OpDef expand() {
  return {.name = "Expand",
          .aliases = "BroadcastTo",
          .family = Family::Rearrange,
          .folds = "- shape",
          .infer =
              [](const Call& call) {
                Shape target = call.attrs.integers("shape");
                std::ranges::replace(target, -1, 1);
                return shaped(call, broadcast_shapes(call.shape(0), target));
              },
          .rule = pointwise_rule,
          .evaluate = repeat_values,
          .lower = lower_to_local_shape};
}

OpDef tile() {
  return {.name = "Tile",
          .family = Family::Rearrange,
          .folds = "- repeats",
          .normalise =
              [](Call& call) {
                call.attrs.rename("multiples", "repeats");
                call.attrs.rename("dims", "repeats");
              },
          .infer =
              [](const Call& call) {
                Shape shape = call.attrs.integers("repeats");
                const Shape& source = call.shape(0);
                if (shape.size() < source.size()) shape.insert(shape.begin(), source.size() - shape.size(), 1);
                for (size_t d = 0, at = shape.size() - source.size(); d < source.size(); ++d, ++at)
                  shape[at] = checked_multiply(shape[at], source[d]);
                return shaped(call, shape);
              },
          .rule =
              [](const Call& call) {
                Rule rule = pointwise_rule(call);
                for (int f = 0; f < length(rule.factors); ++f) {
                  if (!contains(rule.inputs[0], std::vector{f})) rule.factors[f].role = Role::Fixed;
                }
                return rule;
              },
          .evaluate = repeat_values};
}

}  // namespace

std::vector<OpDef> reshape_ops() {
  return {view("Reshape", "View", "- shape", infer_reshape),
          view("Flatten", "", "", infer_flatten),
          view("Squeeze", "", "- axes", infer_squeeze),
          view("Unsqueeze", "ExpandDims", "- axes", infer_unsqueeze),
          transpose(),
          expand(),
          tile()};
}

}  // namespace stagecut
