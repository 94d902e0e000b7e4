#include "core/schedule/edit_order.h"

#include <span>

#include "core/base/lists.h"

namespace stagecut {
namespace {

/// Splits or joins the backward passes that `is_chosen` picks.
template <class Chosen>
std::vector<Action> resplit(const std::vector<Action>& order, bool split, const Chosen& is_chosen) {
  std::vector<Action> result;
  for (const Action& action : order) {
    const auto add = [&](Pass pass) { result.push_back({action.piece, pass, action.micro_batch}); };
    const bool is_half = action.pass == Pass::InputGrad || action.pass == Pass::WeightGrad;
    if (is_chosen(action) && split && action.pass == Pass::Backward) {
      add(Pass::InputGrad);
      add(Pass::WeightGrad);
    } else if (is_chosen(action) && !split && is_half) {
      if (action.pass == Pass::InputGrad) add(Pass::Backward);
    } else {
      add(action.pass);
    }
  }
  return result;
}

}  // namespace

BlockRef place_of(const Schedule& schedule, const Action& action) {
  if (!action.piece || action.piece.index >= schedule.pieces()) return {};
  const StageId stage = schedule.stage_of_piece[action.piece];
  const int position = index_of(schedule.orders[stage], action);
  return position < 0 ? BlockRef{} : BlockRef{stage, position};
}

Schedule with_pass_moved(Schedule schedule, BlockRef from, int position) {
  std::vector<Action>& order = schedule.orders[from.stage];
  const Action action = order[from.position];
  order.erase(order.begin() + from.position);
  order.insert(order.begin() + std::clamp(position, 0, length(order)), action);
  return schedule;
}

Schedule with_split_toggled(Schedule schedule, PieceId piece, int micro_batch) {
  std::vector<Action>& order = schedule.orders[schedule.stage_of_piece[piece]];
  const bool is_whole = contains(order, Action{piece, Pass::Backward, micro_batch});
  order = resplit(order, is_whole,
                  [&](const Action& action) { return action.piece == piece && action.micro_batch == micro_batch; });
  return schedule;
}

Schedule with_all_split(Schedule schedule, bool split) {
  for (std::vector<Action>& order : schedule.orders) order = resplit(order, split, [](const Action&) { return true; });
  return schedule;
}

// Each new stage runs its passes in the order in which they started under the old placement. A pass starts later than
// all that it waits for, so no wait can go round in a circle.
Schedule with_placement(const Schedule& schedule, const Table<PieceId, StageId>& stage_of_piece) {
  if (stage_of_piece == schedule.stage_of_piece) return schedule;
  Workload equal{.pieces = Table<PieceId, PieceTimes>(schedule.pieces(), {1, 2, 1})};
  for (const PieceId piece : schedule.piece_ids() | std::views::drop(1))
    equal.links.push_back({piece.previous(), piece});
  std::vector<Block> blocks;
  for (const StageTimeline& row : with_stuck_passes(simulate(schedule, equal), schedule, equal).stages)
    append(blocks, row.blocks);
  std::ranges::stable_sort(blocks, {}, &Block::start);

  Schedule placed{.stage_of_piece = stage_of_piece, .micro_batches = schedule.micro_batches};
  placed.orders.resize(schedule.stages());
  for (const Block& block : blocks) placed.orders[stage_of_piece[block.action.piece]].push_back(block.action);
  return placed;
}

Timeline with_stuck_passes(Timeline timeline, const Schedule& schedule, const Workload& workload) {
  const double standstill = timeline.passes_end;
  for (const StageId stage : schedule.stage_ids()) {
    std::vector<Block>& blocks = timeline.stages[stage].blocks;
    double time = standstill;
    for (const Action& action : std::span(schedule.orders[stage]).subspan(blocks.size())) {
      blocks.push_back({action, time, time + workload.pieces[action.piece].duration_of(action.pass)});
      time = blocks.back().end;
    }
    timeline.length = std::max(timeline.length, time);
  }
  return timeline;
}

}  // namespace stagecut
