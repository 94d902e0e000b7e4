#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/launch/literals.h"
#include "core/trainers/deepspeed/deepspeed.h"
#include "core/trainers/launch_sizes.h"

namespace stagecut {
namespace {

/// The changes as the members of a Python dictionary, one line for each top-level key. A name has at most three parts,
/// and no two names may share their first two.
std::string config_lines(const PlanView& view) {
  Strings keys;
  std::map<std::string, Strings> members;
  for (const ChangeGroup& group : deepspeed_changes(view)) {
    for (const Change& change : group) {
      if (change.is_usual) continue;
      const std::vector<std::string_view> path = split(change.name, '.');
      std::string text = value_literal(change.value, Language::Json, true);
      if (path.size() > 2) text = fmt::format("{{\"{}\": {}}}", path[2], text);
      if (path.size() > 1) text = fmt::format("\"{}\": {}", path[1], text);
      members[keys[intern(keys, std::string(path[0]))]].push_back(text);
    }
  }
  std::string lines;
  for (const std::string& key : keys) {
    const std::string value = join(members[key], ", ");
    lines += fmt::format("    \"{}\": {},\n", key, contains(value, ':') ? '{' + value + '}' : value);
  }
  return lines;
}

}  // namespace

std::string deepspeed_module(const PlanView& view) {
  const Graph& graph = view.graph;
  const Setup& setup = view.plan.setup;
  const LaunchSizes sizes = launch_sizes(view);
  const LayerForm form = layer_form(graph, view.plan, deepspeed_trainer().layer_freedom);
  // The module list also has an entry for the embedding, one for the head and, in a config's model, one for the norm.
  std::vector<int> entries = form.split.counts;
  ++entries.front();
  ++entries.back();
  if (graph.transformer) ++entries[form.norm_piece.index];
  std::vector<int> parts = {0};
  for (const int count : entries) parts.push_back(parts.back() + count);

  const std::string layers = counted(length(graph.layers), "layer");
  const std::string list = graph.transformer
                               ? fmt::format("the embedding, {}, the final norm and the head", layers)
                               : fmt::format("one for all before the layers, {}, and one for all after them", layers);
  const bool checkpoints = std::ranges::max(sizes.recomputed) > 0;
  return fmt::format(R"(from deepspeed.pipe import PipelineModule


class PlannedPipeline(PipelineModule):
    """Takes {entries} entries: {list}."""

    def _partition_layers(self, method=None):
        self.parts = {parts}
        if len(self._layer_specs) != self.parts[-1]:
            raise ValueError(f"the plan has {{self.parts[-1]}} entries, not {{len(self._layer_specs)}}")
        self._set_bounds(start=self.parts[self.stage_id], stop=self.parts[self.stage_id + 1])


def build_pipeline(layers, loss_fn):
    return PlannedPipeline(layers, num_stages={stages}, loss_fn=loss_fn, activation_checkpoint_interval={checkpoints})


# For deepspeed.initialize(config=...) on {ranks}.
config = {{
{config}}}
)",
                     fmt::arg("entries", parts.back()), fmt::arg("list", list), fmt::arg("parts", list_literal(parts)),
                     fmt::arg("stages", setup.stages), fmt::arg("checkpoints", checkpoints ? 1 : 0),
                     fmt::arg("ranks", counted(setup.devices(), "rank")), fmt::arg("config", config_lines(view)));
}

}  // namespace stagecut
