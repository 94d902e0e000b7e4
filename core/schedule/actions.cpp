#include "core/schedule/actions.h"

#include <fmt/core.h>

namespace stagecut {

std::string to_string(const Action& action) {
  return fmt::format("{}{}", action.piece, short_name(action));
}

std::string short_name(const Action& action) {
  return fmt::format("{}{}", "FBIW"[static_cast<int>(action.pass)], action.micro_batch);
}

std::string_view name_of(Pass pass) {
  return std::array{"forward", "backward", "input gradient", "weight gradient"}[static_cast<int>(pass)];
}

}  // namespace stagecut
