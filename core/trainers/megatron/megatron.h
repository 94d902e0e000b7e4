#pragma once

#include "core/trainers/trainer.h"

/// Megatron-LM, and the programs that are built on it. Settings go by the names of its flags.
namespace stagecut {

/// The name under which the launch gives its sequence length. Megatron takes either of two, but not both.
std::string_view sequence_flag(const SettingsReader& in);

TrainerDef megatron_trainer();

/// Its flags and its log, and the launches of ms-swift, slime, Megatron Bridge and NeMo.
std::vector<LaunchForm> megatron_forms();

/// The readers of a LaunchForm. Other programs' names reach them through `Dialect::prepare`.
Launch read_megatron(SettingsReader& in);
std::optional<TransformerSpec> read_megatron_shape(SettingsReader& in);
std::optional<StatedSplit> read_megatron_split(SettingsReader& in, const Graph& graph, std::optional<int> stages);

/// The combinations of flags that Megatron-LM refuses. Only its own form checks them, since the programs that are built
/// on it mend these themselves.
std::vector<Refusal> refused_flags(SettingsReader& in, const Launch& launch);

/// The `unmodelled` and `harmless` lists with which every form starts.
std::vector<Unmodelled> megatron_unmodelled();
std::vector<std::string_view> megatron_harmless();

/// The flags that state a plan. The split is a layout if that is asked for, or if simpler flags cannot state it.
std::vector<ChangeGroup> megatron_changes(const PlanView& view, bool wants_layout);

/// What shards need in the environment, if anything.
std::optional<Change> megatron_environment(const Setup& setup);

/// A shell array of flags.
std::string megatron_flags(const PlanView& view);

}  // namespace stagecut
