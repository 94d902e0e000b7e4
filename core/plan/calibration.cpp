#include "core/plan/calibration.h"

#include <array>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/base/text.h"

namespace stagecut {
namespace {

constexpr std::string_view kAssumedSplit = "split=assumed";

constexpr std::array kCalibrationFigures = {std::pair{"all", &Calibration::slowness},
                                            std::pair{"transfers", &Calibration::transfers},
                                            std::pair{"update", &Calibration::update},
                                            std::pair{"rest-s", &Calibration::rest_s},
                                            std::pair{"activations", &Calibration::activations},
                                            std::pair{"extra-bytes", &Calibration::extra_bytes},
                                            std::pair{"last-bytes", &Calibration::last_stage_bytes}};

double factor_in(std::string_view text) {
  const double number = parse_real(text).value_or(0);
  if (number < 1e-15 || number > 1e15) fail("'{}' is not a number above 0", text);
  return number;
}

PassScale scale_in(std::string_view text) {
  const auto parts = split(text, '/');
  if (parts.size() > 2) fail("'{}' is not a factor, or one for forward and one for backward, as in 1.2/1.1", text);
  return {factor_in(parts.front()), factor_in(parts.back())};
}

std::optional<int> stage_after(std::string_view prefix, std::string_view name) {
  const int64_t stage = name.starts_with(prefix) ? parse_integer(name.substr(prefix.size())).value_or(-1) : -1;
  return stage >= 0 && stage < limits::kPieces ? std::optional(static_cast<int>(stage)) : std::nullopt;
}

void read_layer_scales(std::string_view range, PassScale scale, std::vector<PassScale>& layers) {
  const auto ends = split(range, '-');
  const int64_t first = parse_integer(ends.front()).value_or(-1);
  const int64_t last = parse_integer(ends.back()).value_or(-1);
  if (ends.size() > 2 || first < 0 || last < first || last >= limits::kNodes)
    fail(
        "'{}' is not all, before, after, transfers, update, rest-s, activations, extra-bytes, last-bytes, a stage such "
        "as stage2 or bytes2, "
        "or layers such as 0-3",
        range);
  layers.resize(std::max<size_t>(layers.size(), last + 1));
  std::fill(layers.begin() + first, layers.begin() + last + 1, scale);
}

}  // namespace

double Calibration::extra_bytes_on(int stage, int stage_count) const {
  const auto own = stage_bytes.find(stage);
  return extra_bytes + (own != stage_bytes.end() ? own->second : 0) + (stage + 1 == stage_count ? last_stage_bytes : 0);
}

std::string calibration_text(const Calibration& calibration) {
  const Calibration plain;
  Strings parts;
  for (const auto& [name, member] : kCalibrationFigures) {
    if (calibration.*member != plain.*member || parts.empty())
      parts.push_back(fmt::format("{}={:.5g}", name, calibration.*member));
  }
  const auto add = [&](const std::string& name, PassScale scale) {
    if (scale != PassScale{}) parts.push_back(fmt::format("{}={:.5g}/{:.5g}", name, scale.forward, scale.backward));
  };
  add("before", calibration.before);
  const std::vector<PassScale>& layers = calibration.layers;
  for (int first = 0, last = 0; first < length(layers); first = ++last) {
    while (last + 1 < length(layers) && layers[last + 1] == layers[first]) ++last;
    add(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last), layers[first]);
  }
  add("after", calibration.after);
  for (const auto& [stage, slowness] : calibration.stages)
    parts.push_back(fmt::format("stage{}={:.5g}", stage, slowness));
  for (const auto& [stage, bytes] : calibration.stage_bytes)
    parts.push_back(fmt::format("bytes{}={:.5g}", stage, bytes));
  if (calibration.split_is_assumed) parts.emplace_back(kAssumedSplit);
  return join(parts, ",");
}

Calibration parse_calibration(std::string_view text) {
  Calibration calibration;
  for (const std::string_view part : split(text, ',')) {
    const size_t equals = part.find('=');
    if (equals == std::string_view::npos) fail("'{}' is not of the form NAME=FACTOR", part);
    const std::string_view name = trim(part.substr(0, equals));
    const std::string_view value = part.substr(equals + 1);
    const auto* const figure =
        std::ranges::find(kCalibrationFigures, name, [](const auto& each) { return std::string_view(each.first); });
    if (trim(part) == kAssumedSplit) {
      calibration.split_is_assumed = true;
    } else if (figure != kCalibrationFigures.end()) {
      calibration.*figure->second = factor_in(value);
    } else if (name == "before") {
      calibration.before = scale_in(value);
    } else if (name == "after") {
      calibration.after = scale_in(value);
    } else if (const auto stage = stage_after("stage", name)) {
      calibration.stages[*stage] = factor_in(value);
    } else if (const auto holder = stage_after("bytes", name)) {
      calibration.stage_bytes[*holder] = factor_in(value);
    } else {
      read_layer_scales(name, scale_in(value), calibration.layers);
    }
  }
  return calibration;
}

}  // namespace stagecut
