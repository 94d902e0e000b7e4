#include "core/write/report.h"

#include "core/base/embedded.h"
#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/options/options.h"
#include "core/picture/draw_map.h"
#include "core/picture/draw_memory.h"
#include "core/picture/draw_run.h"
#include "core/picture/draw_timeline.h"
#include "core/picture/graph_layers.h"
#include "core/picture/scene/captions.h"
#include "core/picture/summary.h"
#include "core/schedule/causes.h"
#include "core/solve/save.h"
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

/// Strips the folders from the files that options name, so that a shared report does not show its author's paths.
Solution without_folders(Solution solution) {
  for (const Option& option : plan_options()) {
    if (option.kind != OptionKind::File) continue;
    std::string& name = option.attachment(solution.plan.request).name;
    if (const Path path(name); path.has_parent_path()) name = (path / "").parent_path().filename().string();
  }
  return solution;
}

const Solution* baseline_of(const ReportOptions& options) {
  return options.baseline ? &*options.baseline : nullptr;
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

/// All that a reader needs who reads no further.
void add_first_page(Page& page, const Solution& solution, const ReportOptions& options,
                    const std::shared_ptr<const Outline>& outline, std::span<const Fix> fixes,
                    const Progress& progress) {
  add_verdict(page, solution, baseline_of(options));
  page.heading("Map of the stages");
  page.add(draw_whole_map(solution, outline, baseline_of(options), page.palette(), page.width()));
  page.heading("What limits the plan");
  add_shards_gain(page, solution, progress);
  add_limits(page, solution);
  add_next_step(page, solution, fixes, progress);
}

void add_everything(Page& page, const Solution& solution, const ReportOptions& options,
                    const std::shared_ptr<const Outline>& outline, const Progress& progress) {
  const std::vector<Fix> fixes =
      has_errors(solution.analysis->problems) ? propose_fixes(solution, progress) : std::vector<Fix>();
  add_first_page(page, solution, options, outline, fixes, progress);
  page.heading("Settings");
  add_settings(page, solution, options, progress);
  page.heading("Stages");
  add_stages(page, solution, *outline, baseline_of(options));
  page.heading("Timeline");
  add_timeline(page, solution, options.baseline);
  page.heading("Memory of one device in each stage");
  add_memory(page, solution);
  page.heading("Transfers and shared parameters");
  add_transfers(page, solution);
  if (report_has_graph(solution, options)) {
    page.heading("Graph by stage");
    add_graph(page, solution, options, progress);
  }
  page.heading("Strategies and slices");
  if (solution.plan.setup.shards == 1) {
    page.note("Each stage has one shard, so there are no strategies to choose.");
  } else {
    add_strategies(page, solution, options.expand_all);
  }
  page.heading("Problems");
  add_problems(page, solution, fixes);
  if (options.baseline) {
    page.heading("Changes from the baseline");
    add_changes(page, solution, *options.baseline);
  }
  page.heading("Key");
  add_key(page, solution);
  page.skip(20);
  page.note(fmt::format("Made by Stagecut {}.{}", version(),
                        options.embeds_plan ? " Open this file in Stagecut to restore the plan." : ""));
}

}  // namespace

ReportView parse_report_view(std::string_view name) {
  const Strings names{"graph", "stages", "timeline", "memory", "slices", "map"};
  const int index = index_of(names, name);
  if (index < 0)
    fail("'{}' is not a view; choose {}{}", name, listed(names, length(names), "or"), did_you_mean(name, names));
  return static_cast<ReportView>(index + 1);  // the names follow the enum, after Whole
}

std::shared_ptr<const Scene> report_scene(const Solution& solution, bool expand_all, const Progress& progress) {
  const auto outline = std::make_shared<const Outline>(make_outline(*solution.graph));
  Arranger arranger;
  return std::make_shared<Scene>(make_scene(
      solution, outline, expand_all ? Folding::all(*outline, true) : Folding::initial(*outline), arranger, progress));
}

bool report_has_graph(const Solution& solution, const ReportOptions& options) {
  constexpr int kMostBands = 12;
  if (options.only != ReportView::Whole) return options.only == ReportView::Graph;
  return options.expand_all || solution.plan.setup.pieces() <= kMostBands;
}

Drawing draw_report(const Solution& plan, const ReportOptions& asked, const Progress& progress) {
  const Solution solution = without_folders(plan);
  ReportOptions options = asked;
  if (options.baseline) options.baseline = without_folders(*options.baseline);
  const auto outline =
      options.scene ? options.scene->outline : std::make_shared<const Outline>(make_outline(*solution.graph));
  Page page(kReportWidth, options.only == ReportView::Whole ? 40 : 12, kLightPalette);
  switch (options.only) {
    case ReportView::Graph: add_graph(page, solution, options, progress); break;
    case ReportView::Stages: add_stages(page, solution, *outline, baseline_of(options)); break;
    case ReportView::Map:
      page.add(draw_whole_map(solution, outline, baseline_of(options), page.palette(), page.width()));
      break;
    case ReportView::Timeline: add_timeline(page, solution, options.baseline); break;
    case ReportView::Memory: add_memory(page, solution); break;
    case ReportView::Slices: add_strategies(page, solution, options.expand_all); break;
    case ReportView::Whole: add_everything(page, solution, options, outline, progress);
  }
  return page.finish();
}

std::string report_plan_text(const Solution& solution, const ReportOptions& options) {
  return portable_plan_text(solution, options.destination, baseline_of(options));
}

std::string report_svg(const Solution& solution, const ReportOptions& options, const Progress& progress) {
  return to_svg(draw_report(solution, options, progress), solution.graph->name, kLightPalette.paper,
                report_plan_text(solution, options));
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
