#include "core/rewrite/transformer/vision.h"

#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/rewrite/transformer/blocks.h"

namespace stagecut {
namespace {

/// A tower with a fixed image size runs each image, or each tile of one, as a sample of its own.
class TowerWriter {
 public:
  TowerWriter(const TransformerSpec& language, const GraphOptions& options, ModelWriter& out)
      : language_(language),
        vision_(*language.vision),
        encoder_(vision_.encoder),
        root_{encoder_.names.root},
        out_(out),
        batch_(options.dims.at("batch")),
        sequence_(options.dims.at("sequence")),
        asked_(options.dims.at("patches")),
        patches_(vision_.image_patches > 0 ? vision_.image_patches
                                           : ceil_divide(asked_, vision_.merged) * vision_.merged),
        images_(ceil_divide(asked_, patches_)),
        length_(patches_ + (vision_.class_token ? 1 : 0)),
        blocks_(encoder_, checked_multiply(batch_, images_), length_, options.attention.value_or(AttentionKind::Flash),
                out) {}

  ImageTokens write() {
    ImageTokens tokens{.problems = remarks()};
    out_.enter(true);
    std::string x = embed();
    for (int i = 0; i < encoder_.layers; ++i) {
      out_.enter(true, i);
      x = blocks_.layer(root_ / encoder_.names.layers / std::to_string(i), x, encoder_.blocks_of(i));
      out_.enter(true);
      if (!contains(vision_.tapped_layers, i)) continue;
      const Module projector = root_ / "deepstack_merger_list" / std::to_string(tokens.tapped.size());
      tokens.tapped.push_back(project(vision_.tap_projector, projector.path + '.', x));
    }
    x = blocks_.norm_if_named(root_, encoder_.names.final_norm, x);
    if (vision_.class_token) x = resized(root_, "drop_class_token", x, 1, length_, patches_);
    if (vision_.joined_layers > 1)
      x = out_.step(root_, "join_features", "Concat", Strings(vision_.joined_layers, x), {{"axis", Ints{-1}}});
    tokens.embedded = project(vision_.projector, "", x);
    out_.enter(false);
    return tokens;
  }

 private:
  int64_t tokens_of_an_image() const { return std::max<int64_t>(patches_ / vision_.merged, 1); }

  std::vector<Problem> remarks() const {
    std::vector<Problem> problems;
    if (images_ * patches_ != asked_) {
      problems.push_back(
          {Severity::Note, Code::ImagePatches,
           fmt::format("The tower takes patches {} at a time, so the figures are for {} and not {}.",
                       vision_.image_patches > 0 ? patches_ : vision_.merged, images_ * patches_, asked_)});
    }
    if (images_ * tokens_of_an_image() > sequence_) {
      problems.push_back({Severity::Warning, Code::ImagePatches,
                          fmt::format("The {} patches make {} tokens, which do not fit in a sequence of {}.",
                                      images_ * patches_, images_ * tokens_of_an_image(), sequence_)});
    }
    return problems;
  }

  std::string embed() {
    const ModuleNames& names = encoder_.names;
    const int64_t samples = batch_ * images_;
    const std::string pixels = out_.input("pixel_values", {samples, patches_, vision_.patch_values}, DType::BFloat16);
    std::string x = blocks_.linear(root_ / names.embedding, pixels, vision_.patch_values, encoder_.hidden,
                                   vision_.patch_bias, SplitRole::Whole);
    if (vision_.class_token) {
      const std::string token =
          out_.step(root_, "class_token", "Expand", {out_.parameter(root_ / "class_embedding", {encoder_.hidden})},
                    {{"shape", Ints{samples, 1, encoder_.hidden}}});
      x = out_.step(root_, "add_class_token", "Concat", {x, token}, {{"axis", Ints{1}}});
    }
    if (!names.positions.empty()) {
      const std::string table =
          out_.parameter(root_ / names.positions / "weight", {encoder_.positions, encoder_.hidden});
      const std::string rows = out_.constant("patch_position_ids", {length_}, DType::Int64);
      x = out_.step(root_, "add_positions", "Add", {x, out_.module(root_ / names.positions, "Gather", {table, rows})});
    }
    return blocks_.norm_if_named(root_, names.embedding_norm, x);
  }

