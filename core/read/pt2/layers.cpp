#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/read/pt2/call.h"

// The operators behind torch.nn's modules.
namespace stagecut::pt2 {
namespace {

/// One number stands for every dimension of an image.
Ints for_each_side(const AtenCall& call, std::string_view name, const Ints& otherwise) {
  const Ints given = call.integers(name, otherwise);
  return given.size() == 1 ? Ints(std::max<int64_t>(call.first().rank() - 2, 1), given[0]) : given;
}

Attrs window_of(const AtenCall& call, const Ints& usual_strides) {
  Ints pads = for_each_side(call, "padding", {0});
  append(pads, Ints(pads));  // PyTorch pads both ends alike, and we list the starts and then the ends
  Attrs attrs = {{"strides", for_each_side(call, "stride", usual_strides)},
                 {"dilations", for_each_side(call, "dilation", {1})}};
  if (call.text("padding") == "same") {
    attrs.set("auto_pad", "SAME_UPPER");
  } else {
    attrs.set("pads", pads);
  }
  return attrs;
}

void convolve(AtenCall& call) {
  Attrs attrs = window_of(call, {1});
  attrs.set("group", Ints{call.integer("groups", 1)});
  const bool is_transposed = call.op().starts_with("conv_transpose") || call.integer("transposed", 0) != 0;
  if (is_transposed) attrs.set("output_padding", for_each_side(call, "output_padding", {0}));
  call.make(is_transposed ? "ConvTranspose" : "Conv", call.tensors("input weight bias"), attrs);
}

void pool(AtenCall& call) {
  const Ints kernel = for_each_side(call, "kernel_size", {1});
  Attrs attrs = window_of(call, kernel);
  attrs.set("kernel_shape", kernel);
  attrs.set("ceil_mode", Ints{call.integer("ceil_mode", 0)});
  call.make(call.op().starts_with("max") ? "MaxPool" : "AveragePool", {call.first()}, attrs);
}

bool pools_globally(const AtenCall& call) {
  const Ints sizes = call.integers("output_size");
  return matches_glob("*adaptive_avg_pool*", call.op()) && !sizes.empty() &&
         std::ranges::count(sizes, 1) == std::ssize(sizes);
}

/// Our operator wants five operands, so the last stands in for those that are left out.
void normalise_batch(AtenCall& call) {
  std::vector<Value> operands = call.tensors("input weight bias running_mean running_var");
  if (operands.empty()) fail("a batch norm lacks its argument 'input'");
  if (operands.size() == 1) return call.make("InstanceNormalization", operands);
  operands.resize(5, Value(operands.back()));
  const bool trains = call.integer("training", 0) != 0;
  call.make("BatchNormalization", operands, {{"training_mode", Ints{trains ? 1 : 0}}});
}

void attend(AtenCall& call) {
  Attrs attrs;
  if (call.integer("is_causal", 0) != 0) attrs.set("is_causal", Ints{1});
  call.make("Attention", call.tensors("query key value attn_mask attn_bias"), attrs);
}

void drop_out(AtenCall& call) {
  const double ratio = call.real("p", 0);
  if (ratio <= 0 || call.integer("train", 1) == 0) return call.make_same_as({call.first()});
  call.make("Dropout", {call.first()}, {{"ratio", Values{ratio}}, {"training_mode", Ints{1}}});
}

std::string reduction_of(const AtenCall& call) {
  return std::array{"none", "mean", "sum"}[std::clamp<int64_t>(call.integer("reduction", 1), 0, 2)];
}

bool translate_product(AtenCall& call) {
  if (call.op() == "linear") {
    call.make("MatMul", call.tensors("input weight bias"), {{"transpose_b", Ints{1}}});
  } else if (is_one_of(call, "matmul mm bmm mv dot _scaled_mm _int_mm")) {
    call.make("MatMul", call.tensors("self other mat2 vec tensor"));
  } else if (is_one_of(call, "addmm baddbmm")) {
    call.make("MatMul", call.tensors("mat1 batch1 mat2 batch2 self"));
  } else if (is_one_of(call, "_grouped_mm grouped_mm grouped_mm_fallback _scaled_grouped_mm")) {
    call.make("GroupedMatMul", call.all_tensors());
  } else if (call.op() == "einsum") {
    call.make("Einsum", call.tensors("tensors"), {{"equation", call.text("equation")}});
  } else if (matches_glob("*scaled_dot_product*", call.op())) {
    attend(call);
  } else if (is_one_of(
                 call,
                 "conv1d conv2d conv3d convolution _convolution conv_transpose1d conv_transpose2d conv_transpose3d")) {
    convolve(call);
  } else {
    return false;
  }
  return true;
}

bool translate_norm(AtenCall& call) {
  const Attrs trailing = {{"axis", Ints{-length(call.sizes("normalized_shape"))}}};
  if (is_one_of(call, "layer_norm native_layer_norm")) {
    call.make("LayerNormalization", call.tensors("input weight bias"), trailing);
  } else if (is_one_of(call, "rms_norm _fused_rms_norm")) {
    call.make("RMSNormalization", call.tensors("input weight"), trailing);
  } else if (matches_glob("*batch_norm*", call.op())) {
    normalise_batch(call);
  } else if (is_one_of(call, "group_norm native_group_norm instance_norm")) {
    call.make(call.op() == "instance_norm" ? "InstanceNormalization" : "GroupNormalization",
              call.tensors("input weight bias"));
  } else {
    return false;
  }
  return true;
}

/// Those that have no matrix product and no definition of ours.
constexpr std::string_view kOnlyMovingData =
    "index_put _index_put_impl index_add index_copy index_fill scatter scatter_add scatter_reduce masked_scatter "
    "masked_select slice_scatter select_scatter diagonal_scatter take_along_dim embedding_bag sort argsort histc "
    "bincount bucketize searchsorted nonzero where unique_consecutive isin diff roll flip rot90 unfold im2col "
    "col2im as_strided diagonal diag diag_embed pixel_shuffle pixel_unshuffle channel_shuffle one_hot repeat tile "
    "repeat_interleave meshgrid broadcast_tensors hstack vstack outer polar view_as_complex view_as_real real imag "
    "conj lerp glu prelu var_mean std_mean cummax cummin logcumsumexp grid_sampler grid_sampler_2d mse_loss l1_loss "
    "smooth_l1_loss huber_loss kl_div binary_cross_entropy binary_cross_entropy_with_logits cosine_similarity "
    "multinomial";

}  // namespace

bool translate_layer(AtenCall& call) {
  if (translate_product(call) || translate_norm(call)) return true;
  const std::string_view op = call.op();
  if (op == "embedding") {
    call.make("Gather", call.tensors("weight indices"));
  } else if (pools_globally(call)) {
    const Ints axes = mapped(indices(length(call.sizes("output_size"))), [](int side) { return int64_t{-1} - side; });
    call.make("ReduceMean", {call.first()}, {{"axes", axes}, {"keepdims", Ints{1}}});
  } else if (op.starts_with("max_pool") || op.starts_with("avg_pool")) {
    pool(call);
  } else if (is_one_of(call, "dropout native_dropout feature_dropout alpha_dropout")) {
    drop_out(call);
  } else if (op == "cross_entropy_loss") {
    call.make("SoftmaxCrossEntropyLoss", call.tensors("self target"), {{"reduction", reduction_of(call)}});
  } else if (op.starts_with("nll_loss")) {
    call.make("NegativeLogLikelihoodLoss", call.tensors("self target"), {{"reduction", reduction_of(call)}});
  } else {
    return false;
  }
  return true;
}

void translate(AtenCall& call) {
  if (!translate_view(call) && !translate_arithmetic(call) && !translate_layer(call)) {
    const bool resamples = matches_glob("*upsample_*", call.op()) || matches_glob("*adaptive_*_pool*", call.op());
    call.make_box(resamples || is_one_of(call, kOnlyMovingData), call.all_tensors());
  }
  if (call.is_in_place()) call.update_base();
}

}  // namespace stagecut::pt2
