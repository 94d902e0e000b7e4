#pragma once

#include "core/read/config/families.h"

namespace stagecut {

inline constexpr std::string_view kLayerKeys = "num_hidden_layers n_layer num_layers n_layers";
inline constexpr std::string_view kHiddenKeys = "hidden_size n_embd d_model dim";
inline constexpr std::string_view kHeadKeys = "num_attention_heads n_head n_heads num_heads attention_heads";
inline constexpr std::string_view kVocabularyKeys = "vocab_size padded_vocab_size";
inline constexpr std::string_view kActivationKeys =
    "hidden_act hidden_activation activation_function activation mlp_hidden_act";

/// The operator for one of transformers' names.
std::string activation_op(const std::string& name);

/// Starts from the family's defaults, reads the keys that most families share, and then runs the family's switches. If
/// the model type is not `known`, the keys of experts and latent attention count too, whatever the family.
TransformerSpec read_spec(const Config& config, const ConfigFamily& family, bool known);

}  // namespace stagecut
