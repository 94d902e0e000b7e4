#include "core/read/config/families.h"

#include "core/base/lists.h"

namespace stagecut {

ConfigFamily variant_of(ConfigFamily base, std::string type, const FamilySizes& sizes) {
  TransformerSpec& spec = base.defaults;
  spec.family = std::move(type);
  spec.layers = sizes.layers;
  spec.hidden = sizes.hidden;
  spec.heads = sizes.heads;
  spec.vocabulary = sizes.vocabulary;
  spec.positions = sizes.positions;
  spec.mlp_width = sizes.mlp_width;
  spec.key_value_heads = sizes.key_value_heads;
  spec.head_size = sizes.head_size;
  return base;
}

void read_attention_bias(const Field& config, TransformerSpec& spec) {
  spec.qkv_bias = spec.attention_out_bias = config.flag_or("attention_bias", spec.qkv_bias);
}

void read_parallel_residual(const Field& config, TransformerSpec& spec) {
  const bool parallel = config.flag_or("use_parallel_residual", spec.wiring == Wiring::Parallel);
  spec.wiring = parallel ? Wiring::Parallel : Wiring::NormFirst;
}

std::span<const ConfigFamily> config_families() {
  static const std::vector<ConfigFamily> kFamilies = [] {
    std::vector<ConfigFamily> all = gpt_families();
    append(all, llama_families());
    return all;
  }();
  return kFamilies;
}

}  // namespace stagecut
