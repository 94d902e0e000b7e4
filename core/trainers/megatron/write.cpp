#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/launch/literals.h"
#include "core/trainers/megatron/megatron.h"

namespace stagecut {

std::string megatron_flags(const PlanView& view) {
  const Setup& setup = view.plan.setup;
  Strings flags = {fmt::format("--num-layers {}", view.graph.layers.size())};
  Strings conflicts;
  for (const ChangeGroup& group : megatron_changes(view, true)) {
    for (const Change& change : group) {
      const std::string flag = "--" + replace_all(change.name, "_", "-");
      const std::string value = join(change.value.as_words(), " ");
      if (change.is_usual && !matches_any("pipeline_model_parallel_size tensor_model_parallel_size", change.name)) {
        conflicts.push_back(flag);
      } else if (change.value.kind == SettingValue::Kind::Switch) {
        flags.push_back(flag);
      } else {
        flags.push_back(flag + ' ' + (contains(value, '|') ? '"' + value + '"' : value));
      }
    }
  }

  if (const auto& spec = view.graph.transformer; spec && spec->positions < view.graph.dims.at("sequence"))
    flags.push_back(fmt::format("--max-position-embeddings {}", view.graph.dims.at("sequence")));

  std::string text;
  if (const auto variable = megatron_environment(setup)) {
    text = "# Before Blackwell, tensor and context parallelism refuse to start without this.\n" + variable->spelling +
           variable->value.text + "\n\n";
  }
  text += comment_lines(fmt::format("Launch {} with \"${{PARALLEL_ARGS[@]}}\" after the model's own flags.",
                                    counted(setup.devices(), "rank")));
  text += fmt::format("PARALLEL_ARGS=(\n    {}\n)\n\n", join(flags, "\n    "));
  // The flags to remove are listed without their dashes, so that a search for a flag finds only those that are passed.
  for (std::string& flag : conflicts) flag.erase(0, 2);
  return text + comment_lines("Remove these flags from your launch, where it has them: " + join(conflicts, ", ") + '.');
}

}  // namespace stagecut
