#pragma once

#include <string>
#include <vector>

#include "core/trainers/trainer.h"

// Which settings a trainer can run. What it asks of the cut itself is in rules.h.
namespace stagecut {

/// Whether the trainer launches this schedule with this many micro-batches.
bool launches(const TrainerDef& trainer, ScheduleKind kind, int stages, int micro_batches);

/// The least number of micro-batches, from `wanted` up, that meets the trainer's rule for this schedule.
int launchable_micro_batches(const TrainerDef& trainer, ScheduleKind kind, int stages, int wanted);

/// A setting that a trainer cannot run.
struct Objection {
  Problem problem;     ///< an error
  std::string change;  ///< "the schedule 1f1b in place of zb-h1"
};

struct SettingsReview {
  std::vector<Objection> objections;
  Request nearest;  ///< the request with all their changes made
};

/// Holds the settings of a plan against a trainer, which need not be the request's own.
SettingsReview review_settings(const TrainerDef& trainer, const Graph& graph, const Plan& plan);

}  // namespace stagecut
