#include "core/base/units.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/text.h"

namespace stagecut {
namespace {

/// The thresholds are where rounding would add a digit: 99.95 would print as 100.0, and 9.995 as 10.00.
std::string three_digits(double value) {
  const double size = std::abs(value);
  if (size >= 99.95 || size == 0) return fmt::format("{:.0f}", value);
  return fmt::format("{:.{}f}", value, size >= 9.995 ? 1 : 2);
}

std::string scaled(double value, double base, std::span<const std::string_view> units, bool whole_in_first_unit) {
  int unit = 0;
  for (; std::abs(value) >= base - 0.5 && unit + 1 < length(units); ++unit) value /= base;
  const std::string number = unit == 0 && whole_in_first_unit ? fmt::format("{:.0f}", value) : three_digits(value);
  return units[unit].empty() ? number : fmt::format("{} {}", number, units[unit]);
}

}  // namespace

std::string format_seconds(double seconds) {
  constexpr std::array<std::string_view, 3> kUnits = {"µs", "ms", "s"};
  return seconds == 0 ? "0 s" : scaled(seconds * 1e6, 1000, kUnits, false);
}

std::string format_seconds_change(double seconds) {
  return (seconds < 0 ? "−" : "+") + format_seconds(std::abs(seconds));
}

std::string format_bytes(double bytes) {
  constexpr std::array<std::string_view, 6> kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  return scaled(bytes, 1024, kUnits, true);
}

std::string format_count(double count) {
  constexpr std::array<std::string_view, 5> kUnits = {"", "K", "M", "B", "T"};
  return scaled(count, 1000, kUnits, true);
}

std::string format_flops(double flops) {
  constexpr std::array<std::string_view, 7> kUnits = {"FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP", "EFLOP"};
  return scaled(flops, 1000, kUnits, true);
}

std::string format_percent(double fraction) {
  return fmt::format("{:.{}f}%", 100 * fraction, fraction != 0 && std::abs(fraction) < 0.0995 ? 1 : 0);
}

std::string format_list(std::span<const int64_t> numbers) {
  return fmt::format("[{}]", fmt::join(numbers, ","));
}

double parse_bytes(std::string_view text) {
  const std::string spelt = lower(trim(text));
  const size_t digits = spelt.find_last_of("0123456789.") + 1;
  const auto number = parse_real(std::string_view(spelt).substr(0, digits));
  const std::string_view unit = trim(std::string_view(spelt).substr(digits));
  if (number && *number > 0) {
    if (unit.empty() || unit == "b") return *number;
    const int power = index_of(std::string_view("kmgtp"), unit.front()) + 1;
    const std::string_view rest = unit.substr(1);
    if (power > 0 && (rest.empty() || rest == "ib" || rest == "i")) return *number * std::pow(1024.0, power);
    if (power > 0 && rest == "b") return *number * std::pow(1000.0, power);
  }
  fail("'{}' is not a size such as 40GiB", text);
}

double parse_fraction(std::string_view text) {
  const std::string_view spelt = trim(text);
  const bool percent = spelt.ends_with('%');
  const double value = parse_real(spelt.substr(0, spelt.size() - (percent ? 1 : 0))).value_or(-1) / (percent ? 100 : 1);
  if (value < 0 || value >= 1) fail("'{}' is not a share below 100%, such as 10%", text);
  return value;
}

}  // namespace stagecut
