#include "core/write/export.h"

#include "core/base/embedded.h"
#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/launch/literals.h"
#include "core/options/options.h"
#include "core/schedule/schedule_csv.h"
#include "core/solve/calibrate.h"
#include "core/solve/explain.h"
#include "core/solve/launch/opened_launch.h"
#include "core/solve/settle.h"
#include "core/trainers/rules.h"
#include "core/trainers/table.h"
#include "core/write/edited_launch.h"
#include "core/write/formats/formats.h"
#include "core/write/nearest.h"

namespace stagecut {
namespace {

ExportFormat trainer_format(TrainerDef trainer, const ExportDef& def) {
  if (def.narrow != nullptr) def.narrow(trainer);
  const auto write = [writer = def.write](const Solution& solution) { return writer(view_of(solution)); };
  return {def.name, def.title, def.suffix, write, std::move(trainer)};
}

std::vector<ExportFormat> make_export_formats() {
  std::vector<ExportFormat> formats;
  for (const TrainerDef& trainer : trainers()) {
    for (const ExportDef& def : trainer.exports) formats.push_back(trainer_format(trainer, def));
  }
  const auto schedule = [](const Solution& solution) { return schedule_csv(*solution.plan.setup.schedule); };
  const auto trace = [](const Solution& solution) { return trace_text(solution); };
  formats.push_back({"launch", "Your launch, with this plan"});
  formats.push_back({"schedule-csv", "PyTorch schedule CSV", ".csv", schedule});
  formats.push_back({"trace", "Perfetto trace", ".trace.json", trace});
  formats.push_back({"dot", "Graphviz DOT", ".dot", dot_text});
  formats.push_back({"graph", "Graph file", ".graph.json", graph_file_text});
  const auto hardware = [](const Solution& solution) { return hardware_file_text(calibrated_hardware(solution)); };
  formats.push_back({"hardware", "Hardware file, as calibrated", ".hardware.json", hardware});
  return formats;
}

/// The solution as the trainer would really run it. The same cut and strategies are analysed again if the trainer's
/// ZeRO stage is lower than the plan counts on, or if it may group an interleaved schedule's micro-batches differently.
Solution as_run_by(const TrainerDef& trainer, const Solution& solution, const Progress& progress) {
  const Setup& setup = solution.plan.setup;
  Request request = solution.plan.request;
  request.trainer = trainer.name;
  request.search.kind = setup.search;
  const bool has_other_rounds = trainer.usual_round_size != nullptr &&
                                setup.schedule_kind == ScheduleKind::Interleaved && setup.chunks > 1 &&
                                !setup.round_size && setup.micro_batches % setup.stages != 0;
  if (!has_other_rounds && habits_of(*solution.graph, request, setup).zero >= setup.habits.zero) return solution;
  Frame frame = make_frame(*solution.model, request, solution.frame.get());
  return settle(solution.model, request, std::move(frame), {solution.plan.cut, solution.plan.strategies}, progress);
}

/// The comment at the top of an export. The model's name is kept out of the first two lines, where Python would take
/// "coding: x" for the file's encoding.
std::string export_header(const TrainerDef& trainer, const Solution& solution, const Export& exported) {
  const Setup& setup = solution.plan.setup;
  const Analysis& analysis = *solution.analysis;
  std::string text = fmt::format("# {} settings from Stagecut {}.\n#\n", trainer.title, version());
  text += comment_lines(fmt::format(
      "{}: {}{} x {} x {}; {} under {}.", solution.graph->name, counted(setup.stages, "stage"),
      setup.chunks > 1 ? fmt::format(" of {} chunks", setup.chunks) : "", counted(setup.replicas, "replica"),
      counted(setup.shards, "shard"), counted(setup.micro_batches, "micro-batch"),
      setup.schedule_kind ? name_of(*setup.schedule_kind) : "your own schedule"));
  std::string_view remark = analysis.tight ? ", which is tight" : "";
  if (!analysis.fits) remark = ", so it DOES NOT FIT";
  text += comment_lines(fmt::format("Step {} ({}); peak memory {} of {}{}.", format_seconds(analysis.step_s),
                                    figures_origin_text(solution), format_bytes(analysis.peak_bytes),
                                    format_bytes(analysis.usable_bytes), remark));
  if (!exported.obstacles.empty()) {
    text += "#\n# THIS IS NOT THE PLAN THAT YOU ASKED FOR.\n";
    for (const Problem& obstacle : exported.obstacles) text += comment_lines(obstacle.message);
    text += comment_lines(exported.difference);
  }
  for (const Problem& warning : exported.warnings)
    text += "#\n" + comment_lines(capitalised(std::string(name_of(warning.severity))) + ": " + warning.message);
  return text + '\n';
}

/// Fills in all of `exported` but its text, and gives the plan to write, if there is one.
std::optional<Solution> plan_to_write(const TrainerDef& trainer, const Solution& solution, Export& exported,
                                      const Progress& progress) {
  exported.obstacles = obstacles_for(trainer, view_of(solution));
  if (!exported.obstacles.empty()) {
    std::optional<NearestPlan> nearest = nearest_plan(trainer, solution, progress);
    if (!nearest) {
      exported.difference = fmt::format("No plan with these stages was found that {} can express.", trainer.title);
      return std::nullopt;
    }
    exported.nearest = std::move(nearest->solution);
    exported.difference = std::move(nearest->difference);
  }
  Solution written = as_run_by(trainer, exported.nearest ? *exported.nearest : solution, progress);
  exported.warnings = known_breakage(trainer, view_of(written));
  if (solution.analysis->fits && !exported.nearest) {
    const auto runs_out = [](const Problem& problem) { return problem.code == Code::OutOfMemory; };
    std::ranges::copy_if(written.analysis->problems, std::back_inserter(exported.warnings), runs_out);
  }
  return written;
}

Export export_launch(const Solution& solution, const Progress& progress) {
  const auto& launch = solution.model->launch;
  if (!launch) fail("no launch was opened; give one as MODEL or with --launch");
  TrainerDef trainer = *launch->found.trainer;
  if (launch->found.form->narrow != nullptr) launch->found.form->narrow(trainer);
  Export exported;
  const std::optional<Solution> written = plan_to_write(trainer, solution, exported, progress);
  if (!written) return exported;
  EditedLaunch edited = edited_launch(*written, progress);
  exported.text = std::move(edited.text);
  for (const Problem& problem : edited.problems) {
    if (problem.severity == Severity::Error) {
      exported.obstacles.push_back(problem);
    } else {
      exported.warnings.push_back(problem);
    }
  }
  return exported;
}

}  // namespace

std::span<const ExportFormat> export_formats() {
  static const std::vector<ExportFormat> kFormats = make_export_formats();
  return kFormats;
}

const ExportFormat& find_export_format(std::string_view name) {
  const Strings names = mapped(export_formats(), [](const ExportFormat& format) { return std::string(format.name); });
  if (const int index = index_of(names, lower(name)); index >= 0) return export_formats()[index];
  fail("'{}' is not one of {}{}", printable(name), listed(names, length(names), "or"), did_you_mean(name, names));
}

Export export_plan(const Solution& solution, const ExportFormat& format, const Progress& progress) {
  if (format.is_the_launch()) return export_launch(solution, progress);
  if (!format.trainer) return {.text = format.write(solution)};
  const TrainerDef& trainer = *format.trainer;
  Export exported;
  const std::optional<Solution> written = plan_to_write(trainer, solution, exported, progress);
  if (!written) return exported;
  append(exported.warnings,
         left_to_the_script(trainer, {*written->graph, written->plan, *written->costs, *written->analysis}));
  exported.text = export_header(trainer, *written, exported) + format.write(*written);
  return exported;
}

}  // namespace stagecut
