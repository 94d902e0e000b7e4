#include "core/read/config/families.h"

#include "core/base/lists.h"

namespace stagecut {

ConfigFamily variant_of(ConfigFamily base, std::string type, const FamilySizes& sizes) {
  TransformerSpec& spec = base.defaults;
  base.other_names = "";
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

ConfigFamily gated_family(std::string type, const FamilySizes& sizes, std::vector<ConfigSwitch> switches) {
  return variant_of({.switches = std::move(switches)}, std::move(type), sizes);
}

ConfigFamily with_experts(ConfigFamily family, ExpertSpec experts) {
  family.defaults.experts = experts;
  return family;
}

void read_mlp_bias(const Config& config, TransformerSpec& spec) {
  spec.mlp_bias = config.flag_or("mlp_bias", false);
}

void read_attention_bias(const Config& config, TransformerSpec& spec) {
  spec.qkv_bias = spec.attention_out_bias = config.flag_or("attention_bias", spec.qkv_bias);
}

void read_parallel_residual(const Config& config, TransformerSpec& spec) {
  const bool parallel = config.flag_or("use_parallel_residual", spec.wiring == Wiring::Parallel);
  spec.wiring = parallel ? Wiring::Parallel : Wiring::NormFirst;
}

std::span<const ConfigFamily> config_families() {
  static const std::vector<ConfigFamily> kFamilies = [] {
    std::vector<ConfigFamily> all = gpt_families();
    for (const auto more : {llama_families, expert_families, hybrid_families}) append(all, more());
    return all;
  }();
  return kFamilies;
}

const ConfigFamily* find_family(std::string_view type) {
  const auto families = config_families();
  const auto found = std::ranges::find_if(families, [&](const ConfigFamily& family) {
    return family.defaults.family == type || (!type.empty() && contains(split(family.other_names, ' '), type));
  });
  return found == families.end() ? nullptr : &*found;
}

}  // namespace stagecut
