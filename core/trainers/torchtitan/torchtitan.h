#pragma once

#include "core/trainers/trainer.h"

/// torchtitan, which took TOML up to v0.2.2, and now takes a recipe in Python with overrides.
namespace stagecut {

TrainerDef torchtitan_trainer();

/// Which generation of settings: those of the TOML files up to v0.2.2, or the overrides since.
enum class TitanRelease : uint8_t { Toml, Present };

/// Takes out what overrides cannot say, and what the present release no longer has.
void narrow_to_titan_overrides(TrainerDef& trainer);

std::vector<LaunchForm> torchtitan_forms();

/// Lists of modules, one for each piece, with or without `module_fqns_per_model_part`.
std::optional<StatedSplit> read_module_lists(SettingsReader& in, const Graph& graph, std::optional<int> stages);

/// The same, or else the split that torchtitan makes by itself.
std::optional<StatedSplit> read_titan_split(SettingsReader& in, const Graph& graph, std::optional<int> stages);

/// The schedule that it names, or 1F1B. None for the user's own.
std::optional<ScheduleKind> read_titan_schedule(SettingsReader& in);

/// The split that torchtitan makes by itself. The embedding and the head count as `embedding` and `head` layers, the
/// total is shared evenly with the remainder on the first pieces, and the two are then taken off the ends.
std::vector<int> titan_layer_counts(int layers, int pieces, int embedding = 1, int head = 1);

/// The settings that state a plan. Without `lists_modules`, the split that it would make by itself is not stated.
std::vector<ChangeGroup> titan_changes(const PlanView& view, TitanRelease release, bool lists_modules);

/// The same changes as command-line flags. A switch is turned off by its `no_` twin, and a list of lists becomes words
/// with commas.
ChangeGroup as_titan_flags(const ChangeGroup& changes, TitanRelease release);

/// TOML for v0.2.
std::string torchtitan_config(const PlanView& view);

/// A shell array of overrides.
std::string torchtitan_overrides(const PlanView& view);

}  // namespace stagecut
