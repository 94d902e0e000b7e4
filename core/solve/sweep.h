#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/solve/solve.h"

namespace stagecut {

struct SweptPlan {
  Request request;    ///< `solve` on it gives these figures
  std::string title;  ///< "8 stages x 3 chunks, 8 replicas, 8 shards, interleaved, ZeRO 1"
  double step_s = 0;
  double peak_bytes = 0;
  bool fits = false;
  bool tight = false;
  Throughput throughput;
  Setup setup;
  int64_t micro_batch_size = 1;
  std::string split;   ///< the layers on each piece: "7,9,9,7"
  std::string trails;  ///< why it is behind the first plan: "loses 1.2 s to the bubble"

  /// "yes", "tight" or "no".
  std::string_view fits_text() const;
};

struct Sweep {
  int evaluated = 0;
  int pruned = 0;                ///< left out by an estimate, which is no bound
  bool has_every_family = true;  ///< if not, sizes far from the best plans' were not even estimated
  std::vector<SweptPlan> plans;  ///< those that fit first, and then the fastest first
};

/// A plan's request with all that a sweep varies reset, except the options named in `kept`. The samples in a step stay
/// the same, as a global batch.
Request opened_for_sweep(Request request, const std::set<std::string>& kept = {});

/// The request with its measured run replaced by the calibration that the run gives. A run describes one plan, while a
/// calibration holds for others too.
Request with_calibration_alone(const std::shared_ptr<const Model>& model, Request request,
                               const Progress& progress = {});

/// Ranks whole plans for `base.devices` and `base.global_batch`, which must be set. It varies stages, chunks, replicas,
/// every kind of shard, micro-batch size, schedule, recomputation and ZeRO, except for what `base` sets to other than
/// its default and the options named in `fixed`. It uses every core, and `progress` may be called from any of them.
Sweep sweep(const std::shared_ptr<const Model>& model, const Request& base, const std::set<std::string>& fixed = {},
            const Progress& progress = {});

}  // namespace stagecut
