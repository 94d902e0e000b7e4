#pragma once

#include "core/trainers/trainer.h"

/// MindSpore, and MindFormers, which runs on it.
namespace stagecut {

TrainerDef mindspore_trainer();

/// MindSpore's `stage_config` and `cell.pipeline_stage = n`, or plain lines of `module = n`.
std::optional<StatedSplit> read_cell_stages(SettingsReader& in, const Graph& graph, std::optional<int> stages);

/// MindFormers' `offset`, or a bare list of numbers of which some are negative.
std::optional<StatedSplit> read_mindformers_offset(SettingsReader& in, const Graph& graph, std::optional<int> stages);

/// MindFormers' YAML.
LaunchForm mindformers_form();

/// MindFormers places only whole layers, and shards them in one way.
void narrow_to_mindformers(TrainerDef& trainer);

/// The entries of that YAML that state a plan. Legacy models name their modules differently.
std::vector<ChangeGroup> mindformers_changes(const PlanView& view, bool is_legacy);

/// `stage_config`, `shard()` and `recompute()` calls for AutoParallel.
std::string mindspore_script(const PlanView& view);

/// YAML with `offset`.
std::string mindformers_config(const PlanView& view);

/// The shard() calls of a MindSpore script, as the lines of a function of `net`, with what they need before them.
struct ShardCalls {
  std::string helpers;
  std::string body;
};
ShardCalls mindspore_shard_calls(const PlanView& view);

}  // namespace stagecut
