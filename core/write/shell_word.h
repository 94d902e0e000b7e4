#pragma once

#include <string>
#include <string_view>

#include "core/base/text.h"

namespace stagecut {

/// The word as it must be typed for a POSIX shell to pass it on unchanged: bare if that is safe, and otherwise quoted.
inline std::string as_shell_word(const std::string& word) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:%";
  const bool plain = !word.empty() && word.find_first_not_of(kPlain) == std::string::npos;
  return plain ? word : "'" + replace_all(word, "'", R"('\'')") + "'";
}

}  // namespace stagecut
