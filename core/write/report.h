#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/picture/drawing.h"
#include "core/picture/scene/scene.h"
#include "core/solve/solve.h"

namespace stagecut {

enum class ReportView : uint8_t { Whole, Graph, Stages, Timeline, Memory, Slices, Map };

/// "graph", "stages", "timeline", "memory", "slices" or "map". Throws an Error otherwise.
ReportView parse_report_view(std::string_view name);

struct ReportOptions {
  bool expand_all = false;
  Path destination;  ///< the file that will hold it, since the embedded plan names its model relative to that
  std::optional<Solution> baseline;
  ReportView only = ReportView::Whole;
  std::shared_ptr<const Scene> scene;  ///< the graph as the window has folded it, if it has
  bool embeds_plan = true;             ///< false for a drawing that will not become an SVG
  bool freshly_solved = false;  ///< the plan is known to follow from its options alone, so its command needs no check
};

/// The graph as a report folds it, unless it is given a scene.
std::shared_ptr<const Scene> report_scene(const Solution& solution, bool expand_all, const Progress& progress = {});

/// The whole report as one tall page, or the one view that `asked.only` names.
Drawing draw_report(const Solution& plan, const ReportOptions& asked, const Progress& progress = {});

/// Whether draw_report draws the graph, and so needs a scene. A plan with many pieces gets only the map, unless
/// `expand_all` is set.
bool report_has_graph(const Solution& solution, const ReportOptions& options);

/// The plan that an SVG report embeds.
std::string report_plan_text(const Solution& solution, const ReportOptions& options);

/// draw_report as SVG, with the plan embedded.
std::string report_svg(const Solution& solution, const ReportOptions& options, const Progress& progress = {});

/// A schedule without a model, in any unit of time.
std::string schedule_svg(const Schedule& schedule, const Timeline& timeline, std::string_view title = "Schedule");

}  // namespace stagecut
