#include "ui/panels/order_tool.h"

#include <QObject>

#include "core/base/lists.h"
#include "core/schedule/causes.h"
#include "core/schedule/edit_order.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {

void OrderTool::select(std::optional<Action> action) {
  refusal_.clear();
  hand_ = action ? std::optional(PassInHand{*action}) : std::nullopt;
  if (std::exchange(grip_, {})) target_.preview(std::nullopt);
}

void OrderTool::grab(const Timeline& timeline, const TimeAxis& axis, double x) {
  const BlockRef from = hand_ && can_edit() ? place_of(*target_.schedule(), hand_->action) : BlockRef{};
  if (!from || from.position >= length(timeline.stages[from.stage].blocks)) return;
  std::vector<double> middles = mapped(timeline.stages[from.stage].blocks,
                                       [&](const Block& block) { return axis.x_of((block.start + block.end) / 2); });
  const double offset = middles[from.position] - x;
  middles.erase(middles.begin() + from.position);
  grip_ = Grip{*target_.schedule(), from, std::move(middles), offset, from.position};
}

std::optional<Schedule> OrderTool::tried_order() {
  Schedule order = with_pass_moved(grip_->before, grip_->from, grip_->position);
  const Timeline timeline = simulate(order, target_.workload());
  // An order that hangs already may take several moves to mend.
  const bool refuses = !timeline.wait_cycle.empty() && simulate(grip_->before, target_.workload()).wait_cycle.empty();
  hand_->wait_cycle = refuses ? timeline.wait_cycle : std::vector<Action>();
  refusal_ = refuses ? "It cannot go there. " + describe_deadlock(order, timeline) : "";
  return refuses ? std::nullopt : std::optional(std::move(order));
}

void OrderTool::drag(double x) {
  if (!grip_) return;
  hand_->x = x + grip_->offset;
  const auto position = static_cast<int>(std::ranges::lower_bound(grip_->middles, *hand_->x) - grip_->middles.begin());
  if (std::exchange(grip_->position, position) != position) target_.preview(tried_order());
}

void OrderTool::drop() {
  if (!grip_) return;
  std::optional<Schedule> order = tried_order();
  const bool has_moved = grip_->position != grip_->from.position;
  const bool was_carried = hand_->x.has_value();
  grip_.reset();
  if (order) hand_->x.reset();
  if (order && has_moved) {
    target_.commit(QObject::tr("Move %1").arg(qt(to_string(hand_->action))), *std::move(order));
  } else if (was_carried) {
    target_.preview(std::nullopt);
  }
}

void OrderTool::nudge(const Timeline& timeline, const TimeAxis& axis, int direction) {
  if (grip_) return;
  grab(timeline, axis, 0);
  if (!grip_) return;
  const int neighbour = grip_->from.position + std::min(direction, 0);
  if (neighbour >= 0 && neighbour < length(grip_->middles)) {
    grip_->position += direction;
    hand_->x = grip_->middles[neighbour] + (direction * 12);
  }
  drop();
}

void OrderTool::toggle_split() {
  if (grip_ || !hand_ || !can_edit() || hand_->action.pass == Pass::Forward) return;
  const auto [piece, pass, micro_batch] = hand_->action;
  if (!place_of(*target_.schedule(), hand_->action)) return;
  const bool is_whole = pass == Pass::Backward;
  select(Action{piece, is_whole ? Pass::InputGrad : Pass::Backward, micro_batch});
  target_.commit(is_whole ? QObject::tr("Split a backward pass") : QObject::tr("Join a backward pass"),
                 with_split_toggled(*target_.schedule(), piece, micro_batch));
}

void OrderTool::split_all(bool split) {
  select(std::nullopt);
  if (!can_edit()) return;
  if (Schedule order = with_all_split(*target_.schedule(), split); order != *target_.schedule())
    target_.commit(split ? QObject::tr("Split backward passes") : QObject::tr("Join backward passes"),
                   std::move(order));
}

}  // namespace stagecut::ui
