#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/ids.h"
#include "core/plan/calibration.h"
#include "core/plan/hardware.h"

namespace stagecut {

using DeviceKind = Id<struct DeviceKindTag>;

/// What each rank of one stage runs on.
struct StageDevice {
  DeviceKind kind;
  double memory_bytes = 0;
  double usable_bytes = 0;  ///< the memory less the reserve: a higher peak does not fit
  double roomy_bytes = 0;   ///< a peak between this and `usable_bytes` is tight

  bool operator==(const StageDevice&) const = default;
};

/// The devices of a plan. Costs are worked out once for each kind.
struct Cluster {
  Table<DeviceKind, Hardware> kinds;
  Table<StageId, StageDevice> stages;

  const Hardware& hardware(StageId stage) const { return kinds[stages[stage].kind]; }
  /// The first stage's, which stands for all where one must.
  const Hardware& first() const { return kinds.front(); }

  bool is_uniform() const;
  double most_usable_bytes() const;
  /// "NVIDIA H100 SXM", or the names of several kinds.
  std::string name() const;
};

/// Each list has an entry for every stage, or one for all. Without `memory_bytes`, each device has its own memory.
/// A `reserve` that is given is exact, and leaves no range in which a plan is tight.
/// Throws an Error that names the option if a list has another length.
Cluster make_cluster(int stages, const std::vector<Hardware>& devices, const std::vector<double>& memory_bytes,
                     std::optional<double> reserve, const Calibration& calibration = {});

}  // namespace stagecut
