#include "core/write/report.h"

#include "core/base/embedded.h"
#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/picture/draw_memory.h"
#include "core/picture/draw_run.h"
#include "core/picture/draw_stages.h"
#include "core/picture/draw_timeline.h"
#include "core/picture/graph_layers.h"
#include "core/picture/scene/captions.h"
#include "core/picture/summary.h"
#include "core/solve/open.h"
#include "core/write/report/sections.h"
#include "core/write/svg.h"

namespace stagecut {
namespace {

constexpr double kReportWidth = 900;

/// A sample of each kind of line that needs explaining.
Drawing draw_route_key(const Scene& scene, const Palette& palette) {
  Drawing key;
  double x = 0;
  for (const auto& [kind, meaning] : {std::pair{RouteKind::Skip, "sent past a stage"},
                                      {RouteKind::Weight, "a weight that stages share"},
                                      {RouteKind::Backward, "a backward edge, which is an error"}}) {
    if (std::ranges::find(scene.routes, kind, &Route::kind) == scene.routes.end()) continue;
    key.line({{x, 8}, {x + 30, 8}}, pen_of(kind, palette));
    x += 56 + key.text({x + 36, 8}, meaning, {palette.muted, {11}});
    key.size = {x, 14};
  }
  return key;
}

void add_graph(Page& page, const Solution& solution, const ReportOptions& options, const Progress& progress) {
  const auto scene = options.scene ? options.scene : report_scene(solution, options.expand_all, progress);
  Emphasis emphasis = emphasis_of(*scene, solution);
  if (options.baseline) emphasis.moved = boxes_showing(*scene, moved_nodes(solution, *options.baseline));
  page.add(draw_whole_graph(*scene, solution, emphasis, page.palette(), page.width()));
  page.add(draw_route_key(*scene, page.palette()));
  if (scene->makeshift) page.note(kMakeshiftNote);
}

void add_stages(Page& page, const Solution& solution, const ReportOptions& options) {
  const Setup& setup = solution.plan.setup;
  page.add(draw_stage_bars(solution, page.width(), page.palette(),
                           {.before = options.baseline ? &*options.baseline : nullptr}));
  std::vector<Strings> rows{
      {"Stage", "Ranks", "Holds", "Load", "Weights", "Gradients", "Optimizer", "Activations", "Buffers", "Peak"}};
  for (const StageId stage : setup.stage_ids()) {
    const StageFigures& figures = solution.analysis->stages[stage];
    const Memory& memory = figures.memory;
    rows.push_back(
        {std::to_string(stage.index), ranks_text(setup, stage),
         join(mapped(figures.pieces,
                     [&](PieceId piece) { return piece_contents(solution, make_outline(*solution.graph), piece); }),
              "; "),
         format_seconds(figures.load_s), format_bytes(memory.weights), format_bytes(memory.gradients),
         format_bytes(memory.optimizer), format_bytes(memory.activations),
         format_bytes(memory.buffers + memory.temporary), format_bytes(memory.peak())});
  }
  page.table(rows, "lllrrrrrrr", 128);
}

void add_timeline(Page& page, const Solution& solution, const std::optional<Solution>& baseline) {
  std::vector<std::pair<std::string, const Timeline*>> timelines{{"", &solution.analysis->timeline}};
  if (const MeasuredRun* run = solution.run(); run != nullptr && !run->timeline.stages.empty())
    timelines.emplace_back("The measured run, on the same axis. " + run_heading(*run), &run->timeline);
  if (baseline) timelines.emplace_back("The baseline, on the same axis:", &baseline->analysis->timeline);
  const double length = std::ranges::max(mapped(timelines, [](const auto& each) { return each.second->length; }));
  for (const auto& [caption, timeline] : timelines) {
    if (!caption.empty()) page.note(caption);
    const TimeAxis axis{{page.width(), timeline_height(timeline->stages.size())}, 0, length};
    page.add(draw_timeline_with_tips(*timeline, axis, page.palette()));
  }
}

void add_memory(Page& page, const Solution& solution) {
  page.add(draw_memory_curves(*solution.analysis, solution.plan.setup,
                              {{page.width(), 260}, 0, solution.analysis->timeline.length}, page.palette()));
}

void add_everything(Page& page, const Solution& solution, const ReportOptions& options, const Progress& progress) {
  add_verdict(page, solution);
  page.heading("Settings");
  add_settings(page, solution, options, progress);
  page.heading("Graph by stage");
  add_graph(page, solution, options, progress);
  page.heading("Stages");
  add_stages(page, solution, options);
  page.heading("Timeline");
  add_timeline(page, solution, options.baseline);
  page.heading("Memory of one device in each stage");
  add_memory(page, solution);
  page.heading("Transfers and shared parameters");
  solution.analysis->transfers.empty() ? page.note("Nothing is sent between stages.")
                                       : page.table(transfer_table(solution), kTransferAlignment);
  page.heading("Strategies and slices");
  solution.plan.setup.shards == 1 ? page.note("Each stage has one shard, so there are no strategies to choose.")
                                  : add_strategies(page, solution, options.expand_all);
  page.heading("Problems");
  add_problems(page, solution, progress);
  if (options.baseline) {
    page.heading("Changes from the baseline");
    add_changes(page, solution, *options.baseline);
  }
  page.skip(20);
  page.note(fmt::format("Made by Stagecut {}.{}", version(),
                        options.embeds_plan ? " Open this file in Stagecut to restore the plan." : ""));
}

}  // namespace

ReportView parse_report_view(std::string_view name) {
  const Strings names{"graph", "stages", "timeline", "memory", "slices"};
  const int index = index_of(names, name);
  if (index < 0) fail("'{}' is not a view; choose {}{}", name, listed(names, 5, "or"), did_you_mean(name, names));
  return static_cast<ReportView>(index + 1);
}

std::shared_ptr<const Scene> report_scene(const Solution& solution, bool expand_all, const Progress& progress) {
  const auto outline = std::make_shared<const Outline>(make_outline(*solution.graph));
  Arranger arranger;
  return std::make_shared<Scene>(make_scene(
      solution, outline, expand_all ? Folding::all(*outline, true) : Folding::initial(*outline), arranger, progress));
}

Drawing draw_report(const Solution& solution, const ReportOptions& options, const Progress& progress) {
  Page page(kReportWidth, options.only == ReportView::Whole ? 40 : 12, kLightPalette);
  switch (options.only) {
    case ReportView::Graph: add_graph(page, solution, options, progress); break;
    case ReportView::Stages: add_stages(page, solution, options); break;
    case ReportView::Timeline: add_timeline(page, solution, options.baseline); break;
    case ReportView::Memory: add_memory(page, solution); break;
    case ReportView::Slices: add_strategies(page, solution, options.expand_all); break;
    case ReportView::Whole: add_everything(page, solution, options, progress);
  }
  return page.finish();
}

std::string report_svg(const Solution& solution, const ReportOptions& options, const Progress& progress) {
  return to_svg(draw_report(solution, options, progress), solution.graph->name, kLightPalette.paper,
                plan_text(solution, options.destination));
}

std::string schedule_svg(const Schedule& schedule, const Timeline& timeline, std::string_view title) {
  Page page(1100, 20, kLightPalette);
  const TimeAxis axis{{page.width(), timeline_height(schedule.stages())}, 0, timeline.length, false};
  page.paragraph(title, {kLightPalette.ink, {18, true}});
  page.note(fmt::format("{}, {}, {}; the step takes {}", counted(schedule.stages(), "stage"),
                        counted(schedule.pieces(), "piece"), counted(schedule.micro_batches, "micro-batch"),
                        axis.text(timeline.length)));
  page.add(draw_timeline_with_tips(timeline, axis, kLightPalette));
  if (!timeline.wait_cycle.empty()) page.paragraph(describe_deadlock(schedule, timeline), {kLightPalette.danger, {13}});
  return to_svg(page.finish(), title, kLightPalette.paper);
}

}  // namespace stagecut
