#pragma once

#include <span>
#include <vector>

#include "core/base/json.h"
#include "core/graph/transformer_spec.h"

namespace stagecut {

inline constexpr int64_t kLargestSize = int64_t{1} << 24;  ///< of any one size in a config

/// Obeys keys that only some families have. It runs once the sizes are read.
using ConfigSwitch = void (*)(const Field& config, TransformerSpec& spec);

/// One `model_type` of Hugging Face's transformers.
struct ConfigFamily {
  TransformerSpec defaults;  ///< a size of 0 follows from the others
  std::vector<ConfigSwitch> switches;
  bool groups_heads = true;  ///< it obeys the keys for key-value heads and the head size
  int dense_layers = 0;      ///< those before the first with experts
  int shared_experts = 0;
  int full_attention_every = 0;  ///< where there is a sliding window, every so manyth layer has none
};

std::span<const ConfigFamily> config_families();

/// The two lines of descent, each in the file of its name: a plain MLP with LayerNorm, and a gated one.
std::vector<ConfigFamily> gpt_families();
std::vector<ConfigFamily> llama_families();

/// What a config that says nothing else builds.
struct FamilySizes {
  int layers = 0;
  int64_t hidden = 0;
  int64_t heads = 0;
  int64_t vocabulary = 0;
  int64_t positions = 0;
  int64_t mlp_width = 0;
  int64_t key_value_heads = 0;
  int64_t head_size = 0;
};

/// `base` under another name and with other sizes.
ConfigFamily variant_of(ConfigFamily base, std::string type, const FamilySizes& sizes);

void read_attention_bias(const Field& config, TransformerSpec& spec);
void read_parallel_residual(const Field& config, TransformerSpec& spec);

}  // namespace stagecut
