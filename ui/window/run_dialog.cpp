#include "ui/window/run_dialog.h"

#include <QLineEdit>
#include <QScreen>

#include "core/base/lists.h"
#include "core/measured/run_file.h"
#include "core/options/options.h"
#include "core/picture/draw_run.h"
#include "ui/panels/timeline_view.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/pictures.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {

RunDialog::RunDialog(MeasuredRun run, std::string name, Document& document, QWidget* parent)
    : QDialog(parent),
      run_(std::move(run)),
      name_(std::move(name)),
      document_(document),
      question_(make_plain_label()),
      split_(named(new QLineEdit, tr("Measured split"))),
      lay_over_(make_button(tr("Lay over the plan"), [this] { lay_over_plan(); })),
      failure_(named(make_plain_label(), tr("Run failure"))) {
  setAttribute(Qt::WA_DeleteOnClose);
  setObjectName(tr("Measured run"));
  setWindowTitle(tr("Measured run: %1").arg(qt(printable(Path(name_).filename().string()))));
  auto* timeline = new TimelineView(
      tr("Run timeline"), range_,
      {.timeline = [this] { return run_.timeline.stages.empty() ? nullptr : &run_.timeline; },
       .length = [this] { return run_.timeline.length; },
       .slide =
           [this] { return Slide{"Measured run", {{"Measured", run_heading(run_), run_.timeline}}, range_.look()}; }});
  timeline->add_menu_button();
  QPushButton* save = make_button(tr("Export picture…"), [this] {
    export_picture(this, "run", [shown = run_] { return draw_run(shown, 1100, kLightPalette); });
  });
  save->setAutoDefault(false);
  lay_over_->setDefault(true);
  failure_->setWordWrap(true);
  QVBoxLayout* column = fill_column(
      this, {make_findings(), timeline, failure_, make_row({question_, split_, lay_over_, nullptr, save})}, 8, 6);
  column->setStretch(0, 1);
  column->setStretch(1, 1);
  timeline->setVisible(!run_.timeline.stages.empty());
  failure_->hide();
  resize(QSize(1100, 700).boundedTo(screen()->availableSize() * 0.9));

  connect(&document, &Document::opened, this, &RunDialog::follow_document);
  connect(&document, &Document::edit_failed, this, [this](const QString& message) {
    if (!std::exchange(is_waiting_, false)) return;
    failure_->setText(qt(capitalised(replace_all(message.toStdString(), "--measured: ", ""))));
    failure_->show();
  });
  connect(&document, &Document::changed, this, [this] {
    if (is_waiting_) accept();
  });
  follow_document();
}

QWidget* RunDialog::make_findings() {
  auto* findings =
      new DrawingView(tr("Run findings"), DrawingView::Height::OfDrawing, [this](Size size, const Palette& palette) {
        constexpr double kMargin = 10;
        Page page(size.width - (2 * kMargin), kMargin, palette);
        add_run_findings(page, run_);
        add_run_table(page, run_);
        return page.finish();
      });
  auto* content = new QWidget;
  fill_column(content, {findings, nullptr});
  return make_scrolling(content);
}

void RunDialog::follow_document() {
  lay_over_->setEnabled(document_.is_open());
  split_->setVisible(document_.is_open() && run_.split.empty());
  if (!document_.is_open()) return question_->setText(tr("Open the run's model or launch, to cut again from it."));
  const QString model = qt(elided(printable(document_.graph().name), {12}, 200));
  question_->setText(run_.split.empty() ? tr("If this is a run of %1, its layers were split as").arg(model)
                                        : tr("If this is a run of %1:").arg(model));
  const Solution& solution = document_.solution();
  const CutOrigin origin = solution.plan.cut.origin;
  split_->setPlaceholderText(origin == CutOrigin::Automatic ? tr("evenly, or type 7,9,9,7") : tr("in the plan"));
  // A cut that was dragged is in no option.
  const Strings counts =
      mapped(solution.analysis->pieces, [](const PieceFigures& piece) { return std::to_string(piece.layers.size()); });
  split_->setText(origin == CutOrigin::Edited ? qt(join(counts, ",")) : QString());
}

void RunDialog::lay_over_plan() {
  is_waiting_ = true;
  document_.revise(tr("Lay a run over the plan"), [this](Request& request) {
    request.measured = {.run = {name_, run_file_text(run_)}};
    if (const QString split = split_->text().trimmed(); !split.isEmpty())
      set_option(request, "measured-layers", split.toStdString());
  });
  if (is_waiting_ && !document_.is_being_edited()) accept();  // the plan has this run already
}

}  // namespace stagecut::ui
