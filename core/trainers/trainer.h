#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/trainers/backbone.h"
#include "core/trainers/cut_forms.h"
#include "core/trainers/features.h"
#include "core/trainers/launch_form.h"
#include "core/trainers/stated_split.h"

namespace stagecut {

/// A plan with all that follows from it, as rules and writers see it.
struct PlanView {
  const Graph& graph;
  const Plan& plan;
  const Costs& costs;
  const Analysis& analysis;
};

struct TrainerDef;

/// The rules of a trainer that can cut between any modules, and not only between whole layers.
struct ModuleCuts {
  std::string_view rule;  ///< starts a sentence: "PyTorch cuts only between modules"
  /// Where the plan's cut breaks that rule.
  std::vector<Misfit> (*misfits)(const Graph&, const Plan&) = nullptr;
  /// The nodes with which a piece of an automatic cut may start, ascending.
  std::vector<NodeId> (*possible_starts)(const Graph&, const Backbone&) = nullptr;
};

/// One kind of `export --to`.
struct ExportDef {
  std::string_view name;    ///< as `--to` spells it
  std::string_view title;   ///< "Megatron-LM flags"
  std::string_view suffix;  ///< of a file that holds it: ".sh"
  /// Takes only plans that the trainer has no objection to. Comment lines that start with '#' are put before the text.
  std::string (*write)(const PlanView&) = nullptr;
  /// For settings that can say less than the trainer can run: takes the rest out of a copy of its definition.
  void (*narrow)(TrainerDef&) = nullptr;
};

/// A trainer's own check of a plan. It must take time linear in the graph, because it runs during a drag.
using PlanCheck = std::vector<Problem> (*)(const TrainerDef&, const PlanView&);

/// All that Stagecut knows of one trainer. Any of its functions may be left out.
struct TrainerDef {
  std::string_view name;     ///< as `--trainer` and plan files spell it
  std::string_view title;    ///< "Megatron-LM"
  std::string_view release;  ///< the one whose rules these are

  // The settings that it can run.

  std::vector<ScheduleKind> schedules;
  bool own_schedule = false;          ///< it runs the user's CSV
  bool interleaves_one_stage = true;  ///< if it interleaves at all, a pipeline of one stage may have several chunks
  /// The rule that `count` micro-batches break, worded to follow "needs", or nothing if they will do. Some larger count
  /// must meet it, since callers count upwards until one does.
  std::optional<std::string> (*unmet_batch_rule)(ScheduleKind, int stages, int count) = nullptr;

  /// How it can split a stage over several shards, the usual way first. None: a stage has one shard.
  /// With one shard, every search gives the same plan, and so any will do.
  std::vector<SearchKind> searches;
  bool pins = false;
  bool sequence_parallel = false;
  bool context_parallel = false;
  bool expert_parallel = false;
  bool experts_need_sequence_parallel = false;  ///< if there is tensor parallelism

  std::vector<int> zero_levels;
  std::vector<Recompute> recompute;
  bool recompute_count = false;      ///< it can recompute some of a piece's layers
  bool recompute_per_piece = false;  ///< and that number may differ from piece to piece

  std::vector<Feature> features;
  /// What it asks of a plan that uses one of its features, if this one falls short: "sequence parallelism".
  std::optional<std::string> (*unmet_feature_rule)(Feature, const Graph&, const Plan&) = nullptr;

  // How it runs them.

  /// Fills in its defaults where the request leaves them open, and what it does whatever the request says.
  void (*adjust_habits)(const Graph&, const Request&, const Setup&, Habits&) = nullptr;
  /// Its number of micro-batches in a round of the interleaved schedule. Without it, rounds are as equal as can be.
  std::optional<int> (*usual_round_size)(int stages, int micro_batches) = nullptr;
  bool has_measured_runs = false;  ///< in resources/accuracy

  // The cuts that it can take.

  bool allows_empty_stage = false;
  LayerFreedom layer_freedom;
  std::optional<ModuleCuts> module_cuts;  ///< without them, it places only whole layers

  // What else it has against a plan.

  PlanCheck cut_errors = nullptr;    ///< why it would refuse to launch a cut that it can express
  PlanCheck label_errors = nullptr;  ///< for a cut by the user's own labels; those of an export have none
  PlanCheck breakage = nullptr;      ///< warnings: what it accepts, but is known to get wrong or to fail on later

  // Its own words.

  std::vector<std::string_view> split_forms;  ///< what a user may paste: "DeepSpeed's parts"
  // Splits that are stated outside any launch.
  SplitReader read_split = nullptr;        ///< for forms that are told by a setting or a mark of their own
  SplitReader read_loose_split = nullptr;  ///< for forms that other texts may resemble, and so are tried last
  std::vector<LaunchForm> launch_forms;    ///< the more particular ones first
  std::vector<ExportDef> exports;          ///< the usual one first
};

/// The `schedules` and `searches` of a trainer that lacks none. The searches start with the default one.
std::vector<ScheduleKind> every_schedule();
std::vector<SearchKind> every_search();

/// A rule that several trainers have, in the form of `unmet_batch_rule`: at least one micro-batch for each stage.
std::optional<std::string> unmet_batch_for_each_stage(int stages, int count);

}  // namespace stagecut
