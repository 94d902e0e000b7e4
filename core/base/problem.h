#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/ids.h"
#include "core/base/problem_code.h"

namespace stagecut {

enum class Severity : uint8_t { Error, Warning, Note };

/// Something that the user should know about a model or a plan.
struct Problem {
  Severity severity = Severity::Note;
  Code code{};
  std::string message;  ///< whole sentences, with the numbers in them
  std::vector<std::string> nodes;
  std::vector<PieceId> pieces;

  bool operator==(const Problem&) const = default;
};

std::string_view name_of(Severity severity);
bool has_errors(std::span<const Problem> problems);

}  // namespace stagecut
