#include "ui/learn/whiteboard.h"

#include <QLineEdit>
#include <QMouseEvent>

#include <cmath>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/options/options.h"
#include "ui/panels/playback_bar.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"

namespace stagecut::ui {
namespace {

class BoardChange : public QUndoCommand {
 public:
  using Show = std::function<void(const Board&)>;

  /// Changes of one `gesture` merge, unless it is -1.
  BoardChange(Show show, Board before, Board after, int gesture)
      : QUndoCommand(Whiteboard::tr("Change the whiteboard")),
        show_(std::move(show)),
        before_(std::move(before)),
        after_(std::move(after)),
        gesture_(gesture) {}

  void undo() override { show_(before_); }
  void redo() override { show_(after_); }
  int id() const override { return gesture_; }
  bool mergeWith(const QUndoCommand* later) override {
    after_ = static_cast<const BoardChange*>(later)->after_;
    return true;
  }

 private:
  Show show_;
  Board before_;
  Board after_;
  int gesture_;
};

}  // namespace

Whiteboard::Whiteboard()
    : playback_(new PlaybackBar(
          range_, [this]() -> const Timeline& { return timelines_[0]; }, [this] { return length(); })),
      error_(make_rich_label("Whiteboard error")) {
  named(this, tr("Whiteboard"));
  setBackgroundRole(QPalette::Base);
  setAutoFillBackground(true);
  lanes_ = {make_lane(0), make_lane(1)};
  QVBoxLayout* column = fill_column(
      this, {make_controls(), error_, lanes_[0], lanes_[1], make_row({nullptr, playback_, nullptr}), nullptr}, 10, 14);
  for (QWidget* lane : lanes_) column->setStretchFactor(lane, 100);
  start({});
}

QWidget* Whiteboard::make_controls() {
  QWidget* row = make_row({});
  const auto add = [row](const QString& title, QWidget* control) {
    row->layout()->addWidget(make_plain_label(title));
    row->layout()->addWidget(named(control, tr("Whiteboard %1").arg(title.toLower())));
  };
  const auto number = [&](const QString& title, const char* name, int most, const std::function<int()>& get) {
    QSpinBox* box = make_spin_box(title, 1, most);
    connect(box, &QSpinBox::valueChanged, this, [this, name](int value) { set_option(name, QString::number(value)); });
    connect(this, &Whiteboard::changed, box, [box, get] {
      const QSignalBlocker quiet(box);
      box->setValue(get());
    });
    add(title, box);
  };
  const auto choice = [&](const QString& title, const char* name, Strings items,
                          const std::function<std::string_view()>& get) {
    auto* box = new QComboBox;
    append(items, find_option("schedule").choices);
    for (const std::string& item : items) box->addItem(qt(item));
    connect(box, &QComboBox::textActivated, this, [this, name](const QString& value) { set_option(name, value); });
    connect(this, &Whiteboard::changed, box, [box, get] { box->setCurrentText(qt(get())); });
    add(title, box);
  };
  const auto times = [&](const QString& title, const char* name, const std::function<std::vector<double>()>& get) {
    auto* field = new QLineEdit;
    connect(field, &QLineEdit::editingFinished, this, [this, name, field] { set_option(name, field->text()); });
    connect(this, &Whiteboard::changed, field, [field, get] { field->setText(qt(times_text(get()))); });
    share_undo_keys(field);
    add(title, field);
  };
  number(tr("Stages"), "stages", 64, [this] { return board_.stages(); });
  number(tr("Micro-batches"), "micro-batches", 1024, [this] { return board_.micro_batches; });
  choice(tr("Schedule"), "schedule", {}, [this] { return name_of(board_.schedule); });
  choice(tr("Against"), "compare", {"nothing"}, [this] { return board_.rival ? name_of(*board_.rival) : "nothing"; });
  times(tr("Forward"), "forward", [this] { return board_.forward; });
  times(tr("Backward"), "backward", [this] { return board_.backward; });
  times(tr("Transfer"), "transfer", [this] { return std::vector{board_.transfer}; });
  return row;
}

QWidget* Whiteboard::make_lane(int index) {
  const Timeline& timeline = timelines_[index];
  auto* bars =
      new DrawingView(index == 0 ? tr("Stage times") : tr("Rival's stage times"), DrawingView::Height::Given,
                      [this, &timeline, index](Size size, const Palette& palette) {
                        const ScheduleKind kind = index == 0 ? board_.schedule : board_.rival.value_or(board_.schedule);
                        return draw_board_stages(board_, timeline, kind, size, palette, range_.moment_of(length()));
                      });
  bars->set_natural_width(290);
  bars->setCursor(Qt::SizeHorCursor);
  bars->installEventFilter(this);
  bars->on_click = [this](int stage) {
    grabbed_ = {stage, board_};
    ++drags_;
  };
  TimeView::Source source =
      timeline_source([&timeline]() -> const Timeline& { return timeline; }, [this] { return length(); });
  source.seconds = false;
  auto* view = new TimeView(index == 0 ? tr("Schedule timeline") : tr("Rival's timeline"), range_, source);
  connect(this, &Whiteboard::changed, view, &DrawingView::refresh);
  connect(this, &Whiteboard::changed, bars, &DrawingView::refresh);
  connect(&range_, &TimeRange::moment_changed, bars, &DrawingView::refresh);
  return make_row({bars, view});
}

bool Whiteboard::eventFilter(QObject* watched, QEvent* event) {
  if (event->type() == QEvent::MouseButtonRelease) grabbed_.reset();
  if (event->type() != QEvent::MouseMove || !grabbed_) return false;
  auto [stage, board] = *grabbed_;
  const double x = static_cast<DrawingView*>(watched)->to_drawing(static_cast<QMouseEvent*>(event)->position()).x;
  const double before = board.forward[stage] + board.backward[stage];
  if (before <= 0) return false;
  const double factor = std::max(0.25, std::round((x - kBoardBarLeft) / board_bar_scale(board) / before * 4) / 4);
  board.forward[stage] *= factor;
  board.backward[stage] *= factor;
  edit(std::move(board));
  return false;
}

void Whiteboard::set_option(const std::string& name, const QString& value) {
  try {
    Board board = board_;
    set_board_option(board, name, value.toStdString());
    error_->hide();
    run_board(board, board.schedule);  // a board that cannot run must not reach the undo stack
    run_board(board, board.rival.value_or(board.schedule));
    edit(std::move(board));
  } catch (const Error& error) {
    error_->setText(colored(escaped(error.what()), palette_of(*this).danger));
    error_->show();
  }
}

void Whiteboard::edit(Board board) {
  if (board != board_)
    undo_stack_.push(new BoardChange([this](const Board& shown) { show_board(shown); }, board_, std::move(board),
                                     grabbed_ ? drags_ : -1));
}

void Whiteboard::start(const Board& board) {
  show_board(board);
  range_.set(0, 1);
  undo_stack_.clear();
}

void Whiteboard::show_board(const Board& board) {
  timelines_ = {run_board(board, board.schedule), board.rival ? run_board(board, *board.rival) : Timeline()};
  board_ = board;
  if (!board_.rival) timelines_[1] = timelines_[0];
  error_->hide();
  lanes_[1]->setVisible(board_.rival.has_value());
  for (QWidget* lane : lanes_) lane->setMaximumHeight(70 + (52 * board_.stages()));
  Q_EMIT changed();
}

}  // namespace stagecut::ui
