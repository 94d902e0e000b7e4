#include "core/solve/own_order.h"

#include "core/schedule/schedule_csv.h"

namespace stagecut {

void state_order(Request& request, const Schedule& order) {
  request.schedule.reset();
  request.round_size.reset();
  request.max_in_flight.reset();
  request.schedule_file = {"order.csv", schedule_csv(order)};
}

Solution with_order(Solution before, Schedule order) {
  state_order(before.plan.request, order);
  before.plan.setup.schedule_kind.reset();
  before.plan.setup.schedule = std::make_shared<const Schedule>(std::move(order));
  return with_cut(before, before.plan.cut);
}

}  // namespace stagecut
