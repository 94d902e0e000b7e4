#pragma once

#include "core/base/text.h"

namespace stagecut {

struct DifferenceLine {
  enum class Kind : uint8_t { Same, Removed, Added, Gap };

  Kind kind = Kind::Same;
  std::string text;
};

/// The lines that differ, each with `context` lines around it. A Gap stands for those that are left out.
std::vector<DifferenceLine> difference_of(std::string_view before, std::string_view after, int context = 2);

}  // namespace stagecut
