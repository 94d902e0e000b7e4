#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/read/config/config.h"

namespace stagecut {

std::span<const ModelSizes> well_known_models() {
  static const std::vector<ModelSizes> kModels = {
      {"Llama-2-7B", "llama", 32, 4096, 32, 32000, 4096, 32, 11008},
      {"Llama-3-8B", "llama", 32, 4096, 32, 128256, 8192, 8, 14336},
      {"Llama-2-13B", "llama", 40, 5120, 40, 32000, 4096, 40, 13824},
      {"Llama-3-70B", "llama", 80, 8192, 64, 128256, 8192, 8, 28672},
      {"Llama-3-405B", "llama", 126, 16384, 128, 128256, 8192, 8, 53248},
      {"Mixtral-8x7B", "mixtral", 32, 4096, 32, 32000, 4096, 8, 14336, 8, 2},
      {"Mixtral-8x22B", "mixtral", 56, 6144, 48, 32768, 4096, 8, 16384, 8, 2},
      {"GPT-2", "gpt2", 12, 768, 12, 50257, 1024},
      {"GPT-2 XL", "gpt2", 48, 1600, 25, 50257, 1024},
      {"GPT-3 6.7B", "gpt2", 32, 4096, 32, 50257, 2048},
      {"GPT-3 175B", "gpt2", 96, 12288, 96, 50257, 2048},
      {"Megatron-Turing 530B", "gpt2", 105, 20480, 128, 50257, 2048},
  };
  return kModels;
}

std::string config_text(const ModelSizes& sizes) {
  nlohmann::ordered_json config = {
      {"_name_or_path", sizes.name}, {"model_type", sizes.family}, {"vocab_size", sizes.vocabulary}};
  if (sizes.family == "gpt2" && sizes.experts > 0) fail("experts need a model that starts from Llama or Mixtral");
  if (sizes.family == "gpt2") {
    config.update({{"n_layer", sizes.layers},
                   {"n_embd", sizes.hidden},
                   {"n_head", sizes.heads},
                   {"n_positions", sizes.sequence}});
    if (sizes.mlp_width > 0) config["n_inner"] = sizes.mlp_width;
  } else {
    // A plain MLP has two matrices of 4 x hidden. Three of 8/3 x hidden weigh the same, rounded up to a multiple of
    // 256.
    const int64_t usual_width = ceil_divide(checked_multiply(std::max<int64_t>(sizes.hidden, 0), 8) / 3, 256) * 256;
    config.update({{"num_hidden_layers", sizes.layers},
                   {"hidden_size", sizes.hidden},
                   {"num_attention_heads", sizes.heads},
                   {"num_key_value_heads", sizes.key_value_heads > 0 ? sizes.key_value_heads : sizes.heads},
                   {"intermediate_size", sizes.mlp_width > 0 ? sizes.mlp_width : usual_width},
                   {"max_position_embeddings", sizes.sequence}});
  }
  // Mixtral is Llama with experts.
  if (sizes.family == "mixtral" && sizes.experts == 0) config["model_type"] = "llama";
  if (sizes.experts > 0) {
    config.update({{"model_type", "mixtral"},
                   {"num_local_experts", sizes.experts},
                   {"num_experts_per_tok",
                    sizes.chosen_experts > 0 ? sizes.chosen_experts : std::min<int64_t>(sizes.experts, 2)}});
  }
  std::string text = to_text(config);
  read_config(Field::parse(text));  // throws if the sizes do not go together
  return text;
}

}  // namespace stagecut
