#include "ui/window/verdict_bar.h"

#include <QProgressBar>

#include "core/accuracy/trust.h"
#include "core/base/units.h"
#include "core/picture/summary.h"
#include "core/solve/explain.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/drawing_view.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {

VerdictBar::VerdictBar(Document& document) : document_(document), progress_(named(new QProgressBar, tr("Progress"))) {
  setSizeGripEnabled(false);
  verdict_ = new DrawingView(tr("Verdict"), DrawingView::Height::Given,
                             [this](Size size, const Palette& palette) { return draw(size, palette); });
  verdict_->setMinimumHeight(24);
  progress_->setFixedSize(240, 18);
  QPushButton* cancel = make_button(tr("Cancel"), [&document] { document.job().cancel(); });
  cancel->setFixedHeight(22);
  working_ = make_row({progress_, cancel});
  addWidget(verdict_, 1);
  addPermanentWidget(working_);
  working_->hide();
  patience_.setSingleShot(true);
  patience_.setInterval(150);

  connect(&document, &Document::figures_changed, verdict_, &DrawingView::refresh);
  connect(&document, &Document::figures_changed, this, &QStatusBar::clearMessage);
  connect(&document, &Document::changed, this, [this] {
    setToolTip(document_.is_open() ? "<p>" + escaped(trust_in(document_.solution()).text) + "</p>" : QString());
  });
  connect(&document, &Document::edit_changed_nothing, this,
          [this](const QString& title) { showMessage(tr("  %1 gave the plan that you have.").arg(title), 6000); });
  connect(&patience_, &QTimer::timeout, working_, &QWidget::show);
  connect(&document.job(), &Job::busy_changed, this, [this](bool busy) {
    progress_->setRange(0, 0);
    working_->hide();
    if (busy) {
      patience_.start();
    } else {
      patience_.stop();
    }
  });
  connect(&document.job(), &Job::progressed, this, [this](const QString& task, double fraction) {
    progress_->setRange(0, 100);
    progress_->setFormat(task);
    progress_->setValue(qRound(fraction * 100));
  });
}

void VerdictBar::show_figures(bool shown) {
  figures_shown_ = shown;
  verdict_->refresh();
}

Drawing VerdictBar::draw(Size size, const Palette& palette) {
  Drawing drawing;
  drawing.box({0, 0, size.width, size.height}, palette.panel);
  if (!document_.is_open() || !figures_shown_) return drawing;
  const Solution& solution = document_.shown();
  const Analysis& now = *solution.analysis;
  const Solution* reference = document_.reference();
  Strings spoken;
  double x = 10;
  const auto say = [&](const std::string& text, Color color, bool bold, double gap) {
    x += drawing.text({x, size.height / 2}, elided(text, {12.5, bold}, size.width - x), {color, {12.5, bold}}) + gap;
    spoken.push_back(text);
  };
  const bool hangs = !now.timeline.wait_cycle.empty();
  say(hangs ? "The schedule hangs" : "Step " + format_seconds(now.step_s), hangs ? palette.danger : palette.ink, true,
      6);
  const bool comparable = reference != nullptr && !hangs && reference->analysis->timeline.wait_cycle.empty();
  if (const double change = comparable ? now.step_s - reference->analysis->step_s : 0; change != 0) {
    // A shorter step is no gain if it does less.
    const bool faster = now.step_s / batch_of(solution) < reference->analysis->step_s / batch_of(*reference);
    say(fmt::format("({}{})", format_seconds_change(change),
                    batch_of(solution) == batch_of(*reference) ? "" : ", for another batch"),
        faster ? palette.good : palette.danger, true, 6);
  }
  if (solution.plan.request.calibration) say("calibrated", palette.muted, false, 6);
  x += 18;
  if (!hangs) say(replace_all(throughput_text(now.throughput), " for each device", " each"), palette.ink, false, 24);
  const double limit = now.usable_bytes;
  say(now.fits ? fmt::format("{}: {} of {}", now.verdict(), format_bytes(now.peak_bytes), format_bytes(limit))
               : fmt::format("stage {} needs {} too much", now.fullest_stage, format_bytes(now.peak_bytes - limit)),
      verdict_color(now, palette), !now.fits, 24);
  if (!now.caveat.empty()) say(fmt::format("but {}", now.caveat), palette.warning, true, 24);
  if (const auto errors = std::ranges::count(now.problems, Severity::Error, &Problem::severity))
    say(counted(errors, "error"), palette.danger, true, 24);
  say(fmt::format("bubble {} of the step", format_percent(now.bubble_fraction)), palette.ink, false, 24);
  say(fmt::format("slowest: stage {}", now.slowest_stage), palette.ink, false, 24);
  say(counted(solution.plan.setup.devices(), "device"), palette.muted, false, 24);
  say(cut_origin_text(solution), palette.muted, false, 0);
  verdict_->setAccessibleDescription(qt(join(spoken, "; ")));
  return drawing;
}

}  // namespace stagecut::ui
