#pragma once

#include <span>
#include <vector>

#include "core/graph/transformer_spec.h"
#include "core/read/config/keys.h"

namespace stagecut {

/// Obeys keys that only some families have. It runs once the sizes are read.
using ConfigSwitch = void (*)(const Config& config, TransformerSpec& spec);

/// One `model_type` of Hugging Face's transformers.
struct ConfigFamily {
  TransformerSpec defaults;  ///< a size of 0 follows from the others
  std::vector<ConfigSwitch> switches;
  bool groups_heads = true;  ///< it obeys the keys for key-value heads and the head size
  int dense_layers = 0;      ///< those before the first with experts
  int shared_experts = 0;
  int full_attention_every = 0;    ///< with a sliding window, every n-th layer has none; 0: all have it
  Mixer recurrence = Mixer::None;  ///< what its "linear_attention" or "mamba" layers have
  std::string_view other_names;    ///< for the same model, separated by blanks
};

std::span<const ConfigFamily> config_families();

/// By any of its names. Null if there is none.
const ConfigFamily* find_family(std::string_view type);

// Each is in the file of its name.
std::vector<ConfigFamily> gpt_families();    ///< with a plain MLP and LayerNorm
std::vector<ConfigFamily> llama_families();  ///< with a gated MLP
std::vector<ConfigFamily> expert_families();
std::vector<ConfigFamily> hybrid_families();  ///< with recurrent blocks

/// The sizes that a family has where a config leaves them out. The family files list them in this order, without names.
/// A 0 follows from the others.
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

/// A family like Llama: RMSNorm, rotary positions and a gated MLP.
ConfigFamily gated_family(std::string type, const FamilySizes& sizes, std::vector<ConfigSwitch> switches = {});
ConfigFamily with_experts(ConfigFamily family, ExpertSpec experts);

// Families that others descend from.
ConfigFamily qwen2();
ConfigFamily qwen3();
ConfigFamily olmo2();

/// Switches that several families share.
void read_mlp_bias(const Config& config, TransformerSpec& spec);
void read_attention_bias(const Config& config, TransformerSpec& spec);
void read_parallel_residual(const Config& config, TransformerSpec& spec);

}  // namespace stagecut
