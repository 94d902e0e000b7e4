#include "core/schedule/actions.h"

#include <fmt/core.h>

namespace stagecut {

std::string to_string(const Action& action) {
  return fmt::format("{}{}{}", action.piece, "FBIW"[static_cast<int>(action.pass)], action.micro_batch);
}

std::string_view name_of(Pass pass) {
  return std::array{"forward", "backward", "input gradient", "weight gradient"}[static_cast<int>(pass)];
}

}  // namespace stagecut
