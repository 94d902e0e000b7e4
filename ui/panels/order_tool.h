#pragma once

#include <QString>

#include <functional>

#include "core/picture/draw_waits.h"

namespace stagecut::ui {

/// Selects passes on a timeline, and moves and splits them. A move that would make the schedule hang is not made, and
/// its wait cycle stays on show until the next thing is done.
class OrderTool {
 public:
  /// Whose order it edits.
  struct Target {
    std::function<const Schedule*()> schedule;  ///< as it is shown, or null while it may not be edited
    std::function<const Workload&()> workload;
    std::function<void(std::optional<Schedule>)> preview;
    std::function<void(const QString& title, Schedule)> commit;
  };

  /// Without a target it only selects.
  explicit OrderTool(Target target) : target_(std::move(target)) {}

  bool can_edit() const { return target_.schedule && target_.schedule() != nullptr; }
  const std::optional<PassInHand>& hand() const { return hand_; }
  /// Why the last move would hang, or nothing.
  const std::string& refusal() const { return refusal_; }

  /// It also gives up any drag.
  void select(std::optional<Action> action);

  /// Takes hold of the selected pass at `x` on the axis.
  void grab(const Timeline& timeline, const TimeAxis& axis, double x);
  bool is_dragging() const { return grip_.has_value(); }
  void drag(double x);
  void drop();

  /// Moves the selected pass past its neighbour.
  void nudge(const Timeline& timeline, const TimeAxis& axis, int direction);
  void toggle_split();
  void split_all(bool split);

 private:
  struct Grip {
    Schedule before;
    BlockRef from;
    std::vector<double> middles;  ///< the x of the row's passes when it was taken, so that a preview cannot move them
    double offset = 0;            ///< from the pointer to the pass's middle
    /// Where in its row the pass would now go.
    int position = 0;
  };

  /// The order with the pass where it is held, unless that would hang.
  std::optional<Schedule> tried_order();

  Target target_;
  std::optional<PassInHand> hand_;
  std::optional<Grip> grip_;
  std::string refusal_;
};

}  // namespace stagecut::ui
