#include <cmath>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/ops/families/families.h"
#include "core/ops/shapes.h"

namespace stagecut {
namespace {

constexpr int kFirstSpatial = 2;  // after the batch and the channels

/// How a kernel slides along one spatial dimension.
struct Window {
  int64_t reach = 1;  ///< the kernel's size, dilated
  int64_t stride = 1;
  int64_t before = 0;
  int64_t after = 0;

  /// What a slice needs past its end, if the input is `stride` times as long as the output.
  int64_t overhang() const { return std::max<int64_t>(reach - stride - before, 0); }
};

int spatial_rank(const Call& call) {
  return call.inputs[0].rank() - kFirstSpatial;
}

/// One value for each spatial dimension, from one for all or from MindSpore's, which include batch and channels.
Ints per_dimension(const Call& call, std::string_view name, const Ints& otherwise) {
  Ints values = call.attrs.integers(name, otherwise);
  if (std::ranges::any_of(call.attrs.reals(name), [](double value) { return value != std::floor(value); }))
    fail("the attribute '{}' needs whole numbers", name);
  const int rank = spatial_rank(call);
  if (values.size() == 1) values.resize(rank, values[0]);
  if (length(values) == rank + kFirstSpatial) values.erase(values.begin(), values.begin() + kFirstSpatial);
  if (length(values) != rank || std::ranges::min(values) < 1 || std::ranges::max(values) > limits::kResults) {
    fail("the attribute '{}' needs {} positive numbers", name, rank);
  }
  return values;
}

std::vector<Window> windows_of(const Call& call) {
  const Ints kernel = call.attrs.integers("kernel_shape");
  const Ints strides = call.attrs.integers("strides");
  const Ints dilations = call.attrs.integers("dilations");
  const Ints pads = call.attrs.integers("pads");
  return mapped(indices(length(kernel)), [&](int d) {
    return Window{((kernel[d] - 1) * dilations[d]) + 1, strides[d], pads[d], pads[d + kernel.size()]};
  });
}

/// ONNX lists all the starts and then all the ends; MindSpore lists them in pairs.
Ints explicit_pads(const Call& call) {
  const int rank = spatial_rank(call);
  Ints pads = call.attrs.integers("pads", call.attrs.integers("pad_list", call.attrs.integers("pad", {0})));
  if (pads.size() == 1) pads.resize(2 * static_cast<size_t>(rank), pads[0]);
  if (length(pads) != 2 * rank || std::ranges::min(pads) < 0 || std::ranges::max(pads) > limits::kResults) {
    fail("the padding needs {} numbers that are not negative", 2 * rank);
  }
  if (call.attrs.has("pads")) return pads;
  return mapped(indices(2 * rank), [&](int i) { return pads[(2 * (i % rank)) + (i / rank)]; });
}

/// "SAME" pads so that the output has ceil(extent / stride) positions: by as much as the last window reaches past the
/// end. That is shared between the two ends, and `more_before` says which gets the odd one.
void resolve_same_padding(Call& call, bool more_before) {
  const auto windows = windows_of(call);
  Ints pads(2 * windows.size());
  for (int d = 0; d < length(windows); ++d) {
    const Window& w = windows[d];
    const int64_t extent = call.shape(0)[kFirstSpatial + d];
    const int64_t uncovered =
        call.op == "ConvTranspose" ? w.stride : extent - ((ceil_divide(extent, w.stride) - 1) * w.stride);
    const int64_t total = std::max<int64_t>(w.reach - uncovered, 0);
    pads[d] = more_before ? total - (total / 2) : total / 2;
    pads[d + windows.size()] = total - pads[d];
  }
  call.attrs.set("pads", pads);
}

void normalise_window(Call& call) {
  require_rank(call, 0, kFirstSpatial + 1, kFirstSpatial + 3);
  Attrs& attrs = call.attrs;
  for (const auto& [theirs, ours] : {std::pair{"kernel_size", "kernel_shape"},
                                     {"ksize", "kernel_shape"},
                                     {"stride", "strides"},
                                     {"dilation", "dilations"},
                                     {"groups", "group"},
                                     {"pad_mode", "auto_pad"}}) {
    attrs.rename(theirs, ours);
  }
  if (attrs.is_text("padding")) attrs.rename("padding", "auto_pad");
  if (attrs.has("padding")) {  // PyTorch's, which is the same on both sides
    Ints pads = attrs.integers("padding");
    if (length(pads) == spatial_rank(call)) append(pads, Ints(pads));
    attrs.set("padding", pads);
    attrs.rename("padding", "pads");
  }
  if (length(call.inputs) > 1) {
    require_rank(call, 1, call.inputs[0].rank(), call.inputs[0].rank());
    attrs.set("kernel_shape", Ints(call.shape(1).begin() + kFirstSpatial, call.shape(1).end()));
  }
  attrs.set("kernel_shape", per_dimension(call, "kernel_shape", {}));
  attrs.set("strides", per_dimension(call, "strides", {1}));
  attrs.set("dilations", per_dimension(call, "dilations", {1}));
  attrs.set("pads", explicit_pads(call));
  const std::string mode = lower(attrs.text("auto_pad"));
  if (!mode.empty() && !matches_any("notset valid same same_upper same_lower pad calculated 0 1 2", mode))
    fail("the padding '{}' is none of same, same_lower, valid and pad", printable(mode));
  if (mode.starts_with("same") || mode == "1") resolve_same_padding(call, mode == "same_lower");
  for (const std::string_view name : {"auto_pad", "pad", "pad_list", "out_channel"}) attrs.erase(name);
}

/// Each spatial extent is (extent + pads - reach) / stride + 1, rounded down, or up under "ceil_mode". Even then, a
/// window that would start in the padding at the end does not count.
Shape windowed_shape(const Call& call, int64_t channels) {
  Shape shape = {call.shape(0)[0], channels};
  for (const Window& w : windows_of(call)) {
    const int64_t extent = call.shape(0)[shape.size()];
    const int64_t room = extent + w.before + w.after - w.reach;
    const bool round_up = call.attrs.flag("ceil_mode");
    if (room <= (round_up ? -w.stride : -1))
      fail("a kernel of {} does not fit in {}", w.reach, format_list(call.shape(0)));
    const int64_t steps = (room + (round_up ? w.stride - 1 : 0)) / w.stride;
    shape.push_back(round_up && steps * w.stride >= extent + w.before ? steps : steps + 1);
  }
  return shape;
}

int64_t groups_of(const Call& call) {
  return std::max<int64_t>(call.attrs.integer("group", 1), 1);
}

Types infer_conv(const Call& call) {
  if (call.shape(0)[1] != checked_multiply(call.shape(1)[1], groups_of(call))) {
    fail("the weight {} does not fit the {} channels of {}", format_list(call.shape(1)), call.shape(0)[1],
         format_list(call.shape(0)));
  }
  return {{windowed_shape(call, call.shape(1)[0]), call.op == "ConvInteger" ? DType::Int32 : call.inputs[0].dtype}};
}

Types infer_conv_transpose(const Call& call) {
  if (call.shape(0)[1] != call.shape(1)[0])
    fail("the weight {} does not fit {}", format_list(call.shape(1)), format_list(call.shape(0)));
  Shape shape = {call.shape(0)[0], checked_multiply(call.shape(1)[1], groups_of(call))};
  const auto windows = windows_of(call);
  Ints extra = call.attrs.integers("output_padding", {});
  extra.resize(windows.size());
  for (int d = 0; d < length(windows); ++d) {
    const Window& w = windows[d];
    shape.push_back(checked_add(checked_multiply(call.shape(0)[kFirstSpatial + d] - 1, w.stride),
                                checked_add(extra[d], w.reach - w.before - w.after)));
  }
  const Ints stated = call.attrs.integers("output_shape", {});
  if (stated.size() >= windows.size())
    std::copy(stated.end() - length(windows), stated.end(), shape.begin() + kFirstSpatial);
  return shaped(call, shape);
}

/// A spatial dimension splits where slices of the input line up with slices of the output.
void add_spatial_factors(Rule& rule, const Call& call, bool with_halo) {
  const auto windows = windows_of(call);
  for (int d = 0; d < length(windows); ++d) {
    const Window& w = windows[d];
    const int dim = kFirstSpatial + d;
    const bool transposed = call.op == "ConvTranspose";
    const int64_t fine = (transposed ? call.result_shape() : call.shape(0))[dim];
    const int64_t coarse = (transposed ? call.shape(0) : call.result_shape())[dim];
    const int64_t halo = w.before + w.overhang();
    const bool splits = fine == coarse * w.stride && w.before < w.reach && (halo == 0 || with_halo) &&
                        (w.after == 0 || with_halo) && !call.attrs.has("output_shape");
    const std::string_view name = std::array{"depth", "height", "width"}[3 - length(windows) + d];
    const int factor = rule.add(coarse, std::string(name), splits ? Role::Free : Role::Fixed);
    rule.factors[factor].contiguous = true;
    if (splits && halo > 0) {
      rule.factors[factor].halo = halo;
      rule.factors[factor].most = std::max<int64_t>(fine / std::max(w.before, w.overhang()), 1);
    }
    rule.inputs[0][dim] = {factor};
    for (TensorFactors& output : rule.outputs) output[dim] = {factor};
  }
}

Rule conv_rule(const Call& call) {
  const bool transposed = call.op == "ConvTranspose";
  const bool grouped = groups_of(call) > 1;
  Rule rule = unsplit_rule(call);
  rule.inputs[0][0] = rule.outputs[0][0] = {rule.add(call.shape(0)[0], "batch")};
  rule.inputs[0][1] = rule.inputs[1][transposed ? 0 : 1] = {
      rule.add(call.shape(0)[1], "input channels", grouped ? Role::Fixed : Role::Sum)};
  add_spatial_factors(rule, call, !transposed);
  const int out = rule.add(call.result_shape()[1], "output channels", grouped ? Role::Fixed : Role::Free);
  rule.outputs[0][1] = rule.inputs[1][transposed ? 1 : 0] = {out};
  for (int i = 2; i < length(call.inputs); ++i) rule.inputs[i] = rule.broadcast(call.shape(i), {{out}});
  return rule;
}

/// A convolution as one product for each group: positions x the weights of one filter, times the group's filters.
Work conv_work(const Call& call) {
  const Type& image = call.op == "ConvTranspose" ? call.inputs[0] : call.outputs[0];
  const auto groups = static_cast<double>(groups_of(call));
  const double filters = std::max(static_cast<double>(call.shape(1)[0]), 1.0);
  return {.product = {groups, static_cast<double>(image.elements()) / filters, filters / groups,
                      static_cast<double>(call.inputs[1].elements()) / filters}};
}

std::vector<BufferId> lower_conv(Lowering& lowering) {
  constexpr int kInputChannels = 1;
  const Call& call = lowering.whole();
  std::vector<BufferId> operands = lowering.inputs();
  const auto windows = windows_of(call);
  Ints pads = call.attrs.integers("pads");
  for (int d = 0; d < length(windows); ++d) {
    const int dim = kFirstSpatial + d;  // its factor has the same number
    if (lowering.count(dim) == 1) continue;
    pads[d] = pads[d + windows.size()] = 0;
    if (lowering.rule().factors[dim].halo > 0) {
      operands[0] = lowering.exchange_halo(operands[0], dim, dim, windows[d].before, windows[d].overhang());
    }
  }
  if (length(operands) > 2) operands[2] = added_once(lowering, operands[2], kInputChannels);
  Attrs attrs = call.attrs;
  attrs.set("pads", pads);
  return lowering.run(operands, attrs);
}

OpDef conv(std::string_view name, std::string_view aliases, Types (*infer)(const Call&)) {
  return {.name = name,
          .aliases = aliases,
          .family = Family::Conv,
          .operands = 2,
          .normalise = normalise_window,
          .infer = infer,
          .rule = conv_rule,
          .keep = Keep::Opposite,
          .work = conv_work,
          .lower = lower_conv};
}

OpDef pool(std::string_view name, std::string_view aliases) {
  return {.name = name,
          .aliases = aliases,
          .family = Family::Rearrange,
          .folds = "- kernel_shape strides auto_pad data_format",
          .normalise = normalise_window,
          .infer =
              [](const Call& call) {
                const Shape shape = windowed_shape(call, call.shape(0)[1]);
                return Types{{shape, call.inputs[0].dtype}, {shape, DType::Int64}};
              },
          .rule =
              [](const Call& call) {
                Rule rule = unsplit_rule(call);
                if (call.results > 1) return rule;  // the indices count through the whole input
                rule.inputs[0][0] = rule.outputs[0][0] = {rule.add(call.shape(0)[0], "batch")};
                rule.inputs[0][1] = rule.outputs[0][1] = {rule.add(call.shape(0)[1], "channels")};
                add_spatial_factors(rule, call, false);
                return rule;
              },
          .keep = Keep::First};
}

}  // namespace

std::vector<OpDef> conv_ops() {
  OpDef max_pool = pool("MaxPool", "MaxPool3D MaxPoolWithArgmax");
  // It keeps the int64 index of each maximum.
  max_pool.work = [](const Call& call) {
    return Work{.kept_bytes = 8 * static_cast<double>(call.outputs[0].elements())};
  };
  return {conv("Conv", "Conv1D Conv2D Conv3D FusedConv", infer_conv),
          conv("ConvInteger", "", infer_conv),
          conv("ConvTranspose", "Conv2DTranspose Conv3DTranspose", infer_conv_transpose),
          max_pool,
          pool("AveragePool", "AvgPool AvgPool3D"),
          pool("LpPool", "")};
}

}  // namespace stagecut
