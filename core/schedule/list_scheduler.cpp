#include "core/schedule/list_scheduler.h"

#include <queue>

#include <cmath>
#include <deque>

#include "core/base/lists.h"

namespace stagecut {
namespace {

class ListScheduler {
 public:
  ListScheduler(const Schedule& placement, const Workload& workload, const OrderLimits& limits,
                const Table<StageId, Policy>& policies)
      : workload_(workload),
        limits_(limits),
        policies_(policies),
        schedule_{Table<StageId, std::vector<Action>>(placement.stages()), placement.stage_of_piece,
                  placement.micro_batches},
        pieces_(placement.pieces()),
        stages_(placement.stages()) {
    for (const PieceId piece : placement.piece_ids()) stages_[placement.stage_of_piece[piece]].pieces.push_back(piece);
    for (const Link& link : workload.links) {
      if (link.from >= link.to) continue;
      pieces_[link.to].sources[kAhead].emplace_back(link.from, link.forward_delay);
      pieces_[link.from].sources[kBack].emplace_back(link.to, link.backward_delay);
      pieces_[link.from].sending[kAhead] += link.forward_delay;
      pieces_[link.to].sending[kBack] += link.backward_delay;
    }
  }

  Schedule run() && {
    for (const StageId stage : stages_.ids()) wake(stage, 0);
    while (!calls_.empty()) {
      const auto [time, stage] = calls_.top();
      calls_.pop();
      if (time == stages_[stage].next_call) decide(stage, time);
    }
    return std::move(schedule_);
  }

 private:
  /// Forward passes go ahead, and input gradients go back.
  enum Way : uint8_t { kAhead, kBack };

  struct PieceState {
    std::array<std::vector<std::pair<PieceId, double>>, 2> sources;  ///< with their delays
    std::array<double, 2> sending{};                                 ///< how long its transfers take
    std::array<std::vector<double>, 2> ends;  ///< of the forward passes and the input gradients so far
  };

  struct StageState {
    std::vector<PieceId> pieces;
    std::deque<Action> weight_grads;
    double free_at = 0;
    double next_call = HUGE_VAL;  ///< when it decides next; its other entries in `calls_` are out of date
    double bytes = 0;
    int in_flight = 0;
    Way last = kBack;
  };

  /// The next pass one way, and when its inputs are there.
  struct Next {
    PieceId piece;
    double time = HUGE_VAL;
  };

  /// The passes that a piece has started one way, which is also the number of its next micro-batch.
  int count(PieceId piece, Way way) const { return length(pieces_[piece].ends[way]); }

  /// When the inputs of a piece's next pass are there. Infinite if it has none left, or a source has yet to start.
  double arrival(PieceId piece, Way way) const {
    const int micro_batch = count(piece, way);
    if (micro_batch == (way == kAhead ? schedule_.micro_batches : count(piece, kAhead))) return HUGE_VAL;
    double time = 0;
    for (const auto& [source, delay] : pieces_[piece].sources[way]) {
      if (micro_batch >= count(source, way)) return HUGE_VAL;
      time = std::max(time, pieces_[source].ends[way][micro_batch] + delay);
    }
    return time;
  }

  /// Whether a forward pass leaves room for the oldest micro-batch to finish on this stage.
  bool has_room(StageId id, PieceId piece) const {
    const StageState& stage = stages_[id];
    const int oldest =
        std::ranges::min(stage.pieces | std::views::transform([&](PieceId each) { return count(each, kBack); }));
    if (count(piece, kAhead) == oldest && stage.weight_grads.empty()) return true;
    int in_flight = stage.in_flight;
    double bytes = stage.bytes;
    double headroom = 0;
    for (const PieceId each : stage.pieces) {
      const bool is_to_come = each == piece || count(each, kAhead) == oldest;
      in_flight += is_to_come ? 1 : 0;
      if (limits_.memory.empty()) continue;
      const PieceMemory& memory = limits_.memory[each];
      bytes += is_to_come ? memory.saved_bytes : 0;
      headroom =
          std::max({headroom, memory.rise_bytes[Pass::Forward] - memory.saved_bytes, memory.rise_bytes[Pass::InputGrad],
                    memory.change_bytes(Pass::InputGrad) + memory.rise_bytes[Pass::WeightGrad]});
    }
    return in_flight <= limits_.max_in_flight.value_or(in_flight) &&
           (limits_.memory.empty() || bytes + headroom <= limits_.room_bytes[id]);
  }

