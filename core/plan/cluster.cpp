#include "core/plan/cluster.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/lists.h"

namespace stagecut {

namespace {

// A peak counts allocated bytes. In the measured runs, PyTorch's allocator reserved from 3% to 15% more than that, and
// the driver's context and NCCL's buffers take about 1% of a device besides.
constexpr double kLeastReserve = 0.04;
constexpr double kAmpleReserve = 0.14;

}  // namespace

bool Cluster::is_uniform() const {
  return std::count(stages.begin(), stages.end(), stages.front()) == stages.size();
}

double Cluster::most_usable_bytes() const {
  return std::ranges::max(stages, {}, &StageDevice::usable_bytes).usable_bytes;
}

std::string Cluster::name() const {
  Strings names;
  for (const Hardware& kind : kinds) intern(names, kind.name);
  return listed(names);
}

Cluster make_cluster(int stages, const std::vector<Hardware>& devices, const std::vector<double>& memory_bytes,
                     std::optional<double> reserve, const Calibration& calibration) {
  for (const auto& [option, count] : {std::pair{"--hardware", length(devices)}, {"--memory", length(memory_bytes)}}) {
    if (count > 1 && count != stages)
      fail("{} has {} entries, but the plan has {}; give one for each stage, or one for all", option, count,
           counted(stages, "stage"));
  }
  Cluster cluster;
  std::vector<Hardware> kinds;
  for (int stage = 0; stage < stages; ++stage) {
    Hardware device = devices[stage % length(devices)];
    device.profile_slowness =
        calibration.slowness * (calibration.stages.contains(stage) ? calibration.stages.at(stage) : 1);
    device.slowness *= device.profile_slowness;
    const double bytes = memory_bytes.empty() ? device.memory_bytes : memory_bytes[stage % length(memory_bytes)];
    cluster.stages.add({DeviceKind{intern(kinds, device)}, bytes, bytes * (1 - reserve.value_or(kLeastReserve)),
                        bytes * (1 - reserve.value_or(kAmpleReserve))});
  }
  for (Hardware& kind : kinds) cluster.kinds.add(std::move(kind));
  return cluster;
}

}  // namespace stagecut
