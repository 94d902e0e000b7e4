#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/options/options.h"
#include "core/picture/summary.h"
#include "core/solve/explain.h"
#include "core/trainers/features.h"
#include "core/write/report/sections.h"
#include "core/write/shell_word.h"

namespace stagecut {
namespace {

/// Whether solving the request afresh gives this plan. It may not if the cut was edited, or if an earlier cut or
/// earlier strategies were kept.
bool follows_from_options(const Solution& solution, const Progress& progress) {
  const Plan& plan = solution.plan;
  if (plan.cut.origin == CutOrigin::Edited || !plan.cut.locked.empty()) return false;
  try {
    const Plan fresh = solve(solution.model, plan.request, progress.silent()).plan;
    return fresh.cut.pieces == plan.cut.pieces && fresh.cut.recompute_layers == plan.cut.recompute_layers &&
           fresh.strategies->of == plan.strategies->of;
  } catch (const Error&) {
    return false;
  }
}

bool names_files(Request request) {
  return std::ranges::any_of(plan_options(), [&](const Option& option) {
    return option.kind == OptionKind::File && !option.attachment(request).text.empty();
  });
}

/// A file's name without its author's folders, in a form that cannot be taken for an option.
std::string bare_name(const Path& file) {
  const std::string name = file.filename().string();
  return name.starts_with('-') ? "./" + name : name;
}

/// Lines for a shell, each within `width` where its words allow. An option stays with its value.
Strings shell_lines(const Strings& words, double width) {
  Strings parts;
  for (const std::string& word : words) {
    const bool is_value = !parts.empty() && parts.back().starts_with("--") && !word.starts_with("--");
    if (is_value) {
      parts.back() += " " + as_shell_word(word);
    } else {
      parts.push_back(as_shell_word(word));
    }
  }
  Strings lines{parts.front()};
  for (const std::string& part : std::span(parts).subspan(1)) {
    const bool fits = text_width(fmt::format("{} {} \\", lines.back(), part), Page::kItemFont) <= width;
    if (fits) {
      lines.back() += " " + part;
    } else {
      lines.back() += " \\";
      lines.push_back(part);
    }
  }
  return lines;
}

/// A command that gives this plan when run in the model's folder. If options alone cannot, the command opens the report
/// itself, and there is none if the report does not embed the plan.
Strings reproducing_command(const Solution& solution, const ReportOptions& options, const Progress& progress) {
  const Path report = options.destination.empty() ? "report.svg" : options.destination;
  Strings words{"stagecut-cli", "cut"};
  if (solution.model_path.empty() || names_files(solution.plan.request) ||
      !(options.freshly_solved || follows_from_options(solution, progress))) {
    words.push_back(bare_name(report));
    return options.embeds_plan ? words : Strings();
  }
  words.push_back(bare_name(solution.model_path));
  append(words, to_arguments(solution.plan.request));
  return words;
}

std::string training_text(const Solution& solution) {
  const Request& request = solution.plan.request;
  Strings parts;
  if (const Strings precision = find_option("precision").get(request); !precision.empty())
    parts.push_back(precision.front());
  if (!solution.plan.setup.training) {
    parts.emplace_back("inference only");
    return join(parts, ", ");
  }
  parts.emplace_back(request.optimizer == Optimizer::Adam ? "Adam" : "SGD");
  if (request.zero > 0) parts.push_back(fmt::format("ZeRO stage {}", request.zero));
  int recomputed = 0;
  for (const PieceFigures& piece : solution.analysis->pieces) recomputed += piece.recomputed_layers;
  if (recomputed > 0) parts.push_back(counted(recomputed, "layer") + " recomputed");
  if (request.recomputes_modules())
    parts.push_back((request.recompute_modules.empty() ? "attention" : listed(request.recompute_modules, 8)) +
                    " recomputed");
  if (recomputed == 0 && !request.recomputes_modules()) parts.emplace_back("no recomputation");
  if (request.graph.lora_rank > 0) parts.push_back(fmt::format("LoRA of rank {}", request.graph.lora_rank));
  if (!request.graph.frozen.empty()) parts.push_back(listed(request.graph.frozen) + " frozen");
  for (const FeatureDef& def : feature_defs()) {
    const bool is_told =
        def.feature == Feature::Fp8 || def.feature == Feature::RecomputeModules || def.feature == Feature::ExpertShards;
    if (!is_told && def.is_used(solution.plan)) parts.emplace_back(def.title);
  }
  if (request.trainer != kNoTrainer) parts.push_back(fmt::format("for {}", request.trainer));
  return join(parts, ", ");
}

std::string sharding_text(const Solution& solution) {
  const Setup& setup = solution.plan.setup;
  const SearchOptions& search = solution.plan.request.search;
  Strings parts{setup.shards == 1
                    ? std::string("one shard on each stage")
                    : fmt::format("over {} devices, by the search '{}'", setup.shards, name_of(setup.search))};
  if (!search.pins.empty()) parts.push_back(counted(length(search.pins), "pin"));
  if (setup.sequence_parallel) parts.emplace_back("sequence parallel");
  if (search.context_parallel > 1) parts.push_back(fmt::format("context over {} ranks", search.context_parallel));
  if (search.expert_parallel > 1) parts.push_back(fmt::format("experts over {} ranks", search.expert_parallel));
  return join(parts, ", ");
}

std::string usable_memory_text(const Cluster& cluster) {
  const StageDevice& first = cluster.stages.front();
  if (cluster.is_uniform())
    return fmt::format("{} of each one's {} is usable", format_bytes(first.usable_bytes),
                       format_bytes(first.memory_bytes));
  return "usable by stage: " +
         join(mapped(cluster.stages, [](const StageDevice& each) { return format_bytes(each.usable_bytes); }), ", ");
}

}  // namespace

void add_settings(Page& page, const Solution& solution, const ReportOptions& options, const Progress& progress) {
  const Graph& graph = *solution.graph;
  const Setup& setup = solution.plan.setup;
  const auto item = [&](const std::string& label, std::string_view text) {
    page.item(label, page.palette().muted, text);
  };
  const Strings dims =
      mapped(graph.dims, [](const auto& dim) { return fmt::format("{} = {}", dim.first, dim.second); });
  item("Model", model_text(graph) + (dims.empty() ? "" : "; " + join(dims, ", ")));
  const std::string hardware = hardware_name(solution);
  const std::string devices = hardware.empty() ? counted(setup.devices(), "device")
                                               : fmt::format("{} × {}, {} to a node", setup.devices(), hardware,
                                                             setup.cluster.first().devices_per_node);
  item("Hardware", devices + "; " + usable_memory_text(setup.cluster));
  item("Batch", fmt::format("{:.0f} a step: {} of {}{}", batch_of(solution),
                            counted(setup.micro_batches, "micro-batch"), graph.micro_batch_size,
                            setup.replicas > 1 ? fmt::format(" on each of {} replicas", setup.replicas) : ""));
  item("Training", training_text(solution));
  item("Sharding", sharding_text(solution));
  item("Cut", cut_origin_text(solution));
  item("Times", figures_origin_text(solution));
  const Strings command = reproducing_command(solution, options, progress);
  if (command.empty())
    return item("Command", "Options alone do not give this plan. Its plan file does, and so does the report as SVG.");
  std::string label = "Command";
  for (const std::string& line : shell_lines(command, page.item_width())) item(std::exchange(label, {}), line);
}

}  // namespace stagecut
