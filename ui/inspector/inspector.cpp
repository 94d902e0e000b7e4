#include "ui/inspector/inspector.h"

#include <QApplication>
#include <QContextMenuEvent>
#include <QMenu>

#include "core/base/lists.h"
#include "core/picture/draw_slices.h"
#include "core/picture/draw_stages.h"
#include "core/picture/scene/captions.h"
#include "core/solve/explain.h"
#include "ui/document/edits.h"
#include "ui/inspector/strategy_picker.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/drawing_view.h"
#include "ui/widgets/pictures.h"
#include "ui/widgets/rich_text.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"

namespace stagecut::ui {

Inspector::Inspector(Document& document)
    : Panel(document, {&Document::figures_changed, &Document::selection_changed}),
      destination_(named(new QComboBox, tr("Move to"))),
      picker_(new StrategyPicker(document)) {
  const auto follow = [this](const QString& target) { follow_link(target); };
  summary_ = new RichText("Summary", follow);
  wiring_ = new RichText("Wiring", follow);
  move_row_ = make_row({make_plain_label(tr("Move to")), destination_, nullptr});
  picture_ = new DrawingView(tr("Slices"), DrawingView::Height::OfDrawing,
                             [this](Size size, const Palette& palette) { return draw(size.width, palette); });
  ignore_wheel(destination_);
  auto* content = new QWidget;
  content->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  fill_column(content, {summary_, picker_, picture_, move_row_, wiring_, nullptr}, 10, 8);
  QScrollArea* area = make_scrolling(content);
  fill_column(this, {area});
  connect(qApp, &QApplication::focusChanged, area, [this, area](const QWidget*, const QWidget* now) {
    if (picker_->isAncestorOf(now) && !picker_->underMouse()) area->ensureWidgetVisible(picker_, 0, 0);
  });
  connect(&document, &Document::selection_changed, area, [area] { area->ensureVisible(0, 0); });
  connect(destination_, &QComboBox::activated, this, [&document](int row) { move_selection(document, PieceId{row}); });
}

void Inspector::follow_link(const QString& target) {
  if (!target.startsWith("speedup:")) return document().select_and_reveal(link_target(document(), target));
  const int index = target.section(':', 1).toInt();
  if (index >= length(insights_.speedups)) return;
  const Proposal& speedup = insights_.speedups[index];
  document().replace(as_label(qt(speedup.title)), [solution = speedup.solution](const Progress&) { return solution; });
}

NodeId Inspector::single_node() const {
  const Selection& selection = document().selection();
  return selection.nodes.size() == 1 && !selection.tensor ? selection.nodes.front() : NodeId{};
}

void Inspector::refresh() {
  const Solution& solution = document().shown();
  const NodeId node = single_node();
  if (document().selection() == Selection{}) weigh_plan();
  summary_->set_html(
      describe(document(), palette_of(*this), weighed_ == document().solution().analysis ? insights_ : PlanInsights()));
  wiring_->set_html(node ? describe_wiring(solution, node, palette_of(*this)) : QString());
  picker_->show_node(solution.plan.setup.shards > 1 && document().allows("pin") ? node : NodeId{});
  picture_->refresh();
  show_destinations();
}

void Inspector::weigh_plan() {
  const Solution& solution = document().solution();
  if (std::exchange(weighed_, solution.analysis) == solution.analysis) return;
  insights_ = {};
  speedup_job_.cancel();
  step_parts_.reset();
  job_.start(
      [solution](const Progress&) {
        return std::pair(even_split_of(solution), share_out_step(solution.plan.setup, *solution.analysis));
      },
      [this, solution](const std::pair<std::optional<EvenSplit>, StepShares>& result) {
        std::tie(insights_.even_split, step_parts_) = result;
        invalidate();
        if (document().has_locks()) return;  // a next step would give a lesson's task away
        speedup_job_.start([solution](const Progress& progress) { return propose_speedups(solution, progress); },
                           [this](std::vector<Proposal> speedups) {
                             insights_.speedups = std::move(speedups);
                             invalidate();
                           });
      });
}

void Inspector::show_destinations() {
  const Selection& selection = document().selection();
  const bool may_move = document().allows("cut") || document().allows("assign");
  move_row_->setVisible(may_move && !selection.nodes.empty() && !selection.tensor);
  if (move_row_->isHidden()) return;
  const Setup& setup = document().shown().plan.setup;
  destination_->clear();
  for (const PieceId piece : setup.piece_ids()) destination_->addItem(qt(band_title(setup, piece)));
  destination_->setCurrentIndex(document().shown().analysis->placement.home(selection.nodes.back()).index);
}

Drawing Inspector::draw(double width, const Palette& palette) const {
  if (!document().is_open()) return {};
  const Solution& solution = document().solution();
  if (single_node() && solution.plan.setup.shards > 1) return draw_node_slices(solution, single_node(), width, palette);
  if (document().selection() != Selection{}) return {};
  const Solution& shown = document().shown();
  if (step_parts_ && weighed_ == shown.analysis) return draw_step_parts(*weighed_, *step_parts_, width, palette);
  const Schedule& schedule = *shown.plan.setup.schedule;
  constexpr int kMostPassesAtOnce = 2048;  // a larger schedule waits for weigh_plan's job
  const bool quick = schedule.pieces() * schedule.micro_batches <= kMostPassesAtOnce;
  return quick ? draw_step_parts(*shown.analysis, share_out_step(shown.plan.setup, *shown.analysis), width, palette)
               : Drawing();
}

void Inspector::contextMenuEvent(QContextMenuEvent* event) {
  if (picture_->drawing().marks.empty()) return;
  QMenu menu;
  add_picture_actions(menu, this, single_node() ? "slices" : "step",
                      [this] { return as_picture(draw(760, kLightPalette)); });
  menu.exec(event->globalPos());
}

}  // namespace stagecut::ui
