#pragma once

#include <optional>

#include "core/shell/variables.h"

namespace stagecut::shell {

/// What a command prints, for those few whose output follows from their words and their input alone: echo, printf, seq,
/// expr, bc and cat. Nothing for any other.
std::optional<Text> output_of(std::span<const Text> words, const std::optional<Text>& input, Variables& variables);

}  // namespace stagecut::shell
