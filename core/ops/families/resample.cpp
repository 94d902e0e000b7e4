#include <cmath>

#include "core/base/limits.h"
#include "core/ops/families/families.h"
#include "core/ops/shapes.h"

namespace stagecut {
namespace {

/// Under a policy that keeps the aspect ratio, the sizes are bounds, and one scale serves every axis.
Ints sizes_in_proportion(const Call& call, const Ints& axes, const Ints& sizes) {
  const std::string policy = call.attrs.text("keep_aspect_ratio_policy", "stretch");
  if (policy == "stretch" || sizes.empty()) return sizes;
  if (policy != "not_larger" && policy != "not_smaller")
    fail("keep_aspect_ratio_policy is '{}', not stretch, not_larger or not_smaller", policy);
  const Values extents = mapped(axes, [&](int64_t axis) { return static_cast<double>(call.shape(0)[axis]); });
  const Values scales =
      mapped(indices(length(sizes)), [&](int i) { return static_cast<double>(sizes[i]) / std::max(extents[i], 1.0); });
  const double scale = policy == "not_larger" ? std::ranges::min(scales) : std::ranges::max(scales);
  return mapped(extents, [&](double extent) { return saturated(std::round(scale * extent)); });
}

Types infer_resize(const Call& call) {
  const int rank = call.inputs[0].rank();
  const Ints sizes = call.attrs.integers("sizes", call.attrs.integers("size", {}));
  // Before opset 11 the scales were the second operand, where the region of interest is now.
  const Values scales = call.attrs.reals(call.attrs.has("scales") ? "scales" : "roi");
  const int count = sizes.empty() ? length(scales) : length(sizes);
  const Ints axes = axes_in(call.attrs.integers("axes", dims_from(std::max(rank - count, 0), rank)), rank);
  if (count == 0 || length(axes) != count)
    fail("it needs a size or a scale for each dimension of {}", format_list(call.shape(0)));
  const Ints fitted = sizes_in_proportion(call, axes, sizes);
  Shape shape = call.shape(0);
  for (int i = 0; i < count; ++i) {
    int64_t& extent = shape[axes[i]];
    extent = sizes.empty() ? saturated(static_cast<float>(extent) * static_cast<float>(scales[i])) : fitted[i];
  }
  return shaped(call, shape);
}

Rule resize_rule(const Call& call) {
  Ints resized;
  for (int d = 0; d < call.inputs[0].rank(); ++d) {
    if (call.shape(0)[d] != call.result_shape()[d]) resized.push_back(d);
  }
  return aligned_rule(call, resized);
}

std::vector<BufferId> lower_resize(Lowering& lowering) {
  Attrs attrs = lowering.whole().attrs;
  attrs.erase("axes");
  attrs.erase("keep_aspect_ratio_policy");
  attrs.set("sizes", lowering.local().result_shape());
  return lowering.run(lowering.inputs(), attrs);
}

Types infer_block_move(const Call& call) {
  require_rank(call, 0, 4, 4);
  const int64_t block = call.attrs.integer(call.attrs.has("block_size") ? "block_size" : "blocksize");
  const int64_t area = checked_multiply(block, block);
  const Shape& x = call.shape(0);
  const bool to_space = call.op == "DepthToSpace";
  if (block < 1 || (to_space ? x[1] % area != 0 : x[2] % block != 0 || x[3] % block != 0))
    fail("blocks of {} do not fit {}", block, format_list(x));
  if (to_space) return shaped(call, {x[0], x[1] / area, checked_multiply(x[2], block), checked_multiply(x[3], block)});
  return shaped(call, {x[0], checked_multiply(x[1], area), x[2] / block, x[3] / block});
}

Types infer_grid_sample(const Call& call) {
  require_rank(call, 0, 3, limits::kRank);
  require_rank(call, 1, call.inputs[0].rank(), call.inputs[0].rank());
  Shape shape = {call.shape(0)[0], call.shape(0)[1]};
  shape.insert(shape.end(), call.shape(1).begin() + 1, call.shape(1).end() - 1);
  return shaped(call, shape);
}

Types infer_roi_align(const Call& call) {
  require_rank(call, 0, 4, 4);
  require_rank(call, 1, 2, 2);
  return shaped(call, {call.shape(1)[0], call.shape(0)[1], call.attrs.integer("output_height", 1),
                       call.attrs.integer("output_width", 1)});
}

Types infer_columns_to_image(const Call& call) {
  require_rank(call, 0, 3, 3);
  Shape shape = {call.shape(0)[0],
                 call.shape(0)[1] / std::max<int64_t>(product(call.attrs.integers("block_shape")), 1)};
  append(shape, call.attrs.integers("image_shape"));
  return shaped(call, shape);
}

Rule by_image_rule(const Call& call) {
  return leading_rule(call, call.op == "GridSample" ? 2 : 1);
}

}  // namespace

std::vector<OpDef> resample_ops() {
  return {
      {.name = "Resize",
       .aliases = "Upsample ResizeBilinear ResizeNearestNeighbor",
       .folds = "- roi scales sizes",
       .infer = infer_resize,
       .rule = resize_rule,
       .lower = lower_resize},
      {.name = "DepthToSpace", .infer = infer_block_move, .rule = by_image_rule},
      {.name = "SpaceToDepth", .infer = infer_block_move, .rule = by_image_rule},
      {.name = "GridSample", .operands = 2, .infer = infer_grid_sample, .rule = by_image_rule, .keep = Keep::Inputs},
      {.name = "RoiAlign", .operands = 2, .infer = infer_roi_align, .rule = unsplit_rule, .keep = Keep::Rest},
      {.name = "Col2Im", .folds = "- image_shape block_shape", .infer = infer_columns_to_image, .rule = by_image_rule}};
}

}  // namespace stagecut
