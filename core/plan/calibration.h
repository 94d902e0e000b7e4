#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace stagecut {

struct PassScale {
  double forward = 1;
  double backward = 1;

  auto operator<=>(const PassScale&) const = default;
};

/// Corrections that make the estimates match a measured run. They belong to layers and stages, and not to pieces, so
/// they still apply under another cut. Members without a unit in their name are factors.
struct Calibration {
  double slowness = 1;           ///< multiplies every time. The other factors come on top of it.
  std::map<int, double> stages;  ///< the further slowness of a stage's devices
  PassScale before;              ///< of what comes before the layers
  std::vector<PassScale> layers;
  PassScale after;
  double transfers = 1;
  double update = 1;
  double rest_s = 0;  ///< of each step, that nothing else accounts for
  double activations = 1;
  double extra_bytes = 0;             ///< on each device
  std::map<int, double> stage_bytes;  ///< more on one stage's
  double last_stage_bytes = 0;        ///< more on those of the last stage, however many there are
  bool split_is_assumed = false;      ///< the run was taken to have even layers

  double extra_bytes_on(int stage, int stage_count) const;
  bool operator==(const Calibration&) const = default;
};

/// "all=1.2,0-3=1.1/0.9,after=2/2,stage2=1.4", with five digits, and without what is 1.
std::string calibration_text(const Calibration& calibration);
Calibration parse_calibration(std::string_view text);

}  // namespace stagecut
