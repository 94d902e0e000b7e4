#pragma once

#include <span>
#include <string>

#include "core/base/json.h"
#include "core/graph/model.h"

// Reads Hugging Face's config.json.
namespace stagecut {

/// Whether a JSON document names a model type, or gives layers and a hidden size, and is no graph of nodes.
bool is_config(const Field& root);

/// The model has a TransformerSpec and no nodes. Keys that are left out take their family's defaults.
Model read_config(const Field& root);

/// A language model as someone would describe it who has no file.
struct ModelSizes {
  std::string name;
  std::string family = "llama";  ///< or "mixtral" or "gpt2"
  int layers = 0;
  int64_t hidden = 0;
  int64_t heads = 0;
  int64_t vocabulary = 0;
  int64_t sequence = 0;         ///< written as the longest one; bind the dim "sequence" to train on it
  int64_t key_value_heads = 0;  ///< 0: as many as `heads`
  int64_t mlp_width = 0;        ///< 0: the family's usual multiple of `hidden`
  int64_t experts = 0;          ///< in each layer, each as wide as `mlp_width`; 0: a plain MLP
  int64_t chosen_experts = 0;   ///< by each token; 0: two

  bool operator==(const ModelSizes&) const = default;
};

/// Sizes to start from, smallest first within each family.
std::span<const ModelSizes> well_known_models();

/// The text of a config.json. Throws an Error that says which sizes do not go together.
std::string config_text(const ModelSizes& sizes);

}  // namespace stagecut