  /// Cut short, or filled up with zeros, along one of its three dimensions.
  std::string resized(const Module& module, std::string_view name, const std::string& x, int dim, int64_t from,
                      int64_t to) {
    if (from == to) return x;
    if (to < from)
      return out_.step(module, name, "Slice", {x}, {{"starts", Ints{0}}, {"ends", Ints{to}}, {"axes", Ints{dim}}});
    return out_.step(module, name, "Pad", {x}, {{"pads", Ints{0, to - from}}, {"axes", Ints{dim}}});
  }

  /// Takes the tower's output through the projector's steps, and pads it to the language model's [batch, sequence,
  /// hidden].
  std::string project(const std::vector<ProjectorStep>& steps, const std::string& prefix, std::string x) {
    using enum ProjectorStep::Kind;
    const int64_t samples = batch_ * images_;
    const int64_t tokens = tokens_of_an_image();
    int64_t width = encoder_.hidden * vision_.joined_layers;
    bool is_split = false;
    Module module;
    for (int i = 0; i < length(steps); ++i) {
      const ProjectorStep& step = steps[i];
      module = {prefix + step.path};
      if (step.kind == Norm) x = projector_norm(module, x, width, step.bias);
      if (step.kind == Activation) x = out_.module(module, "Gelu", {x});
      if (step.kind == Merge || step.kind == Pool) {
        x = resized(module, "trim", x, 1, patches_, tokens * vision_.merged);
        const Shape shape = step.kind == Merge ? Shape{samples, tokens, checked_multiply(vision_.merged, width)}
                                               : Shape{samples, tokens, vision_.merged, width};
        x = out_.step(module, "gather_patches", "Reshape", {x}, {{"shape", shape}});
        if (step.kind == Pool)
          x = out_.step(module, "mean", "ReduceMean", {x}, {{"axes", Ints{2}}, {"keepdims", Ints{0}}});
        width = shape.back();
      }
      if (step.kind != Linear) continue;
      // Two projections around an activation are split like an MLP.
      const bool opens_a_pair =
          !is_split && i + 2 < length(steps) && steps[i + 1].kind == Activation && steps[i + 2].kind == Linear;
      const SplitRole role = opens_a_pair ? SplitRole::Columns : SplitRole::Whole;
      const int64_t in = step.in > 0 ? step.in : width;
      x = blocks_.linear(module, resized(module, "fit", x, 2, width, in), in, step.out, step.bias,
                         is_split ? SplitRole::Rows : role);
      is_split = opens_a_pair;
      width = step.out;
    }
    x = out_.step(module, "join_images", "Reshape", {x}, {{"shape", Ints{batch_, images_ * tokens, width}}});
    return resized(module, "place", resized(module, "fit_tokens", x, 2, width, language_.hidden), 1, images_ * tokens,
                   sequence_);
  }

  /// With a bias it is a LayerNorm, and without one an RMSNorm.
  std::string projector_norm(const Module& module, const std::string& x, int64_t width, bool bias) {
    Strings operands = {x, out_.parameter(module / "weight", {width})};
    if (bias) operands.push_back(out_.parameter(module / "bias", {width}));
    return out_.module(module, bias ? "LayerNormalization" : "RMSNormalization", std::move(operands),
                       {{"axis", Ints{-1}}});
  }

  const TransformerSpec& language_;
  const VisionSpec& vision_;
  const TransformerSpec& encoder_;
  Module root_;
  ModelWriter& out_;
  int64_t batch_;
  int64_t sequence_;
  int64_t asked_;    ///< patches in a sample
  int64_t patches_;  ///< in one image
  int64_t images_;   ///< in a sample
  int64_t length_;   ///< of the tower's sequence
  TransformerBlocks blocks_;
};

}  // namespace

ImageTokens write_vision_tower(const TransformerSpec& spec, const GraphOptions& options, ModelWriter& out) {
  return TowerWriter(spec, options, out).write();
}

}  // namespace stagecut
