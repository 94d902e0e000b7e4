#pragma once

#include <QUndoStack>

#include <array>

#include "core/learn/board.h"
#include "ui/panels/time_view.h"

class QLabel;

namespace stagecut::ui {

class PlaybackBar;

/// A schedule without a model, or two on one time axis, with stage times that are typed or dragged.
class Whiteboard : public QWidget {
  Q_OBJECT

 public:
  Whiteboard();

  const Board& board() const { return board_; }
  /// Shows a board afresh, with nothing to undo.
  void start(const Board& board);
  QUndoStack& undo_stack() { return undo_stack_; }
  PlaybackBar& playback() { return *playback_; }

 Q_SIGNALS:
  void changed();

 private:
  void show_board(const Board& board);
  void edit(Board board);
  QWidget* make_controls();
  QWidget* make_lane(int index);
  void set_option(const std::string& name, const QString& value);
  bool eventFilter(QObject* watched, QEvent* event) override;
  double length() const { return std::max(timelines_[0].length, timelines_[1].length); }

  Board board_;
  std::array<Timeline, 2> timelines_;  ///< of the schedule and of its rival
  QUndoStack undo_stack_;
  int drags_ = 0;
  TimeRange range_;
  PlaybackBar* playback_;
  QLabel* error_;
  std::array<QWidget*, 2> lanes_{};
  std::optional<std::pair<int, Board>> grabbed_;  ///< the stage whose bar is being dragged, and the board before
};

}  // namespace stagecut::ui
