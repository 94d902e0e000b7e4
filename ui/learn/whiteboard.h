#pragma once

#include <QUndoStack>

#include <array>

#include "core/learn/lesson.h"
#include "ui/panels/timeline_view.h"

class QLabel;

namespace stagecut::ui {

class BoardControls;
class PlaybackBar;

/// A schedule without a model, or two on one time axis, whose passes and stage times are dragged.
class Whiteboard : public QWidget {
  Q_OBJECT

 public:
  Whiteboard();

  const Board& board() const { return kept_.board; }
  Figures figures() const { return figures_of(kept_.board, kept_.runs); }
  Slide slide() const { return slide_of(kept_.board, kept_.runs, range_.look()); }

  /// Shows a board afresh, with nothing to undo, and with only the controls and pictures that `step` has.
  void start(const Board& board, const LessonStep& step = {});
  /// One undo step. Throws an Error if the board cannot run.
  void edit(const QString& title, const Board& board);

  QUndoStack& undo_stack() { return undo_stack_; }
  PlaybackBar& playback() { return *playback_; }

 Q_SIGNALS:
  void changed();

 private:
  struct State {
    Board board;
    std::vector<BoardRun> runs;  ///< its own, and its rival's if it has one
  };
  class Change;

  /// The widgets of one schedule.
  struct Lane {
    QWidget* whole = nullptr;
    QLabel* heading = nullptr;
    DrawingView* machine = nullptr;
    DrawingView* bars = nullptr;
    TimelineView* timeline = nullptr;
  };

  Lane make_lane(int index);
  OrderTool::Target order_target();
  const State& shown() const { return preview_ ? *preview_ : kept_; }
  const BoardRun& run(int index) const { return index == 0 ? shown().runs.front() : shown().runs.back(); }
  double bar_scale() const;
  double axis_length() const;
  State state_of(const Board& board) const;
  void set_state(State state);
  void preview(const std::optional<Board>& board);
  void set_option(const std::string& name, const std::string& value);
  void refresh();
  void arrange();
  void say(const QString& text, bool is_error);
  bool can_drag_bars() const { return step_.allows("forward") && step_.allows("backward"); }
  bool event(QEvent* event) override;
  bool eventFilter(QObject* watched, QEvent* event) override;

  State kept_;
  std::optional<State> preview_;  ///< during a drag
  LessonStep step_;
  double starting_bar_scale_ = 1;
  QUndoStack undo_stack_;
  TimeRange range_;
  BoardControls* controls_;
  PlaybackBar* playback_;
  QLabel* message_;
  QWidget* machines_ = nullptr;
  std::array<Lane, 2> lanes_;
  std::optional<int> grabbed_bar_;  ///< the stage whose time is being dragged
};

}  // namespace stagecut::ui
