#include <limits>

#include "core/base/limits.h"
#include "core/ops/families/families.h"
#include "core/ops/shapes.h"

namespace stagecut {
namespace {

constexpr int64_t kToTheEnd = std::numeric_limits<int64_t>::max();

/// The elements that a slice takes from one dimension.
struct Stride {
  int64_t first = 0;
  int64_t count = 0;
  int64_t step = 1;
};

/// Negative positions count from the end. Both are then clamped, to [0, extent] going forward and to [-1, extent - 1]
/// going back.
Stride stride_of(int64_t extent, int64_t start, int64_t end, int64_t step) {
  if (step == 0) fail("a slice has step 0");
  step = std::clamp(step, -limits::kElements, limits::kElements);
  const int64_t lowest = step > 0 ? 0 : -1;
  const auto place = [&](int64_t at) { return std::clamp(at < 0 ? at + extent : at, lowest, extent + lowest); };
  const int64_t span = step > 0 ? place(end) - place(start) : place(start) - place(end);
  return {place(start), span > 0 ? ceil_divide(span, std::abs(step)) : 0, step};
}

/// Rewrites MindSpore's begin, end and masks as ONNX's starts and ends, with the dimensions that it drops in "shrink".
void translate_strided_slice(Call& call) {
  Attrs& attrs = call.attrs;
  if (attrs.integer("new_axis_mask", 0) != 0) fail("new_axis_mask is not supported");
  const Ints begin = attrs.integers("begin");
  const Ints end = attrs.integers("end");
  const Ints strides = attrs.integers("strides", Ints(begin.size(), 1));
  if (begin.size() != end.size() || begin.size() != strides.size() || length(begin) > limits::kRank)
    fail("begin, end and strides differ in length");
  Ints starts, ends, steps, axes, shrink;
  for (int i = 0, axis = 0; i < length(begin); ++i, ++axis) {
    const auto masked = [&](std::string_view mask) { return ((attrs.integer(mask, 0) >> i) & 1) != 0; };
    if (masked("ellipsis_mask")) {
      axis += call.inputs[0].rank() - length(begin);
      continue;
    }
    const int64_t far = strides[i] > 0 ? kToTheEnd : -kToTheEnd;
    axes.push_back(axis);
    steps.push_back(strides[i]);
    starts.push_back(masked("begin_mask") ? -far : begin[i]);
    ends.push_back(masked("end_mask") ? far : end[i]);
    if (!masked("shrink_axis_mask")) continue;
    shrink.push_back(axis);
    ends.back() = begin[i] == -1 ? kToTheEnd : checked_add(begin[i], 1);
  }
  attrs = {{"starts", starts}, {"ends", ends}, {"steps", steps}, {"axes", axes}, {"shrink", shrink}};
}

void normalise_slice(Call& call) {
  Attrs& attrs = call.attrs;
  if (attrs.has("size")) {  // MindSpore's Slice
    const Ints begin = attrs.integers("begin");
    Ints ends = attrs.integers("size");
    for (int d = 0; d < std::min(length(begin), length(ends)); ++d)
      ends[d] = ends[d] < 0 ? kToTheEnd : checked_add(begin[d], ends[d]);
    attrs = {{"starts", begin}, {"ends", ends}};
  }
  if (attrs.has("begin")) translate_strided_slice(call);
  const size_t count = attrs.integers("starts").size();
  attrs.set("axes", axes_in(attrs.integers("axes", dims_from(0, static_cast<int>(count))), call.inputs[0].rank()));
  attrs.set("steps", attrs.integers("steps", Ints(count, 1)));
  for (const std::string_view name : {"ends", "axes", "steps"}) {
    if (attrs.integers(name).size() != count) fail("'{}' and 'starts' differ in length", name);
  }
}

std::vector<Stride> strides_of(const Call& call) {
  auto strides = mapped(call.shape(0), [](int64_t extent) { return Stride{.count = extent}; });
  const Ints axes = call.attrs.integers("axes");
  const Ints starts = call.attrs.integers("starts");
  const Ints ends = call.attrs.integers("ends");
  const Ints steps = call.attrs.integers("steps");
  for (size_t i = 0; i < axes.size(); ++i)
    strides[axes[i]] = stride_of(call.shape(0)[axes[i]], starts[i], ends[i], steps[i]);
  return strides;
}

Shape sliced_shape(const Call& call) {
  return mapped(strides_of(call), [](const Stride& stride) { return stride.count; });
}

template <class Entry>
std::vector<Entry> without_shrunk(const Call& call, const std::vector<Entry>& dims) {
  const Ints shrink = call.attrs.integers("shrink", {});
  std::vector<Entry> kept;
  for (int d = 0; d < length(dims); ++d) {
    if (!contains(shrink, d)) kept.push_back(dims[d]);
  }
  return kept;
}

Types infer_slice(const Call& call) {
  const Shape shape = without_shrunk(call, sliced_shape(call));
  if (product(shape) != product(sliced_shape(call))) fail("a dimension that it drops does not have one element");
  return shaped(call, shape);
}

/// Only a dimension that is taken whole and in order can be split.
Rule slice_rule(const Call& call) {
  const auto strides = strides_of(call);
  Ints cut;
  for (int d = 0; d < length(strides); ++d) {
    if (strides[d].count != call.shape(0)[d] || strides[d].step != 1) cut.push_back(d);
  }
  Rule rule;
  rule.inputs = {rule.add_dims(call.shape(0), cut)};
  rule.outputs = {without_shrunk(call, rule.inputs[0])};
  return rule;
}

OpDef slice(std::string_view name, std::string_view folds) {
  return {.name = name,
          .family = Family::Rearrange,
          .folds = folds,
          .normalise = normalise_slice,
          .infer = infer_slice,
          .rule = slice_rule,
          .traffic = Traffic::None,
          .evaluate = [](const Call& call, std::span<const Values> inputs) {
            const auto strides = strides_of(call);
            return std::vector<Values>{tabulate(sliced_shape(call), [&](Ints index) {
              for (size_t d = 0; d < index.size(); ++d) index[d] = strides[d].first + (index[d] * strides[d].step);
              return inputs[0][offset_in(call.shape(0), index)];
            })};
          }};
}

/// Leaves "pads" with a start for every dimension and then an end for every dimension.
void normalise_pad(Call& call) {
  const int rank = call.inputs[0].rank();
  const bool pairs = !call.attrs.has("pads");
  const Ints given = call.attrs.integers(pairs ? "paddings" : "pads");
  const Ints axes = axes_in(call.attrs.integers("axes", dims_from(0, rank)), rank);
  if (given.size() != 2 * axes.size())
    fail("the padding {} does not fit {}", format_list(given), format_list(call.shape(0)));
  Ints pads(2 * static_cast<size_t>(rank));
  for (size_t i = 0; i < axes.size(); ++i) {
    pads[axes[i]] = given[pairs ? 2 * i : i];
    pads[rank + axes[i]] = given[pairs ? (2 * i) + 1 : axes.size() + i];
  }
  call.attrs.erase("axes");
  call.attrs.erase("paddings");
  call.attrs.set("pads", pads);
}

OpDef pad() {
  return {.name = "Pad",
          .aliases = "MirrorPad",
          .family = Family::Rearrange,
          .folds = "- pads - axes",
          .normalise = normalise_pad,
          .infer =
              [](const Call& call) {
                const Ints pads = call.attrs.integers("pads");
                Shape shape = call.shape(0);
                for (size_t d = 0; d < shape.size(); ++d)
                  shape[d] = checked_add(shape[d], checked_add(pads[d], pads[shape.size() + d]));
                return shaped(call, shape);
              },
          .rule =
              [](const Call& call) {
                const Ints pads = call.attrs.integers("pads");
                Ints padded;
                for (int i = 0; i < length(pads); ++i) {
                  if (pads[i] != 0) padded.push_back(i % call.inputs[0].rank());
                }
                return aligned_rule(call, padded);
              }};
}

OpDef triangle() {
  return {.name = "Trilu",
          .aliases = "Tril Triu",
          .family = Family::Rearrange,
          .infer =
              [](const Call& call) {
                require_rank(call, 0, 2, limits::kRank);
                return like_first(call);
              },
          .rule =
              [](const Call& call) {
                return aligned_rule(call, dims_from(call.inputs[0].rank() - 2, call.inputs[0].rank()));
              }};
}

}  // namespace

std::vector<OpDef> slice_ops() {
  return {slice("Slice", "- starts ends axes steps"),
          slice("StridedSlice", "- begin end strides begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask"),
          pad(), triangle()};
}

}  // namespace stagecut
