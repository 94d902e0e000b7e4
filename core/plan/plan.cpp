#include "core/plan/plan.h"

#include <fmt/core.h>

#include <array>

namespace stagecut {

std::string piece_name(const Setup& setup, PieceId piece) {
  if (setup.pieces() == setup.stages) return fmt::format("stage {}", piece);
  return fmt::format("piece {} (stage {})", piece, setup.stage_of(piece));
}

std::string_view name_of(Source source) {
  return std::array{"by batch", "pinned", "propagated", "searched", "Megatron's split"}[static_cast<int>(source)];
}

}  // namespace stagecut
