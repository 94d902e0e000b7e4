#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/base/json.h"

namespace stagecut {
namespace {

void write_indented(const nlohmann::ordered_json& value, int depth, std::string& out) {
  constexpr auto kLenient = nlohmann::ordered_json::error_handler_t::replace;
  constexpr int kDeepestOpened = 1;
  const bool nested = value.is_structured() && std::ranges::any_of(value, [](auto& v) { return v.is_structured(); });
  if (value.empty() || depth > kDeepestOpened || !(value.is_object() || nested)) {
    out += value.dump(-1, ' ', false, kLenient);
    return;
  }
  out += value.is_object() ? '{' : '[';
  for (const auto& item : value.items()) {
    out.append("\n").append(depth + 1, ' ');
    if (value.is_object()) out += nlohmann::ordered_json(item.key()).dump(-1, ' ', false, kLenient) + ": ";
    write_indented(item.value(), depth + 1, out);
    out += ',';
  }
  out.back() = '\n';
  out.append(depth, ' ') += value.is_object() ? '}' : ']';
}

}  // namespace

std::string to_text(const nlohmann::ordered_json& value) {
  std::string out;
  write_indented(value, 0, out);
  return out + '\n';
}

}  // namespace stagecut
