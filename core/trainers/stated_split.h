#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/graph.h"
#include "core/plan/layer_split.h"
#include "core/plan/request.h"

// Reads a label file by asking each trainer in turn.
namespace stagecut {

/// What a launch says besides its model and its split, with its trainer's defaults for what it leaves out.
struct Launch {
  Request request;  ///< without devices and replicas, which are worked out together later
  std::optional<int> tensor_parallel;
  std::optional<int> replicas;
  std::optional<int> micro_batch_in_a_pipeline;  ///< for a launch of one stage: its size if there were more
  std::optional<int> micro_batches_in_a_step;    ///< if it leaves their size to follow from its global batch
};

/// A split as a trainer's configuration states it: as layer counts, or else as labels.
struct StatedSplit {
  std::optional<LayerSplit> layers;
  std::vector<Label> labels;  ///< by piece, with targets that name scopes or nodes of the graph
  std::optional<int> stages;  ///< if the text says
  std::optional<int> chunks;
  /// If the text is a launch: its other settings, and the defaults of its kind of launch. What differs between the two
  /// is what the text states.
  std::optional<std::pair<Launch, Launch>> rest;
};

/// The name under which a list that stands alone reaches the readers.
inline constexpr std::string_view kBareList = "bare_list";

/// With its chunks filled in. Throws an Error if its pieces are too many, or do not go with its stages.
StatedSplit checked_split(StatedSplit stated);

/// Reads any trainer's syntax, told from the content. `stages` is what the user gave, if anything.
StatedSplit parse_stated_split(std::string_view text, const Graph& graph, std::optional<int> stages);

/// "a Megatron layout, DeepSpeed's parts, or ...", for all trainers.
std::string split_forms_text();

}  // namespace stagecut
