#include "ui/panels/time_panels.h"

#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/measured/run.h"
#include "core/options/options.h"
#include "core/picture/draw_memory.h"
#include "core/solve/own_order.h"
#include "ui/panels/stages_panel.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"

namespace stagecut::ui {
namespace {

/// Null unless the plan has a run with passes.
const Timeline* measured_timeline(const Document& document) {
  const MeasuredRun* run = document.is_open() ? document.solution().run() : nullptr;
  return run != nullptr && !run->timeline.stages.empty() ? &run->timeline : nullptr;
}

TimelineView::Subject measured_subject(const Document& document, const TimeRange& range) {
  return {.timeline = [&document] { return measured_timeline(document); },
          .length = [&document] { return axis_length(document); },
          .slide = [&document, &range] { return slide_of(document, range.look()); },
          .caption = "Measured"};
}

TimelineView::Subject plan_subject(const Document& document, const TimeRange& range, bool of_baseline) {
  TimelineView::Subject subject = measured_subject(document, range);
  subject.solution = [&document, of_baseline]() -> const Solution* {
    if (of_baseline) return document.baseline() ? &*document.baseline() : nullptr;
    return document.is_open() ? &document.shown() : nullptr;
  };
  subject.timeline = [solution = subject.solution] {
    return solution() != nullptr ? &solution()->analysis->timeline : nullptr;
  };
  subject.caption = of_baseline ? "Baseline" : "";
  return subject;
}

/// An edited order is shown at once, and stays on show until it has been solved.
OrderTool::Target plan_order(Document& document) {
  const auto preview = [&document](const std::optional<Schedule>& order) {
    document.preview(order ? std::optional(with_order(document.solution(), *order)) : std::nullopt);
  };
  const auto schedule = [&document] {
    return document.is_open() && document.allows("order") ? document.shown().plan.setup.schedule.get() : nullptr;
  };
  return {.schedule = schedule,
          .workload = [&document]() -> const Workload& { return document.shown().analysis->workload; },
          .preview = preview,
          .commit =
              [&document, preview](const QString& title, const Schedule& order) {
                preview(order);
                document.revise(title, [&order](Request& request) { state_order(request, order); });
              }};
}

/// Of many stages, it lists the fullest at that moment.
std::string memory_tip(const Analysis& analysis, double time_s) {
  constexpr int kMostListed = 16;
  auto levels = mapped(analysis.stages.ids(), [&](StageId stage) {
    return std::pair(memory_at(memory_curve(analysis, stage), time_s), stage);
  });
  if (length(levels) > kMostListed) std::ranges::sort(levels, std::greater());
  std::string tip = "At " + format_seconds(time_s);
  for (const auto& [bytes, stage] : levels | std::views::take(kMostListed))
    tip += fmt::format("\nStage {}: {}", stage, format_bytes(bytes));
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

Slide slide_of(const Document& document, const TimelineLook& look) {
  Slide slide{.title = document.graph().name, .lanes = {lane_of(document.solution(), "This plan")}, .look = look};
  if (const Timeline* measured = measured_timeline(document))
    slide.lanes.push_back(
        {.name = "Measured", .figures = "step " + format_seconds(measured->length), .timeline = *measured});
  if (document.baseline()) slide.lanes.push_back(lane_of(*document.baseline(), "Baseline"));
  return slide;
}

TimelinePanel::TimelinePanel(Document& document, TimeRange& range)
    : Panel(document, {&Document::figures_changed}),
      range_(range),
      machine_(new DrawingView(tr("Machine"), DrawingView::Height::OfDrawing,
                               [&document, &range](Size size, const Palette& palette) {
                                 if (!document.is_open()) return Drawing();
                                 const Devices devices = devices_of(document.shown());
                                 return draw_devices(devices, document.shown().analysis->timeline,
                                                     {size.width, devices_height(devices)}, palette,
                                                     range.moment_of(axis_length(document)));
                               })),
      own_(new TimelineView(tr("Timeline"), range, plan_subject(document, range, false), plan_order(document))),
      measured_(new TimelineView(tr("Measured timeline"), range, measured_subject(document, range))),
      baseline_(new TimelineView(tr("Baseline timeline"), range, plan_subject(document, range, true))),
      message_(make_rich_label("Timeline message")) {
  fill_column(this, {machine_, own_, measured_, baseline_, message_});
  for (QWidget* part : std::initializer_list<QWidget*>{machine_, measured_, baseline_, message_}) part->hide();
  message_->setContentsMargins(8, 0, 8, 2);
  message_->setTextInteractionFlags(Qt::NoTextInteraction);
  own_->add_menu_button([this](QMenu& menu) {
    menu.addAction(tr("Compare with the searched order"), this, &TimelinePanel::compare_with_searched_order);
  });
  for (TimelineView* view : {own_, measured_, baseline_}) connect(view, &TimelineView::said, this, &TimelinePanel::say);
  connect(&range, &TimeRange::changed, this, [this] { machine_->setVisible(range_.look().machine); });
  connect(&range, &TimeRange::moment_changed, machine_, &DrawingView::refresh);
  connect(&search_, &Job::failed, this, [this](const QString& message) { show_error(this, message); });
  connect(&document, &Document::opened, this, [this] {
    search_.cancel();
    own_->clear_selection();
    invalidate();
  });
  // An order that was cancelled, failed or changed nothing must not stay on show.
  connect(
      &document.job(), &Job::busy_changed, this,
      [this, &document] {
        const bool shows_an_order = document.is_open() &&
                                    document.shown().plan.setup.schedule != document.solution().plan.setup.schedule &&
                                    !document.shown().plan.setup.schedule_kind;
        if (shows_an_order && !document.job().busy() && !own_->is_dragging()) document.preview(std::nullopt);
      },
      Qt::QueuedConnection);
}

void TimelinePanel::refresh() {
  baseline_->setVisible(document().baseline().has_value());
  measured_->setVisible(measured_timeline(document()) != nullptr);
  machine_->refresh();
  for (TimelineView* view : {baseline_, measured_, own_}) view->follow_timeline();
}

void TimelinePanel::say(const QString& text, bool is_refusal) {
  const Palette& colors = palette_of(*this);
  message_->setText(colored(escaped(text.toStdString()), is_refusal ? colors.danger : colors.muted));
  message_->setVisible(!text.isEmpty());
}

void TimelinePanel::compare_with_searched_order() {
  search_.start(
      [before = document().solution()](const Progress& progress) {
        Request request = before.plan.request;
        request.stages = before.plan.setup.stages;
        request.chunks = before.plan.setup.chunks;
        request.micro_batches = before.plan.setup.micro_batches;
        request.global_batch.reset();
        request.round_size.reset();
        set_option(request, "schedule", "auto");
        return revise(before, request, {}, progress);
      },
      [this](Solution searched) { document().set_baseline(std::move(searched)); });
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
