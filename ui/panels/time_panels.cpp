#include "ui/panels/time_panels.h"

#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/measured/run.h"
#include "core/picture/draw_memory.h"
#include "core/picture/draw_passes.h"
#include "ui/panels/stages_panel.h"
#include "ui/widgets/controls.h"

namespace stagecut::ui {
namespace {

TimeView::Source document_source(const Document& document, bool of_baseline) {
  const auto shown = [&document, of_baseline]() -> const Solution& {
    return of_baseline && document.baseline() ? *document.baseline() : document.shown();
  };
  const TimeView::Source plain = timeline_source([shown]() -> const Timeline& { return shown().analysis->timeline; },
                                                 [&document] { return axis_length(document); });
  return {plain.length,
          [&document, of_baseline, shown, plain](const TimeAxis& axis, const Palette& palette,
                                                 std::optional<Point> pointer) {
            if (!document.is_open()) return Drawing();
            Drawing drawing = plain.draw(axis, palette, pointer);
            draw_open_passes(drawing, shown(), axis, palette);
            if (of_baseline) drawing.text({6, axis.size.height - 12}, "Baseline", {palette.ink, {11, true}});
            return drawing;
          },
          [shown, plain](const TimeAxis& axis, Point point) {
            const std::string inside = open_pass_tip(shown(), axis, point);
            return inside.empty() ? plain.tip(axis, point) : inside + '\n' + plain.tip(axis, point);
          }};
}

/// Null unless the plan has a run with passes.
const Timeline* measured_timeline(const Document& document) {
  const MeasuredRun* run = document.is_open() ? document.solution().run() : nullptr;
  return run != nullptr && !run->timeline.stages.empty() ? &run->timeline : nullptr;
}

TimeView::Source measured_source(const Document& document) {
  const TimeView::Source plain =
      timeline_source([&document]() -> const Timeline& { return *measured_timeline(document); },
                      [&document] { return axis_length(document); });
  return {plain.length,
          [&document, plain](const TimeAxis& axis, const Palette& palette, std::optional<Point> pointer) {
            if (measured_timeline(document) == nullptr) return Drawing();
            Drawing drawing = plain.draw(axis, palette, pointer);
            drawing.text({6, axis.size.height - 12}, "Measured", {palette.ink, {11, true}});
            return drawing;
          },
          [&document, plain](const TimeAxis& axis, Point point) {
            return measured_timeline(document) == nullptr ? "" : plain.tip(axis, point);
          }};
}

std::string memory_tip(const Analysis& analysis, double time_s) {
  std::string tip = "At " + format_seconds(time_s);
  for (const StageId stage : analysis.stages.ids() | std::views::take(16)) {
    tip += fmt::format("\nStage {}: {}", stage, format_bytes(memory_at(memory_curve(analysis, stage), time_s)));
  }
  return tip;
}

}  // namespace

double axis_length(const Document& document) {
  if (!document.is_open()) return 1;
  const double baseline = document.baseline() ? document.baseline()->analysis->timeline.length : 0;
  const Timeline* measured = measured_timeline(document);
  return std::max({document.shown().analysis->timeline.length, document.solution().analysis->timeline.length, baseline,
                   measured != nullptr ? measured->length : 0});
}

TimelinePanel::TimelinePanel(Document& document, TimeRange& range)
    : Panel(document, {&Document::figures_changed}),
      own_(new TimeView(tr("Timeline"), range, document_source(document, false))),
      measured_(new TimeView(tr("Measured timeline"), range, measured_source(document))),
      baseline_(new TimeView(tr("Baseline timeline"), range, document_source(document, true))) {
  fill_column(this, {own_, measured_, baseline_});
  measured_->hide();
  baseline_->hide();
}

void TimelinePanel::refresh() {
  baseline_->setVisible(document().baseline().has_value());
  measured_->setVisible(measured_timeline(document()) != nullptr);
  own_->refresh();
  measured_->refresh();
  baseline_->refresh();
}

MemoryPanel::MemoryPanel(Document& document, TimeRange& range)
    : Panel(document, {&Document::figures_changed, &Document::selection_changed}) {
  curves_ = new TimeView(
      tr("Memory"), range,
      {[&document] { return axis_length(document); },
       [&document](const TimeAxis& axis, const Palette& palette, std::optional<Point>) {
         if (!document.is_open()) return Drawing();
         return draw_memory_curves(*document.shown().analysis, document.shown().plan.setup, axis, palette,
                                   selected_stage(document));
       },
       [&document](const TimeAxis& axis, Point point) {
         return axis.plot().contains(point) ? memory_tip(*document.shown().analysis, axis.time_at(point.x)) : "";
       }});
  fill_column(this, {curves_});
}

}  // namespace stagecut::ui
