#include "ui/panels/timeline_view.h"

#include <QMenu>
#include <QMouseEvent>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QToolButton>
#include <QToolTip>

#include "core/base/lists.h"
#include "core/picture/draw_passes.h"
#include "core/picture/draw_timeline.h"
#include "core/picture/timeline_blocks.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"

namespace stagecut::ui {
namespace {

constexpr double kThinnestRow = 4;
constexpr double kScrolledRow = 13;

/// The stage's pass that runs at `time`, or else its next one, or else its last.
BlockRef block_near(const Timeline& timeline, StageId stage, double time) {
  const std::vector<Block>& blocks = timeline.stages[stage].blocks;
  const auto next = static_cast<int>(std::ranges::upper_bound(blocks, time, {}, &Block::end) - blocks.begin());
  return blocks.empty() ? BlockRef{} : BlockRef{stage, std::min(next, length(blocks) - 1)};
}

/// The pass that an arrow key leads to, which is the same one at an edge.
BlockRef block_beside(const Timeline& timeline, BlockRef from, int key) {
  if (key == Qt::Key_Left || key == Qt::Key_Right) {
    const int position = from.position + (key == Qt::Key_Left ? -1 : 1);
    return {from.stage, std::clamp(position, 0, length(timeline.stages[from.stage].blocks) - 1)};
  }
  const StageId stage{std::clamp(from.stage.index + (key == Qt::Key_Up ? -1 : 1), 0, timeline.stages.size() - 1)};
  const Block& block = block_of(timeline, from);
  const BlockRef near = block_near(timeline, stage, (block.start + block.end) / 2);
  return near ? near : from;
}

}  // namespace

TimelineView::TimelineView(const QString& name, TimeRange& range, Subject subject, OrderTool::Target target)
    : TimeView(name, range,
               {subject.length, std::bind_front(&TimelineView::chart, this),
                std::bind_front(&TimelineView::tip_at, this), subject.seconds}),
      subject_(std::move(subject)),
      tool_(std::move(target)),
      rows_(named(new QScrollBar(this), tr("%1 stages in view").arg(name))) {
  rows_->hide();
  connect(rows_, &QScrollBar::valueChanged, this, &DrawingView::refresh);
  connect(rows_, &QScrollBar::valueChanged, this, &TimelineView::scrolled);
  connect(&range, &TimeRange::changed, this, &TimelineView::arrange_children);
}

void TimelineView::add_menu_button(std::function<void(QMenu&)> more) {
  more_actions_ = std::move(more);
  menu_button_ = named(new QToolButton(this), tr("%1 menu").arg(objectName()));
  menu_button_->setText(tr("View"));
  menu_button_->setAutoRaise(true);
  menu_button_->setPopupMode(QToolButton::InstantPopup);
  auto* menu = new QMenu(menu_button_);
  menu_button_->setMenu(menu);
  connect(menu, &QMenu::aboutToShow, this, [this, menu] {
    menu->clear();
    fill_menu(*menu);
  });
}

TimeAxis TimelineView::axis() const {
  TimeAxis whole = TimeView::axis();
  const Timeline* timeline = subject_.timeline();
  const int stages = timeline != nullptr ? timeline->stages.size() : 1;
  if (range().look().all_stages || whole.row_height(stages) >= kThinnestRow) return whole;
  whole.rows = std::clamp(static_cast<int>(whole.plot().height / kScrolledRow), 1, std::max(1, stages));
  whole.first_row = std::clamp(rows_->value(), 0, std::max(0, stages - whole.rows));
  return whole;
}

void TimelineView::arrange_children() {
  const TimeAxis shown = axis();
  const auto pixels = [scale = magnification_of(*this)](double units) { return qRound(units * scale); };
  rows_->setVisible(shown.rows > 0);
  if (shown.rows > 0) {
    rows_->setRange(0, subject_.timeline()->stages.size() - shown.rows);
    rows_->setPageStep(shown.rows);
    rows_->setGeometry(width() - pixels(TimeAxis::kRight - 2), pixels(shown.plot().y), pixels(TimeAxis::kRight - 2),
                       pixels(shown.plot().height));
  }
  if (menu_button_ != nullptr)
    menu_button_->setGeometry(2, 0, pixels(TimeAxis::kLeft - 20), pixels(TimeAxis::kTop - 2));
}

void TimelineView::follow_timeline() {
  // Someone else has changed it, as Undo does. What was in hand may be gone.
  if (!is_acting_ && tool_.hand()) {
    const QScopedValueRollback acting(is_acting_, true);
    tool_.select(selected() ? std::optional(tool_.hand()->action) : std::nullopt);
  }
  arrange_children();
  show_hand();
}

Drawing TimelineView::chart(const TimeAxis& shown, const Palette& palette, std::optional<Point> pointer) const {
  const Timeline* timeline = subject_.timeline();
  if (timeline == nullptr) return {};
  const bool follows = pointer && tool_.refusal().empty();
  Drawing drawing = draw_timeline(*timeline, shown, palette, range().look(),
                                  follows ? block_at(*timeline, shown, *pointer) : BlockRef{});
  if (subject_.solution) draw_open_passes(drawing, *subject_.solution(), shown, palette, range().look().colouring);
  if (tool_.hand()) draw_pass_in_hand(drawing, *timeline, shown, palette, *tool_.hand());
  drawing.text({6, shown.size.height - 12}, subject_.caption, {palette.ink, {11, true}});
  return drawing;
}

std::string TimelineView::tip_at(const TimeAxis& shown, Point point) const {
  if (subject_.timeline() == nullptr) return "";
  const std::string inside = subject_.solution ? open_pass_tip(*subject_.solution(), shown, point) : "";
  return (inside.empty() ? "" : inside + '\n') + timeline_tip(*subject_.timeline(), shown, point);
}

Picture TimelineView::picture() const {
  if (range().span() < 1) return TimeView::picture();
  return [slide = subject_.slide()] { return draw_slide(slide, kLightPalette); };
}

void TimelineView::add_look_actions(QMenu& menu) {
  const TimelineLook look = range().look();
  const auto add = [&](const QString& text, bool checked, const TimelineLook& chosen) {
    QAction* action = menu.addAction(text, this, [this, chosen] { range().set_look(chosen); });
    action->setCheckable(true);
    action->setChecked(checked);
  };
  for (const auto& [text, colouring] : {std::pair{tr("Colour by stage"), Colouring::Stage},
                                        {tr("Colour by pass"), Colouring::Pass},
                                        {tr("Colour by micro-batch"), Colouring::MicroBatch}}) {
    TimelineLook chosen = look;
    chosen.colouring = colouring;
    add(text, look.colouring == colouring, chosen);
  }
  menu.addSeparator();
  for (const auto& [text, flag] : {std::pair{tr("Show the critical path"), &TimelineLook::critical_path},
                                   {tr("Show the machine"), &TimelineLook::machine},
                                   {tr("Fit all stages"), &TimelineLook::all_stages}}) {
    TimelineLook chosen = look;
    chosen.*flag = !(look.*flag);
    add(text, look.*flag, chosen);
  }
}

void TimelineView::fill_menu(QMenu& menu) {
  add_look_actions(menu);
  menu.addSeparator();
  if (tool_.can_edit()) {
    const Pass pass = selected() ? tool_.hand()->action.pass : Pass::Forward;
    const bool is_half = pass == Pass::InputGrad || pass == Pass::WeightGrad;
    menu.addAction(is_half ? tr("Join this backward pass\tX") : tr("Split this backward pass\tX"), this,
                   [this] { tool_.toggle_split(); })
        ->setEnabled(pass != Pass::Forward);
    menu.addAction(tr("Split all backward passes"), this, [this] { tool_.split_all(true); });
    menu.addAction(tr("Join all backward passes"), this, [this] { tool_.split_all(false); });
  }
  if (more_actions_) more_actions_(menu);
  menu.addSeparator();
  TimeView::fill_menu(menu);
}

BlockRef TimelineView::selected() const {
  const Timeline* timeline = subject_.timeline();
  return timeline != nullptr && tool_.hand() ? find_block(*timeline, tool_.hand()->action) : BlockRef{};
}

void TimelineView::select(BlockRef block) {
  tool_.select(block ? std::optional(block_of(*subject_.timeline(), block).action) : std::nullopt);
}

void TimelineView::reveal_selection() {
  const BlockRef ref = selected();
  if (!ref) return;
  const TimeAxis shown = axis();
  const Block& block = block_of(*subject_.timeline(), ref);
  if (!shown.shows(ref.stage))
    rows_->setValue(ref.stage.index - (ref.stage.index < shown.first_row ? 0 : shown.rows - 1));
  if (block.start < shown.from || block.end > shown.to)
    range().set(((block.start + block.end) / 2 / subject_.length()) - (range().span() / 2), range().span());
}

void TimelineView::show_hand() {
  QString text = qt(tool_.refusal());
  if (const BlockRef ref = selected(); ref && text.isEmpty()) {
    text = qt(replace_all(block_tip(*subject_.timeline(), axis(), ref), "\n", ". ")) + '.';
    if (tool_.can_edit()) text += tr(" Shift+Left and Shift+Right move it.");
    if (tool_.can_edit() && tool_.hand()->action.pass != Pass::Forward) text += tr(" X splits or joins it.");
  }
  setAccessibleDescription(text);
  Q_EMIT said(text, !tool_.refusal().empty());
  refresh();
}

bool TimelineView::event(QEvent* event) {
  if (event->type() == QEvent::Resize || event->type() == QEvent::FontChange) arrange_children();
  // The window may have a use of its own for the key.
  if (event->type() == QEvent::ShortcutOverride && selected() && static_cast<QKeyEvent*>(event)->text() == "x") {
    event->accept();
    return true;
  }
  return TimeView::event(event);
}

// Zoomed in, a drag pans as in the other charts, unless it starts on the pass that is selected already.
void TimelineView::mousePressEvent(QMouseEvent* event) {
  TimeView::mousePressEvent(event);
  if (subject_.timeline() == nullptr) return;
  const QScopedValueRollback acting(is_acting_, true);
  const Point at = to_drawing(event->position());
  const BlockRef block = block_at(*subject_.timeline(), axis(), at);
  const bool takes_hold = event->button() == Qt::LeftButton && (range().span() == 1 || block == selected());
  select(block);
  if (takes_hold) tool_.grab(*subject_.timeline(), axis(), at.x);
  QToolTip::hideText();
  forget_pointer();
  show_hand();
}

void TimelineView::mouseMoveEvent(QMouseEvent* event) {
  if (!tool_.is_dragging()) return TimeView::mouseMoveEvent(event);
  const QScopedValueRollback acting(is_acting_, true);
  tool_.drag(to_drawing(event->position()).x);
  show_hand();
}

void TimelineView::mouseReleaseEvent(QMouseEvent* /*event*/) {
  const QScopedValueRollback acting(is_acting_, true);
  tool_.drop();
  show_hand();
}

bool TimelineView::handle_key(const QKeyEvent& event) {
  const Timeline* timeline = subject_.timeline();
  const BlockRef from = selected();
  const int key = event.key();
  const bool is_sideways = key == Qt::Key_Left || key == Qt::Key_Right;
  if (timeline == nullptr || timeline->stages.empty()) return false;
  if (!from) {
    if (key != Qt::Key_Return && key != Qt::Key_Enter) return false;
    select(block_near(*timeline, StageId{axis().first_row}, axis().from));
  } else if (key == Qt::Key_Escape) {
    select({});
  } else if (key == Qt::Key_X) {
    tool_.toggle_split();
  } else if (is_sideways && event.modifiers().testFlag(Qt::ShiftModifier)) {
    tool_.nudge(*timeline, axis(), key == Qt::Key_Left ? -1 : 1);
  } else if (is_sideways || key == Qt::Key_Up || key == Qt::Key_Down) {
    select(block_beside(*timeline, from, key));
  } else {
    return false;
  }
  return true;
}

void TimelineView::keyPressEvent(QKeyEvent* event) {
  const QScopedValueRollback acting(is_acting_, true);
  if (!handle_key(*event)) return TimeView::keyPressEvent(event);
  reveal_selection();
  forget_pointer();
  show_hand();
}

}  // namespace stagecut::ui
