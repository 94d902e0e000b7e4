#include "core/trainers/launcher.h"

#include <fmt/format.h>

#include <numeric>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/plan/hardware.h"

namespace stagecut {
namespace {

/// The names under which launchers and Slurm take their counts, the strongest first.
constexpr std::string_view kNodeCounts =
    "launcher.nnodes nnodes launcher.num_nodes env.nnodes trainer.num_nodes actor_num_nodes";
constexpr std::string_view kRanksOnANode =
    "launcher.nproc_per_node nproc_per_node launcher.num_gpus env.nproc_per_node env.ngpu trainer.devices "
    "actor_num_gpus_per_node";
constexpr std::array<std::string_view, 2> kSlurmNodes = {"launcher.nodes", "sbatch.nodes"};
constexpr std::array<std::string_view, 2> kSlurmTasks = {"launcher.ntasks", "sbatch.ntasks"};

/// The first of some names, which blanks separate, that the launch sets, or "". Their order makes a flag win over a
/// variable, and srun over #SBATCH.
std::string_view first_given(const SettingsReader& in, std::string_view names) {
  const std::vector<std::string_view> all = split(names, ' ');
  const auto given = std::ranges::find_if(all, [&](std::string_view name) { return in.peek(name) != nullptr; });
  return given == all.end() ? "" : *given;
}

/// The count at the end of "gpu:h100:8", or of an elastic job's "2:8".
std::optional<int> count_in(SettingsReader& in, std::string_view name) {
  const auto text = name.empty() ? std::nullopt : in.text(name);
  const auto count = text ? parse_integer(text->substr(text->rfind(':') + 1)) : std::nullopt;
  if (count && (*count < 1 || *count > limits::kDevices))
    in.reject(name, fmt::format("must be from 1 to {}", limits::kDevices));
  return count ? std::optional(static_cast<int>(*count)) : std::nullopt;
}

std::optional<int> product_of(std::optional<int> nodes, std::optional<int> per_node) {
  if (!nodes || !per_node) return std::nullopt;
  if (int64_t{*nodes} * *per_node > limits::kDevices)
    fail("{} nodes of {} are over the limit of {} devices", *nodes, *per_node, limits::kDevices);
  return *nodes * *per_node;
}

}  // namespace

std::optional<int> launcher_devices(SettingsReader& in) {
  const auto count = [&](std::string_view names) { return count_in(in, first_given(in, names)); };
  const auto devices_on_a_node = [&] { return count("launcher.gpus_per_node sbatch.gpus_per_node sbatch.gres"); };
  if (!first_given(in, kRanksOnANode).empty()) {
    std::optional<int> per_node = count(kRanksOnANode);
    if (!per_node) per_node = devices_on_a_node();  // "gpu" or "auto"
    return product_of(first_given(in, kNodeCounts).empty() ? 1 : count(kNodeCounts), per_node);
  }
  if (const auto ranks = count("launcher.np")) return ranks;
  // Slurm's tasks are the ranks, unless there is one to a node: that task then starts a rank for each device itself.
  const std::optional<int> nodes = count("launcher.nodes sbatch.nodes");
  if (const auto tasks = count("launcher.ntasks sbatch.ntasks"); tasks && tasks != nodes) return tasks;
  const std::optional<int> tasks_on_a_node = count("launcher.ntasks_per_node sbatch.ntasks_per_node");
  return product_of(nodes, tasks_on_a_node > 1 ? tasks_on_a_node : devices_on_a_node());
}

std::optional<std::string> slurm_hardware(SettingsReader& in) {
  for (const std::string_view name : {"sbatch.gres", "sbatch.gpus_per_node", "sbatch.gpus", "sbatch.constraint"}) {
    const Setting* setting = in.peek(name);
    const std::string asked = setting != nullptr ? replace_all(lower(setting->value.text), "_", "-") : "";
    Strings named = hardware_preset_names();
    std::erase_if(named, [&](const std::string& preset) { return asked.find(preset) == std::string::npos; });
    if (named.empty()) continue;
    in.value(name);
    return std::ranges::max(named, {}, &std::string::size);  // gb200, and not b200
  }
  return std::nullopt;
}

ChangeGroup device_changes(const Settings& settings, int devices) {
  const SettingsReader in(settings);
  const std::string rank_counts = fmt::format("{} launcher.ntasks_per_node sbatch.ntasks_per_node", kRanksOnANode);
  const Setting* ranks = in.peek(first_given(in, rank_counts));
  const int64_t stated = ranks != nullptr ? parse_integer(ranks->value.text).value_or(0) : 0;
  if (stated < 1) return {};
  const int64_t per_node = devices % stated == 0 ? stated : std::gcd<int64_t>(devices, stated);
  const int64_t nodes = devices / per_node;

  ChangeGroup changes;
  // Finishes the group with the ranks on a node, and lengthens CUDA_VISIBLE_DEVICES if it would hide a device from
  // them.
  const auto with_ranks = [&](int64_t count) {
    changes.push_back(size_change(ranks->name, count));
    const Setting* visible = in.peek("env.cuda_visible_devices");
    if (visible != nullptr && visible->unknowns.empty() && length(split(visible->value.text, ',')) < count)
      changes.push_back(
          word_change(visible->name, fmt::format("{}", fmt::join(indices(static_cast<int>(count)), ","))));
    return changes;
  };
  std::vector<std::string_view> counts(kSlurmNodes.rbegin(), kSlurmNodes.rend());
  counts.push_back(first_given(in, kNodeCounts));
  for (const std::string_view name : counts) {
    if (const Setting* setting = in.peek(name)) changes.push_back(size_change(setting->name, nodes));
  }
  // A script for one node cannot reach a second without being told where that is.
  constexpr int kUsualNodeSize = 8;
  if (changes.empty()) return devices <= kUsualNodeSize ? with_ranks(devices) : ChangeGroup();
  for (const std::string_view name : kSlurmTasks) {
    const Setting* tasks = in.peek(name);
    if (tasks != nullptr)
      changes.push_back(size_change(tasks->name, ranks->name.ends_with("ntasks_per_node") ? devices : nodes));
  }
  return with_ranks(per_node);
}

}  // namespace stagecut
