#include "core/rewrite/transformer/transformer.h"

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/rewrite/transformer/blocks.h"
#include "core/rewrite/transformer/vision.h"

namespace stagecut {
namespace {

/// Rounds the vocabulary up, and repeats the key-value heads up to the least number if that keeps the groups even.
TransformerSpec padded_spec(TransformerSpec spec, const Padding& padding) {
  spec.vocabulary = ceil_divide(spec.vocabulary, padding.vocabulary_multiple) * padding.vocabulary_multiple;
  const int64_t least = padding.least_key_value_heads;
  if (least % spec.key_value_heads == 0 && spec.heads % least == 0) spec.key_value_heads = least;
  return spec;
}

class LanguageModelWriter {
 public:
  LanguageModelWriter(const TransformerSpec& spec, const GraphOptions& options)
      : spec_(spec),
        embedding_size_(spec.embedding_size > 0 ? spec.embedding_size : spec.hidden),
        root_{spec.names.root},
        tokens_{options.dims.at("batch"), options.dims.at("sequence")},
        blocks_(spec, tokens_[0], tokens_[1], options.attention.value_or(AttentionKind::Flash), out_),
        images_(spec.vision ? write_vision_tower(spec, options, out_) : ImageTokens()) {}

  Model write(bool mtp) {
    Strings layers;
    std::string x = embed();
    for (int i = 0; i < spec_.layers; ++i) {
      const Module layer = root_ / spec_.names.layers / std::to_string(i);
      x = blocks_.layer(layer, x, spec_.blocks_of(i));
      if (i < length(images_.tapped)) x = out_.step(layer, "add_images", "Add", {x, images_.tapped[i]});
      layers.push_back(layer.path);
    }
    if (mtp && embedding_size_ != spec_.hidden) fail("--mtp needs an embedding that is as wide as the layers");
    const std::string ahead = mtp ? predict_ahead(x) : "";
    x = blocks_.norm_if_named(root_, spec_.names.final_norm, x);
    if (embedding_size_ != spec_.hidden) x = blocks_.linear(root_ / "project_out", x, spec_.hidden, embedding_size_);

    const Module head{"lm_head"};
    const Module loss{"loss"};
    Strings operands = {x, spec_.tied ? table_ : out_.parameter(head / "weight", {embedding_size_, spec_.vocabulary})};
    if (spec_.head_bias) operands.push_back(out_.parameter(head / "bias", {spec_.vocabulary}));
    const Attrs transposed = spec_.tied ? Attrs{{"transpose_b", Ints{1}}} : Attrs();
    const Attrs last_axis = {{"axis", Ints{-1}}};
    x = out_.module(loss, "SoftmaxCrossEntropyLoss",
                    {out_.module(head, "MatMul", operands, transposed), out_.input("labels", tokens_)}, last_axis);
    if (mtp) {  // as in Megatron, the second prediction goes through the one head, wherever its layer runs
      operands[0] = ahead;
      const std::string logits = out_.step(head, "mtp", "MatMul", operands, transposed);
      x = out_.step(loss, "total", "Add",
                    {x, out_.step(loss, "mtp", "SoftmaxCrossEntropyLoss", {logits, out_.input("next_labels", tokens_)},
                                  last_axis)});
    }

    Model model = out_.take();
    model.outputs = {x};
    model.layers = std::move(layers);
    model.problems = std::move(images_.problems);
    return model;
  }

 private:
  std::string embed() {
    const ModuleNames& names = spec_.names;
    const std::string ids = out_.input("input_ids", tokens_);
    table_ = out_.parameter(root_ / names.embedding / "weight", {spec_.vocabulary, embedding_size_});
    std::string x = out_.module(root_ / names.embedding, "Gather", {table_, ids});
    if (embedding_size_ != spec_.hidden) x = blocks_.linear(root_ / "project_in", x, embedding_size_, spec_.hidden);
    if (spec_.vision) x = out_.step(root_ / names.embedding, "add_images", "Add", {x, images_.embedded});
    if (!names.positions.empty()) {
      const std::string table =
          out_.parameter(root_ / names.positions / "weight", {spec_.positions + spec_.spare_positions, spec_.hidden});
      const std::string positions = out_.module(root_ / names.positions, "Gather",
                                                {table, out_.constant("position_ids", {tokens_[1]}, DType::Int64)});
      x = out_.step(root_, "add_positions", "Add", {x, positions});
    }
    x = blocks_.norm_if_named(root_, names.embedding_norm, x);
    return blocks_.dropout(root_, "embedding_dropout", x, spec_.embedding_dropout);
  }

  /// DeepSeek-V3's multi-token prediction: one more layer, on the last hidden state joined to the next token's
  /// embedding.
  std::string predict_ahead(const std::string& hidden) {
    const Module mtp = root_ / "mtp";
    const std::string state = blocks_.norm(mtp / "hnorm", hidden, spec_.hidden);
    const std::string next =
        out_.module(mtp / spec_.names.embedding, "Gather", {table_, out_.input("next_ids", tokens_)});
    std::string x = out_.step(mtp, "concat", "Concat", {blocks_.norm(mtp / "enorm", next, spec_.hidden), state},
                              {{"axis", Ints{2}}});
    x = blocks_.linear(mtp / "eh_proj", x, 2 * spec_.hidden, spec_.hidden);
    // A hybrid's has attention, whatever its last layer has.
    LayerBlocks blocks = spec_.blocks_of(spec_.layers - 1);
    if (blocks.mixer != Mixer::None && !blocks.attends() && spec_.has_attention()) blocks.mixer = Mixer::Attention;
    return blocks_.norm(mtp / "norm", blocks_.layer(mtp / "block", x, blocks), spec_.hidden);
  }

  const TransformerSpec& spec_;
  int64_t embedding_size_;
  Module root_;
  Shape tokens_;
  ModelWriter out_;
  TransformerBlocks blocks_;
  ImageTokens images_;
  std::string table_;
};

}  // namespace

Model expand_transformer(const TransformerSpec& spec, const GraphOptions& options, const Padding& padding) {
  const TransformerSpec padded = padded_spec(spec, padding);
  Model model = LanguageModelWriter(padded, options).write(options.mtp);
  if (const int64_t sequence = options.dims.at("sequence");
      !spec.names.positions.empty() && sequence > spec.positions) {
    model.problems.push_back(
        {Severity::Warning, Code::LongSequence,
         fmt::format("The sequence has {} tokens, but the model's position table has only {} rows.", sequence,
                     spec.positions)});
  }
  return model;
}

}  // namespace stagecut
