#pragma once

#include "core/trainers/trainer.h"

/// MindSpore, and MindFormers, which runs on it.
namespace stagecut {

TrainerDef mindspore_trainer();

/// MindSpore's `stage_config` and `cell.pipeline_stage = n`, or plain lines of `module = n`.
std::optional<StatedSplit> read_cell_stages(const SettingsText& text, const Graph& graph, std::optional<int> stages);

/// MindFormers' `offset`, or a bare list of numbers of which some are negative.
std::optional<StatedSplit> read_mindformers_offset(const SettingsText& text, const Graph& graph,
                                                   std::optional<int> stages);

Launch read_mindformers_launch(const SettingsText& text);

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
