#pragma once

#include "core/pipeline/stated/settings_text.h"
#include "core/pipeline/stated/split.h"

/// The syntaxes that state a split by naming modules. Each reader gives nothing if the text is not in its syntax.
namespace stagecut {

/// torchtitan's lists of modules, one for each piece.
std::optional<StatedSplit> read_module_lists(const SettingsText& text, const Graph& graph);

/// PyTorch's `split_spec`.
std::optional<StatedSplit> read_split_points(const SettingsText& text, const Graph& graph);

/// MindSpore's `stage_config` and `cell.pipeline_stage = n`, or plain lines of `module = n`.
std::optional<StatedSplit> read_cell_stages(const SettingsText& text, const Graph& graph);

}  // namespace stagecut
