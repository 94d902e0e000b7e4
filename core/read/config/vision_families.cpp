#include "core/read/config/vision_families.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/read/config/read_spec.h"

namespace stagecut {
namespace {

using enum ProjectorStep::Kind;

/// A tower's sizes where its config leaves them out.
struct TowerSizes {
  int layers = 0;
  int64_t hidden = 0;
  int64_t heads = 0;
  int64_t mlp_width = 0;  ///< 0: by the config's mlp_ratio
  int64_t patch_side = 0;
  int64_t image_side = 0;  ///< 0 if images may have any size
};

/// A vision transformer: LayerNorm, biases and a plain MLP, with a table of positions if its images have one size.
VisionSpec read_tower(const Config& config, const TowerSizes& usual, ModuleNames names,
                      std::string_view hidden_key = "hidden_size") {
  VisionSpec vision{
      .encoder = {.names = std::move(names), .activation = "Gelu", .norm = NormKind::Layer, .causal = false}};
  TransformerSpec& tower = vision.encoder;
  const int64_t layers = config.size("num_hidden_layers depth", usual.layers);
  if (layers > limits::kLayers) fail("its vision tower has more layers than the limit of {}", limits::kLayers);
  tower.layers = static_cast<int>(layers);
  tower.hidden = config.size(hidden_key, usual.hidden);
  tower.heads = tower.key_value_heads = config.size("num_attention_heads num_heads", usual.heads);
  if (tower.hidden % tower.heads != 0)
    fail("its vision tower's hidden size {} does not divide into {} heads", tower.hidden, tower.heads);
  tower.head_size = tower.hidden / tower.heads;
  tower.mlp_width =
      usual.mlp_width > 0
          ? config.size("intermediate_size", usual.mlp_width)
          : std::max<int64_t>(
                saturated(std::min(config.amount_or("mlp_ratio", 4), 64.0) * static_cast<double>(tower.hidden)), 1);
  tower.qkv_bias = tower.attention_out_bias = tower.mlp_bias = true;
  tower.rotary = usual.image_side == 0;
  tower.names.gate.clear();

  const int64_t side = config.size("patch_size", usual.patch_side);
  vision.patch_values =
      checked_multiply(side * side, std::max<int64_t>(config.detail("num_channels in_channels in_chans", 3), 1));
  if (usual.image_side == 0) return vision;
  const int64_t across = std::max<int64_t>(config.size("image_size", usual.image_side) / side, 1);
  tower.positions = vision.image_patches = across * across;
  return vision;
}

void add_class_token(VisionSpec& vision) {
  vision.class_token = true;
  ++vision.encoder.positions;
}

/// Like Llama's own layers.
void use_gates_and_rms(TransformerSpec& tower) {
  tower.norm = NormKind::Rms;
  tower.activation = "Silu";
  tower.names.gate = "gate_proj";
  tower.names.up = "up_proj";
  tower.names.down = "down_proj";
}

int64_t merged_patches(const Config& config) {
  const int64_t side = std::max<int64_t>(config.detail("spatial_merge_size", 2), 1);
  return side * side;
}

/// How many patches pixel shuffle makes one token of. It shortens each side by a ratio r, so that is 1 / r^2.
int64_t shuffled_patches(const Config& config, std::string_view key) {
  const double ratio = config.amount_or(key, 0.5);
  if (ratio < 0.01 || ratio > 1) config.at(key).reject("it must be from 0.01 to 1");
  return std::llround(1 / (ratio * ratio));
}

std::vector<ProjectorStep> two_layers(const std::string& first, const std::string& second, int64_t inner, int64_t out,
                                      bool bias) {
  return {{Linear, first, 0, inner, bias}, {Activation, first + "_activation"}, {Linear, second, 0, out, bias}};
}

VisionSpec qwen_tower(const Config& config, const TowerSizes& usual, std::string_view hidden_key,
                      std::string_view out_key) {
  VisionSpec vision = read_tower(config, usual,
                                 {.root = "model.visual",
                                  .embedding = "patch_embed",
                                  .layers = "blocks",
                                  .final_norm = "",
                                  .attention_norm = "norm1",
                                  .attention = "attn",
                                  .qkv = "qkv",
                                  .attention_out = "proj",
                                  .mlp_norm = "norm2",
                                  .up = "fc1",
                                  .down = "fc2"},
                                 hidden_key);
  vision.patch_values =
      checked_multiply(vision.patch_values, std::max<int64_t>(config.detail("temporal_patch_size", 2), 1));
  vision.merged = merged_patches(config);
  vision.projector = {{.kind = Norm, .path = "model.visual.merger.norm", .bias = true}, {Merge, "model.visual.merger"}};
  append(vision.projector,
         two_layers("model.visual.merger.linear_fc1", "model.visual.merger.linear_fc2",
                    checked_multiply(vision.merged, vision.encoder.hidden), config.size(out_key, 3584), true));
  return vision;
}

std::optional<VisionSpec> read_qwen2_vl(const Config& root, int64_t /*hidden*/) {
  return qwen_tower(root.section("vision_config"), {32, 1280, 16, 0, 14}, "embed_dim", "hidden_size");
}

/// Most of its layers attend within windows of a few patches.
std::optional<VisionSpec> read_qwen2_5_vl(const Config& root, int64_t /*hidden*/) {
  const Config config = root.section("vision_config");
  VisionSpec vision = qwen_tower(config, {32, 3584, 16, 3420, 14}, "hidden_size", "out_hidden_size");
  TransformerSpec& tower = vision.encoder;
  use_gates_and_rms(tower);
  vision.projector.front().bias = false;
  const int64_t across = config.detail("window_size", 112) / std::max<int64_t>(config.detail("patch_size", 14), 1);
  tower.window = across * across;
  const Ints whole = config.numbers("fullatt_block_indexes", {7, 15, 23, 31});
  for (int layer = 0; layer < tower.layers; ++layer)
    tower.blocks.push_back({contains(whole, layer) ? Mixer::Attention : Mixer::ChunkedAttention});
  return vision;
}

std::optional<VisionSpec> read_qwen3_5(const Config& root, int64_t /*hidden*/) {
  const Config config = root.section("vision_config");
  VisionSpec vision = qwen_tower(config, {27, 1152, 16, 4304, 16}, "hidden_size", "out_hidden_size");
  vision.patch_bias = true;
  vision.encoder.names.positions = "pos_embed";
  vision.encoder.names.up = "linear_fc1";
  vision.encoder.names.down = "linear_fc2";
  vision.encoder.positions = config.size("num_position_embeddings", 2304);
  return vision;
}

std::optional<VisionSpec> read_qwen3_vl(const Config& root, int64_t hidden) {
  VisionSpec vision = *read_qwen3_5(root, hidden);
  for (const int64_t layer : root.section("vision_config").numbers("deepstack_visual_indexes", {8, 16, 24})) {
    if (layer >= 0 && layer < vision.encoder.layers) vision.tapped_layers.push_back(static_cast<int>(layer));
  }
  vision.tap_projector = {{Merge, "merge"}, {.kind = Norm, .path = "norm", .bias = true}};
  append(vision.tap_projector, two_layers("linear_fc1", "linear_fc2", vision.merged * vision.encoder.hidden,
                                          vision.projector.back().out, true));
  return vision;
}

/// SigLIP, CLIP or Pixtral, which several families put before their own projectors.
std::optional<VisionSpec> read_common_tower(const Config& config, std::string_view usual_type) {
  const std::string type = config.text_or("model_type", usual_type);
  ModuleNames names{.root = "model.vision_tower",
                    .embedding = "embeddings.patch_embedding",
                    .positions = "embeddings.position_embedding",
                    .layers = "encoder.layers",
                    .final_norm = "post_layernorm",
                    .attention_norm = "layer_norm1",
                    .attention_out = "out_proj",
                    .mlp_norm = "layer_norm2",
                    .up = "fc1",
                    .down = "fc2"};
  if (type == "siglip_vision_model") {
    VisionSpec vision = read_tower(config, {12, 768, 12, 3072, 16, 224}, names);
    vision.patch_bias = true;
    return vision;
  }
  if (type == "clip_vision_model") {
    names.embedding_norm = "pre_layrnorm";
    // Without a section of its own, LLaVA has ViT-L/14.
    VisionSpec vision = read_tower(
        config,
        config.members().empty() ? TowerSizes{24, 1024, 16, 4096, 14, 336} : TowerSizes{12, 768, 12, 3072, 32, 224},
        names);
    add_class_token(vision);
    return vision;
  }
  if (type != "pixtral") return std::nullopt;
  VisionSpec vision = read_tower(config, {24, 1024, 16, 4096, config.members().empty() ? 14 : 16},
                                 {.root = "model.vision_tower",
                                  .embedding = "patch_conv",
                                  .embedding_norm = "ln_pre",
                                  .layers = "transformer.layers",
                                  .final_norm = "",
                                  .attention_norm = "attention_norm",
                                  .attention = "attention",
                                  .mlp_norm = "ffn_norm",
                                  .mlp = "feed_forward"});
  use_gates_and_rms(vision.encoder);
  vision.encoder.qkv_bias = vision.encoder.attention_out_bias = vision.encoder.mlp_bias = false;
  return vision;
}

std::optional<VisionSpec> read_gemma3(const Config& root, int64_t hidden) {
  std::optional<VisionSpec> vision = read_common_tower(root.section("vision_config"), "siglip_vision_model");
  if (!vision) return std::nullopt;
  vision->merged =
      std::max<int64_t>(vision->image_patches / std::max<int64_t>(root.detail("mm_tokens_per_image", 256), 1), 1);
  vision->projector = {{Pool, "model.multi_modal_projector.avg_pool"},
                       {Norm, "model.multi_modal_projector.mm_soft_emb_norm"},
                       {Linear, "model.multi_modal_projector.mm_input_projection", 0, hidden}};
  return vision;
}

std::vector<ProjectorStep> usual_projector(int64_t hidden, bool bias) {
  return two_layers("model.multi_modal_projector.linear_1", "model.multi_modal_projector.linear_2", hidden, hidden,
                    bias);
}

std::optional<VisionSpec> read_llava(const Config& root, int64_t hidden) {
  std::optional<VisionSpec> vision = read_common_tower(root.section("vision_config"), "clip_vision_model");
  if (!vision) return std::nullopt;
  vision->projector = usual_projector(hidden, root.flag_or("multimodal_projector_bias", true));
  if (const auto layers = root.find_any("vision_feature_layer"); layers && layers->is_list())
    vision->joined_layers = std::clamp(length(layers->items()), 1, vision->encoder.layers + 1);
  return vision;
}

std::optional<VisionSpec> read_mistral3(const Config& root, int64_t hidden) {
  std::optional<VisionSpec> vision = read_common_tower(root.section("vision_config"), "pixtral");
  if (!vision) return std::nullopt;
  vision->merged = merged_patches(root);
  vision->projector = {{Norm, "model.multi_modal_projector.norm"},
                       {Merge, "model.multi_modal_projector.patch_merger"},
                       {Linear, "model.multi_modal_projector.patch_merger.merging_layer", 0, vision->encoder.hidden}};
  append(vision->projector, usual_projector(hidden, root.flag_or("multimodal_projector_bias", false)));
  return vision;
}

/// The original release has other keys than transformers, and no bias on the way into its attention unless it says so.
std::optional<VisionSpec> read_internvl(const Config& root, int64_t hidden) {
  const Config config = root.section("vision_config");
  VisionSpec vision = read_tower(config, {24, 1024, 16, 4096, 14, 448},
                                 {.root = "model.vision_tower",
                                  .embedding = "embeddings.patch_embeddings",
                                  .positions = "embeddings.position_embeddings",
                                  .layers = "encoder.layer",
                                  .final_norm = config.flag_or("use_mean_pooling", true) ? "" : "layernorm",
                                  .attention_norm = "layernorm_before",
                                  .attention = "attention",
                                  .attention_out = "projection_layer",
                                  .mlp_norm = "layernorm_after",
                                  .up = "fc1",
                                  .down = "fc2"});
  TransformerSpec& tower = vision.encoder;
  add_class_token(vision);
  vision.patch_bias = tower.layer_scale = true;
  tower.qkv_bias = config.flag_or("attention_bias", config.flag_or("qkv_bias", false));
  if (config.text_or("norm_type", "layer_norm") == "rms_norm") tower.norm = NormKind::Rms;
  if (config.flag_or("use_qk_norm", config.flag_or("qk_normalization", false)))
    tower.query_key_norm = QueryKeyNorm::AllHeads;
  if (!config.flag_or("use_absolute_position_embeddings", true)) tower.names.positions.clear();
  vision.merged = shuffled_patches(root, "downsample_ratio");
  vision.projector = {{Merge, "model.multi_modal_projector"},
                      {.kind = Norm, .path = "model.multi_modal_projector.layer_norm", .bias = true}};
  append(vision.projector, usual_projector(hidden, true));
  return vision;
}

/// Each projection has its own keys for what it takes in, which in transformers' defaults is not what reaches it.
std::optional<VisionSpec> read_llama4(const Config& root, int64_t hidden) {
  const Config config = root.section("vision_config");
  VisionSpec vision = read_tower(config, {34, 768, 16, 5632, 14, 448},
                                 {.root = "vision_model",
                                  .embedding = "patch_embedding",
                                  .positions = "positional_embedding_vlm",
                                  .embedding_norm = "layernorm_pre",
                                  .layers = "model.layers",
                                  .final_norm = "layernorm_post",
                                  .up = "fc1",
                                  .down = "fc2"});
  add_class_token(vision);
  vision.encoder.rotary = true;
  vision.merged = shuffled_patches(config, "pixel_shuffle_ratio");
  const int64_t adapted = config.size("projector_output_dim", 4096);
  vision.projector = {{Merge, "vision_model.vision_adapter"},
                      {Linear, "vision_model.vision_adapter.mlp.fc1", vision.encoder.mlp_width,
                       config.size("projector_input_dim", 4096)},
                      {Activation, "vision_model.vision_adapter.mlp.fc1_activation"},
                      {Linear, "vision_model.vision_adapter.mlp.fc2", adapted, adapted},
                      {Activation, "vision_model.vision_adapter.mlp.fc2_activation"},
                      {Linear, "multi_modal_projector.linear_1", config.size("vision_output_dim", 7680), hidden}};
  return vision;
}

}  // namespace

const VisionFamily* find_vision_family(std::string_view type) {
  static constexpr auto kFamilies = std::to_array<VisionFamily>({
      {"qwen2_vl", "qwen2_vl_text", read_qwen2_vl},
      {"qwen2_5_vl", "qwen2_vl_text", read_qwen2_5_vl},
      {"qwen3_vl", "qwen3_vl_text", read_qwen3_vl},
      {"qwen3_vl_moe", "qwen3_vl_moe_text", read_qwen3_vl},
      {"qwen3_5", "qwen3_5_text", read_qwen3_5},
      {"qwen3_5_moe", "qwen3_5_moe_text", read_qwen3_5},
      {"gemma3", "gemma3_text", read_gemma3},
      {"llava", "llama", read_llava},
      {"mistral3", "mistral", read_mistral3},
      {"internvl", "qwen2", read_internvl},
      {"internvl_chat", "qwen2", read_internvl, "language_model.model"},
      {"llama4", "llama4_text", read_llama4, "language_model.model"},
  });
  const auto* const found = std::ranges::find(kFamilies, type, &VisionFamily::type);
  return found == kFamilies.end() ? nullptr : found;
}

}  // namespace stagecut
