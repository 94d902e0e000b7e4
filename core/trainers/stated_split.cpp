#include "core/trainers/stated_split.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/trainers/table.h"

namespace stagecut {
namespace {

std::optional<StatedSplit> read_by_syntax(std::string_view raw, const Graph& graph, std::optional<int> stages) {
  const SettingsText text(raw);
  if (text.tokens().empty()) return std::nullopt;
  const auto ask_trainers = [&](SplitReader TrainerDef::* reader) -> std::optional<StatedSplit> {
    for (const TrainerDef& trainer : trainers()) {
      if (trainer.*reader == nullptr) continue;
      if (auto stated = (trainer.*reader)(text, graph, stages)) return stated;
    }
    return std::nullopt;
  };
  if (auto stated = ask_trainers(&TrainerDef::read_split)) return stated;

  // The forms of `--layers`, which vLLM's variable also holds.
  if (const Tokens counts = text.value_of("vllm_pp_layer_partition"); !counts.empty())
    return StatedSplit{.layers = parse_layer_split(shell_word(counts[0]))};
  const std::string bare = text.bare();
  if (bare.find_first_not_of("0123456789EtmL|*[](),; \\") == std::string::npos)
    return StatedSplit{.layers = parse_layer_split(bare)};

  if (auto stated = ask_trainers(&TrainerDef::read_loose_split)) return stated;
  // What is left may be a layout with a mistake, which its parser can name.
  if (contains(bare, '|')) return StatedSplit{.layers = parse_layer_split(bare)};
  return std::nullopt;
}

}  // namespace

StatedSplit parse_stated_split(std::string_view text, const Graph& graph, std::optional<int> stages) {
  std::optional<StatedSplit> stated = read_by_syntax(text, graph, stages);
  if (!stated) fail("it states no split; write layer counts such as 7,9,9,7, or paste {}", split_forms_text());
  if (stated->stages == 0) fail("it asks for 0 stages");
  if (stated->layers) {
    const int pieces = length(stated->layers->counts);
    if (pieces > limits::kPieces) fail("there can be at most {} pieces", limits::kPieces);
    if (stated->stages && pieces % *stated->stages != 0)
      fail("its {} cannot be shared evenly among its {} stages", counted(pieces, "piece"), *stated->stages);
    if (stated->stages) stated->chunks = pieces / *stated->stages;
  }
  return std::move(*stated);
}

Launch parse_launch(std::string_view text) {
  const SettingsText settings(text);
  Launch launch;
  for (const TrainerDef& trainer : trainers()) {
    if (trainer.read_launch != nullptr) launch.fill_from(trainer.read_launch(settings));
  }
  return launch;
}

std::string split_forms_text() {
  Strings forms;
  for (const TrainerDef& trainer : trainers())
    forms.insert(forms.end(), trainer.split_forms.begin(), trainer.split_forms.end());
  forms.back().insert(0, "or ");
  return join(forms, ", ");
}

}  // namespace stagecut
