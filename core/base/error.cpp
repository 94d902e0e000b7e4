#include "core/base/error.h"

namespace stagecut {
namespace {

std::string without_long_middle(const std::string& text) {
  constexpr size_t kEnd = 1000;
  return text.size() <= 3 * kEnd ? text : text.substr(0, kEnd) + "…" + text.substr(text.size() - kEnd);
}

}  // namespace

Error::Error(const std::string& text) : std::runtime_error(without_long_middle(text)) {}

}  // namespace stagecut
