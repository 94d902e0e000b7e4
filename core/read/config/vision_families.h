#pragma once

#include "core/graph/transformer_spec.h"
#include "core/read/config/keys.h"

namespace stagecut {

/// A `model_type` that puts a vision tower before a language model.
struct VisionFamily {
  std::string_view type;
  std::string_view language;  ///< the family of a text_config that names none
  /// `root` is the whole config, and `hidden` the language model's width. Nothing if the tower is of an unknown kind.
  std::optional<VisionSpec> (*read)(const Config& root, int64_t hidden) = nullptr;
  std::string_view language_path = "model.language_model";  ///< in transformers
};

/// Null if there is none.
const VisionFamily* find_vision_family(std::string_view type);

}  // namespace stagecut
