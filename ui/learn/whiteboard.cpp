#include "ui/learn/whiteboard.h"

#include <QMouseEvent>

#include <cmath>

#include "core/base/error.h"
#include "core/learn/draw_board.h"
#include "ui/learn/board_controls.h"
#include "ui/panels/playback_bar.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"

namespace stagecut::ui {
namespace {

/// DualPipe takes only even numbers of stages and micro-batches, so a spin box that steps to an odd one means the next.
std::string past_odd_count(const Board& board, const std::string& name, const std::string& value) {
  const bool has_dual_pipe = board.is_two_way() || rival_of(board).is_two_way();
  if (!has_dual_pipe || (name != "stages" && name != "micro-batches")) return value;
  const int64_t count = parse_integer(value).value_or(0);
  const int64_t step = count - (name == "stages" ? board.stages() : board.micro_batches);
  return count > 1 && std::abs(step) == 1 ? std::to_string(count + step) : value;
}

}  // namespace

/// It holds boards and not their timelines, which can be large. It is pushed once the change has been made.
class Whiteboard::Change : public QUndoCommand {
 public:
  Change(Whiteboard& whiteboard, const QString& title, Board before)
      : QUndoCommand(title), whiteboard_(whiteboard), before_(std::move(before)), after_(whiteboard.board()) {}

  void undo() override { show(before_); }
  void redo() override { show(after_); }

 private:
  void show(const Board& board) {
    if (board != whiteboard_.board()) whiteboard_.set_state(whiteboard_.state_of(board));
  }

