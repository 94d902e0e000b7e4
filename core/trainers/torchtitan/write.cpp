#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/launch/literals.h"
#include "core/trainers/torchtitan/torchtitan.h"

namespace stagecut {
namespace {

/// These are written even where they say the default, since the file that they go into often says otherwise.
constexpr std::string_view kAlwaysStated =
    "*_batch_size *_microbatch_size *_schedule *data_parallel_*_degree *.tensor_parallel_degree "
    "*context_parallel_degree *pipeline_parallel_degree";

std::string remark_on(const Change& change) {
  if (change.name.ends_with("schedule_csv")) return "  # from export --to schedule-csv";
  if (change.name.ends_with("ac_option")) return "  # torchtitan's own list of operators, so the memory may differ";
  return "";
}

}  // namespace

std::string torchtitan_config(const PlanView& view) {
  const bool spreads_experts = view.plan.request.search.expert_parallel > 1;
  Strings sections;
  std::map<std::string, std::string> entries;
  for (const ChangeGroup& group : titan_changes(view, TitanRelease::Toml, true)) {
    for (const Change& change : group) {
      const bool is_wanted = matches_any(kAlwaysStated, change.name) ||
                             (spreads_experts && change.name.ends_with("tensor_parallel_degree"));
      if (change.is_usual && !is_wanted) continue;
      const size_t dot = change.name.rfind('.');
      entries[sections[intern(sections, change.name.substr(0, dot))]] += fmt::format(
          "{} = {}{}\n", change.name.substr(dot + 1), value_literal(change.value, Language::Toml), remark_on(change));
    }
  }
  return join(mapped(sections, [&](const std::string& name) { return fmt::format("[{}]\n{}", name, entries[name]); }),
              "\n") +
         "\n# Remove pipeline_parallel_layers_per_stage from your file, if it is there.\n";
}

std::string torchtitan_overrides(const PlanView& view) {
  Strings lines;
  for (const ChangeGroup& group : titan_changes(view, TitanRelease::Present, true)) {
    for (const Change& flag : as_titan_flags(group, TitanRelease::Present)) {
      if (flag.is_usual) continue;
      const bool is_list = flag.value.kind == SettingValue::Kind::List;
      std::string line =
          flag.spelling.empty() ? "--" + replace_all(flag.name, "_", "-") : flag.spelling + flag.value.text;
      if (flag.spelling.empty() && flag.value.kind != SettingValue::Kind::Switch) {
        for (const std::string& word : flag.value.as_words()) line += (is_list ? "\n        " : " ") + word;
      }
      lines.push_back(line + remark_on(flag));
    }
  }
  // A list takes every word up to the next flag with hyphens, so it cannot stand just before the subcommand.
  const auto lists = std::ranges::find_if(lines, [](const std::string& line) { return contains(line, '\n'); });
  std::rotate(lines.begin(), lists, lists + 1);
  return comment_lines(
             fmt::format("Launch {} with \"${{OVERRIDES[@]}}\" at the end of the command, after --module and --config.",
                         counted(view.plan.setup.devices(), "rank"))) +
         fmt::format("OVERRIDES=(\n    {}\n)\n", join(lines, "\n    "));
}

}  // namespace stagecut