  /// The allowed pass that can start soonest, and of equals that of the oldest micro-batch.
  template <class Allowed>
  Next next_pass(StageId stage, Way way, double now, const Allowed& is_allowed) const {
    Next next;
    for (const PieceId piece : stages_[stage].pieces) {
      const double time = std::max(arrival(piece, way), now);
      const bool is_sooner =
          time < next.time || (time == next.time && next.piece && count(piece, way) < count(next.piece, way));
      if (is_sooner && is_allowed(piece)) next = {piece, time};
    }
    return next;
  }

  /// Starts the first of these that applies: a forward pass; a weight gradient, to make room for one; an input
  /// gradient; a weight gradient, to fill a gap. Otherwise the stage sleeps until its next input is due.
  void decide(StageId id, double now) {
    StageState& stage = stages_[id];
    const Policy& policy = policies_[id];
    stage.next_call = HUGE_VAL;
    bool lacks_room = false;
    const Next forward = next_pass(id, kAhead, now, [&](PieceId piece) {
      const bool fits = has_room(id, piece);
      lacks_room = lacks_room || !fits;
      return fits;
    });
    const Next gradient = next_pass(id, kBack, now, [](PieceId) { return true; });
    const bool has_weight_grad = !stage.weight_grads.empty();
    const bool prefers_forward =
        policy.first == Policy::First::Forward || (policy.first == Policy::First::InTurn && stage.last == kBack);
    const bool forward_may_start =
        forward.time == now &&
        (prefers_forward || gradient.time > now + (policy.courtesy * workload_.pieces[forward.piece].forward));
    if (forward_may_start) return start(id, {forward.piece, Pass::Forward, count(forward.piece, kAhead)}, now);
    if (has_weight_grad && lacks_room && (prefers_forward || gradient.time > now))
      return start(id, stage.weight_grads.front(), now);
    if (gradient.time == now && !(has_weight_grad && grows_past_its_room(id, gradient.piece)))
      return start(id, {gradient.piece, Pass::InputGrad, count(gradient.piece, kBack)}, now);
    const double next = std::min(forward.time == now ? HUGE_VAL : forward.time, gradient.time);
    if (has_weight_grad &&
        (next == now || next - now >= policy.patience * workload_.pieces[stage.weight_grads.front().piece].weight_grad))
      return start(id, stage.weight_grads.front(), now);
    wake(id, next);
  }

  bool grows_past_its_room(StageId id, PieceId piece) const {
    return !limits_.memory.empty() &&
           stages_[id].bytes + limits_.memory[piece].rise_bytes[Pass::InputGrad] > limits_.room_bytes[id];
  }

  void start(StageId id, Action action, double now) {
    StageState& stage = stages_[id];
    schedule_.orders[id].push_back(action);
    stage.free_at = now + workload_.pieces[action.piece].duration_of(action.pass);
    if (!limits_.memory.empty()) stage.bytes += limits_.memory[action.piece].change_bytes(action.pass);
    if (action.pass == Pass::WeightGrad) {
      stage.weight_grads.pop_front();
      --stage.in_flight;
      return wake(id, now);
    }
    const Way way = action.pass == Pass::Forward ? kAhead : kBack;
    stage.last = way;
    PieceState& piece = pieces_[action.piece];
    const double end = piece.ends[way].emplace_back(stage.free_at);
    if (way == kAhead) ++stage.in_flight;
    if (way == kBack) stage.weight_grads.push_back({action.piece, Pass::WeightGrad, action.micro_batch});
    if (workload_.sending == Sending::Blocking) stage.free_at += piece.sending[way];
    wake(id, now);
    for (const auto& [reader, delay] : piece.sources[way == kAhead ? kBack : kAhead])
      wake(schedule_.stage_of_piece[reader], end);
  }

  /// Has the stage decide again at `time`, or as soon after it as it is free, unless it will do so earlier.
  void wake(StageId id, double time) {
    StageState& stage = stages_[id];
    time = std::max(time, stage.free_at);
    if (time >= stage.next_call) return;
    stage.next_call = time;
    calls_.emplace(time, id);
  }

  const Workload& workload_;
  const OrderLimits& limits_;
  const Table<StageId, Policy>& policies_;
  Schedule schedule_;
  Table<PieceId, PieceState> pieces_;
  Table<StageId, StageState> stages_;
  std::priority_queue<std::pair<double, StageId>, std::vector<std::pair<double, StageId>>, std::greater<>> calls_;
};

}  // namespace

Schedule list_schedule(const Schedule& placement, const Workload& workload, const OrderLimits& limits,
                       const Table<StageId, Policy>& policies) {
  return ListScheduler(placement, workload, limits, policies).run();
}

}  // namespace stagecut