  Whiteboard& whiteboard_;
  Board before_;
  Board after_;
};

Whiteboard::Whiteboard()
    : kept_{{}, run_with_rival({})},
      controls_(new BoardControls([this](const auto& name, const auto& value) { set_option(name, value); })),
      playback_(new PlaybackBar(
          range_, [this]() -> const Timeline& { return run(0).timeline; }, [this] { return axis_length(); })),
      message_(make_rich_label("Whiteboard message")) {
  named(this, tr("Whiteboard"));
  setBackgroundRole(QPalette::Base);
  setAutoFillBackground(true);
  undo_stack_.setUndoLimit(200);
  range_.set_look({.colouring = Colouring::Pass});
  lanes_ = {make_lane(0), make_lane(1)};
  lanes_[0].timeline->add_menu_button();
  setFocusProxy(lanes_[0].timeline);
  machines_ = named(make_row({lanes_[0].machine, lanes_[1].machine}), tr("Machines"));
  // It keeps its height whatever it says, so that nothing moves under a drag.
  message_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
  QWidget* foot = make_row({playback_, message_});
  static_cast<QBoxLayout*>(foot->layout())->setStretchFactor(message_, 1);
  foot->layout()->setSpacing(20);
  fill_column(this, {controls_, machines_, lanes_[0].whole, lanes_[1].whole, foot}, 10, 8);
  connect(&range_, &TimeRange::changed, this, &Whiteboard::arrange);
  start({});
}

Whiteboard::Lane Whiteboard::make_lane(int index) {
  const auto name = [index](const QString& own, const QString& rival) { return index == 0 ? own : rival; };
  const auto moment = [this] { return range_.moment_of(axis_length()); };
  Lane lane{.whole = new QWidget, .heading = make_rich_label(name(tr("Schedule figures"), tr("Rival's figures")))};
  lane.timeline = new TimelineView(name(tr("Schedule timeline"), tr("Rival's timeline")), range_,
                                   {.timeline = [this, index] { return &run(index).timeline; },
                                    .length = [this] { return axis_length(); },
                                    .slide = [this] { return slide(); },
                                    .seconds = false},
                                   index == 0 ? order_target() : OrderTool::Target());
  lane.machine = new DrawingView(
      name(tr("Schedule machine"), tr("Rival's machine")), DrawingView::Height::Given,
      [this, index, moment](Size size, const Palette& palette) {
        Drawing drawing = draw_devices(run(index).devices, run(index).timeline, size, palette, moment());
        if (shown().runs.size() > 1)
          drawing.text({size.width - 16, size.height - 9}, run(index).name, {palette.ink, {12, true}, Align::Right});
        return drawing;
      });
  lane.bars = new DrawingView(name(tr("Stage times"), tr("Rival's stage times")), DrawingView::Height::Given,
                              [this, index, moment, view = lane.timeline](Size size, const Palette& palette) {
                                return draw_board_stages(shown().board, run(index), view->axis(), size, bar_scale(),
                                                         palette, moment());
                              });
  lane.bars->set_natural_width(250);
  lane.bars->installEventFilter(this);
  lane.bars->on_click = [this](int stage) {
    if (can_drag_bars()) grabbed_bar_ = stage;
  };
  for (DrawingView* view : {lane.machine, lane.bars})
    connect(&range_, &TimeRange::moment_changed, view, &DrawingView::refresh);
  connect(lane.timeline, &TimelineView::scrolled, lane.bars, &DrawingView::refresh);
  connect(lane.timeline, &TimelineView::said, this, &Whiteboard::say);
  lane.heading->setWordWrap(false);
  lane.heading->setTextInteractionFlags(Qt::NoTextInteraction);
  lane.heading->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  fill_column(lane.whole, {lane.heading, make_row({lane.bars, lane.timeline})}, 0, 4);
  return lane;
}

OrderTool::Target Whiteboard::order_target() {
  const auto reordered = [this](Schedule order) {
    Board board = kept_.board;
    board.order = std::move(order);
    return board;
  };
  return {
      .schedule = [this] { return step_.allows("order") ? &run(0).schedule : nullptr; },
      .workload = [this]() -> const Workload& { return run(0).workload; },
      .preview =
          [this, reordered](const std::optional<Schedule>& order) {
            preview(order ? std::optional(reordered(*order)) : std::nullopt);
          },
      .commit = [this, reordered](const QString& title, Schedule order) { edit(title, reordered(std::move(order))); }};
}

/// In a lesson, the bars never grow when the longest is shortened, since a task may be to compare their lengths.
double Whiteboard::bar_scale() const {
  const double fitting = board_bar_scale(kept_.board);
  return step_.controls ? std::min(fitting, starting_bar_scale_) : fitting;
}

double Whiteboard::axis_length() const {
  return std::max({kept_.runs.front().timeline.length, run(0).timeline.length, run(1).timeline.length});
}

/// Runs a board. Running the rival may take a search, so its last run is reused while the rival is unchanged.
Whiteboard::State Whiteboard::state_of(const Board& board) const {
  const bool same_rival =
      !board.rival.empty() && board.rival == kept_.board.rival && rival_of(board) == rival_of(kept_.board);
  return {board, same_rival ? std::vector{run_board(board), kept_.runs.back()} : run_with_rival(board)};
}

void Whiteboard::start(const Board& board, const LessonStep& step) {
  State state = state_of(board);
  step_ = step;
  starting_bar_scale_ = board_bar_scale(board);
  TimelineLook look = range_.look();
  look.machine = step.shows(Sight::Machine);
  playback_->stop();
  range_.set_look(look);
  range_.set(0, 1);
  for (const Lane& lane : lanes_) lane.timeline->clear_selection();
  set_state(std::move(state));
  undo_stack_.clear();
}

void Whiteboard::edit(const QString& title, const Board& board) {
  if (board == kept_.board) return preview(std::nullopt);
  Board before = kept_.board;
  set_state(state_of(board));
  undo_stack_.push(new Change(*this, title, std::move(before)));
}

void Whiteboard::set_option(const std::string& name, const std::string& value) {
  try {
    Board board = kept_.board;
    set_board_option(board, name, past_odd_count(board, name, value));
    edit(tr("Set %1").arg(qt(name)), board);
  } catch (const Error& error) {
    // What was typed stays, to be mended. A number or a choice goes back to what holds.
    if (name != "forward" && name != "backward" && name != "transfer") refresh();
    say(qt(capitalised(error.what())) + '.', true);
  }
}

void Whiteboard::set_state(State state) {
  kept_ = std::move(state);
  preview_.reset();
  arrange();
  refresh();
  Q_EMIT changed();
}

void Whiteboard::preview(const std::optional<Board>& board) {
  preview_ = board ? std::optional(state_of(*board)) : std::nullopt;
  refresh();
}

void Whiteboard::refresh() {
  controls_->show_board(shown().board, step_);
  for (const int index : {1, 0}) {
    const Lane& lane = lanes_[index];
    lane.heading->setText(QString("<span style='font-size:large'><b>%1</b> &nbsp; %2</span>")
                              .arg(escaped(run(index).name), escaped(run(index).figures())));
    lane.timeline->follow_timeline();
    lane.machine->refresh();
    lane.bars->refresh();
  }
}

// The text grows with the window, as far as leaves room for everything. It goes by the window and not by the board's
// own size, which changes with a lesson's text.
void Whiteboard::arrange() {
  constexpr double kNaturalWidth = 1000;
  constexpr double kControlsAndFoot = 120;
  constexpr double kShareOfWindow = 0.78;
  const bool has_rival = kept_.runs.size() > 1;
  const double lane_height = 76 + (24.0 * kept_.board.stages());
  const double machine_height =
      range_.look().machine ? std::max(devices_height(run(0).devices), devices_height(run(1).devices)) : 0;
  const double natural_height = kControlsAndFoot + machine_height + (lane_height * (has_rival ? 2 : 1));
  const double fitting =
      std::min(window()->width() / kNaturalWidth, kShareOfWindow * window()->height() / natural_height);
  set_magnification(*this, std::clamp(std::floor(fitting * 10) / 10, 1.0, 4.0));

  auto* column = static_cast<QBoxLayout*>(layout());
  machines_->setVisible(range_.look().machine);
  machines_->setMinimumHeight(qRound(0.7 * machine_height));
  column->setStretchFactor(machines_, qRound(machine_height));
  lanes_[1].whole->setVisible(has_rival);
  lanes_[1].machine->setVisible(has_rival);
  for (const Lane& lane : lanes_) {
    column->setStretchFactor(lane.whole, qRound(lane_height));
    lane.bars->setVisible(step_.shows(Sight::Bars));
    lane.bars->setCursor(can_drag_bars() ? Qt::SizeHorCursor : Qt::ArrowCursor);
  }
  message_->ensurePolished();
  message_->setFixedHeight((2 * message_->fontMetrics().lineSpacing()) + 4);
}

void Whiteboard::say(const QString& text, bool is_error) {
  const Palette& colors = palette_of(*this);
  QString words = is_error || run(0).hang.empty() ? text : qt(run(0).hang);
  if (words.isEmpty() && step_.allows("order"))
    words = tr("Drag a pass along its row, or press Enter to choose one with the arrow keys.");
  const bool is_bad = is_error || !run(0).hang.empty();
  message_->setText(colored(escaped(words.toStdString()), is_bad ? colors.danger : colors.muted));
  message_->setToolTip(is_bad ? as_tooltip(words.toStdString()) : QString());
}

bool Whiteboard::event(QEvent* event) {
  if (event->type() == QEvent::Show) {
    window()->installEventFilter(this);
    arrange();
  }
  if (event->type() == QEvent::PaletteChange && isVisible()) refresh();
  return QWidget::event(event);
}

bool Whiteboard::eventFilter(QObject* watched, QEvent* event) {
  if (watched == window()) {
    if (event->type() == QEvent::Resize && isVisible()) arrange();
  } else if (grabbed_bar_ && event->type() == QEvent::MouseMove) {
    const double x = static_cast<DrawingView*>(watched)->to_drawing(static_cast<QMouseEvent*>(event)->position()).x;
    if (const Board board = with_bar_dragged(kept_.board, *grabbed_bar_, x, bar_scale()); board != shown().board)
      preview(board);
  } else if (grabbed_bar_ && event->type() == QEvent::MouseButtonRelease) {
    grabbed_bar_.reset();
    edit(tr("Drag a stage's time"), Board(shown().board));
  }
  return false;
}

}  // namespace stagecut::ui
