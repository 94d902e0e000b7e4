#pragma once

#include <string_view>
#include <vector>

#include "core/plan/plan.h"

/// Which settings each trainer can run. What it asks of the cut itself is in analysis/trainers.
namespace stagecut {

struct TrainerTraits {
  Trainer trainer = Trainer::None;
  std::string_view title;  ///< "Megatron-LM"
  std::vector<ScheduleKind> schedules;
  bool own_schedule = false;  ///< it runs the user's CSV

  /// How it can split a stage over several shards, the usual way first. None: a stage has one shard.
  /// With one shard, every search gives the same plan, and so any will do.
  std::vector<SearchKind> searches;
  bool pins = false;
  bool sequence_parallel = false;
  bool context_parallel = false;
  bool expert_parallel = false;

  /// Automatic cuts must fall between layers. That holds for every real trainer: those that can cut elsewhere still
  /// cannot cut between any two operators.
  bool cuts_by_layer = true;
  bool cuts_inside_layers = false;  ///< the user may cut between any two modules

  std::vector<int> zero_levels;
  std::vector<Recompute> recompute;
  bool recompute_count = false;      ///< it can recompute some of a piece's layers
  bool recompute_per_piece = false;  ///< and that number may differ from piece to piece
};

/// Trainer::None allows everything.
const TrainerTraits& traits_of(Trainer trainer);

/// MindFormers runs on MindSpore, but places only whole layers and shards them in one way.
const TrainerTraits& mindformers_traits();

/// Whether the trainer launches this schedule with this many micro-batches.
bool launches(Trainer trainer, ScheduleKind kind, int stages, int micro_batches);

/// The least count from `wanted` up with which it does.
int launchable_micro_batches(Trainer trainer, ScheduleKind kind, int stages, int wanted);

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
SettingsReview review_settings(const TrainerTraits& traits, const Plan& plan);

/// The options, as names and values, that take `request` to the review's nearest one, as far as options can.
std::vector<std::pair<std::string, std::string>> options_for(const SettingsReview& review, const Request& request);

}  // namespace stagecut
