#include "core/schedule/schedules.h"

#include <algorithm>
#include <array>
#include <deque>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/text.h"

namespace stagecut {
namespace {

using Order = std::vector<Action>;

/// The stage whose order is being listed.
struct Seat {
  StageId stage;
  int stages = 1;
  int chunks = 1;
  int micro_batches = 1;
  std::optional<int> round_size;

  int earlier_stages() const { return stage.index; }
  int later_stages() const { return stages - 1 - stage.index; }
  PieceId looped_piece(int chunk) const { return {(chunk * stages) + stage.index}; }
};

bool is_v_shaped(ScheduleKind kind) {
  return kind == ScheduleKind::ZbV || kind == ScheduleKind::DualPipeV || kind == ScheduleKind::VHalf ||
         kind == ScheduleKind::VMin;
}

/// Micro-batches go through all the chunks in rounds of at least `stages`. Where PyTorch cannot make equal rounds and
/// gives up, the first ones here take one more.
std::vector<int> round_sizes(const Seat& seat) {
  if (seat.round_size) {
    std::vector<int> sizes(seat.micro_batches / *seat.round_size, *seat.round_size);
    const int rest = seat.micro_batches % *seat.round_size;
    if (sizes.empty() || rest >= seat.stages) sizes.push_back(0);
    sizes.back() += rest;
    return sizes;
  }
  const int rounds = std::max(1, seat.micro_batches / seat.stages);
  std::vector<int> sizes(rounds, seat.micro_batches / rounds);
  for (int i = 0; i < seat.micro_batches % rounds; ++i) ++sizes[i];
  return sizes;
}

/// One pass over everything, round by round. Backward passes take the chunks from the last.
Order in_rounds(const Seat& seat, const std::vector<int>& sizes, Pass pass) {
  Order order;
  order.reserve(static_cast<size_t>(seat.chunks) * seat.micro_batches);
  int first = 0;
  for (const int size : sizes) {
    for (int step = 0; step < seat.chunks; ++step) {
      const PieceId piece = seat.looped_piece(pass == Pass::Forward ? step : seat.chunks - 1 - step);
      for (int i = first; i < first + size; ++i) order.push_back({piece, pass, i});
    }
    first += size;
  }
  return order;
}

/// All forward passes, and then all backward passes.
Order breadth_first(const Seat& seat, bool last_in_first_out) {
  Order order = in_rounds(seat, {seat.micro_batches}, Pass::Forward);
  for (Action action : in_rounds(seat, {seat.micro_batches}, Pass::Backward)) {
    if (last_in_first_out) action.micro_batch = seat.micro_batches - 1 - action.micro_batch;
    order.push_back(action);
  }
  return order;
}

/// The 1F1B family. A stage warms up with `lead` forwards for each later stage, and then alternates. With a
/// `weight_delay` the backward pass is split, and each weight gradient waits for that many more input gradients.
Order alternating(const Seat& seat, int lead, std::optional<int> weight_delay) {
  const std::vector<int> sizes = round_sizes(seat);
  const Order forwards = in_rounds(seat, sizes, Pass::Forward);
  const Order backwards = in_rounds(seat, sizes, weight_delay ? Pass::InputGrad : Pass::Backward);
  const int count = length(forwards);
  // The first backward pass is of the last chunk, so a whole round must first go through all the other chunks.
  const int warm_up = std::min(count, ((seat.chunks - 1) * std::ranges::max(sizes)) + (lead * seat.later_stages()));
  Order order(forwards.begin(), forwards.begin() + warm_up);
  order.reserve((weight_delay ? 3 : 2) * forwards.size());
  for (int i = 0; i < count + weight_delay.value_or(0); ++i) {
    if (warm_up + i < count) order.push_back(forwards[warm_up + i]);
    if (i < count) order.push_back(backwards[i]);
    if (weight_delay && i >= *weight_delay) {
      const Action& delayed = backwards[i - *weight_delay];
      order.push_back({delayed.piece, Pass::WeightGrad, delayed.micro_batch});
    }
  }
  return order;
}

/// The two pieces of a stage in a V: one on the way down the stages, and one on the way back up.
enum Leg : uint8_t { kDown, kUp };

/// Writes the order of a stage in a V. The patterns need enough micro-batches to fill the pipeline, so they run as if
/// there were that many, and the actions of those that do not exist are left out.
class VOrder {
 public:
  explicit VOrder(const Seat& seat) : seat_(seat) {}

  void forward(Leg leg) { add({piece(leg), Pass::Forward, forwards_[leg]++}); }
  void backward(Leg leg) { add({piece(leg), Pass::Backward, backwards_[leg]++}); }

  void input_grad(Leg leg) {
    waiting_.push_back({piece(leg), Pass::WeightGrad, backwards_[leg]});
    add({piece(leg), Pass::InputGrad, backwards_[leg]++});
  }

  /// Runs the oldest weight gradient that waits, if any does.
  void weight_grad() {
    if (waiting_.empty()) return;
    add(waiting_.front());
    waiting_.pop_front();
  }

  void both_grads(Leg leg) {
    input_grad(leg);
    weight_grad();
  }

  Order finish() {
    while (!waiting_.empty()) weight_grad();
    return std::move(order_);
  }

 private:
  PieceId piece(Leg leg) const { return {leg == kDown ? seat_.earlier_stages() : seat_.stages + seat_.later_stages()}; }

  void add(const Action& action) {
    if (action.micro_batch < seat_.micro_batches) order_.push_back(action);
  }

  Seat seat_;
  std::array<int, 2> forwards_{};
  std::array<int, 2> backwards_{};
  std::deque<Action> waiting_;
  Order order_;
};

/// Qi et al., "Zero Bubble Pipeline Parallelism", section 6.
Order zero_bubble_v(const Seat& seat) {
  const int earlier = seat.earlier_stages();
  const int later = seat.later_stages();
  const int total = std::max(seat.micro_batches, (2 * seat.stages) - 1);
  VOrder order(seat);
  // Warm up: forwards go down until the first micro-batch has come back up to this stage.
  for (int i = 0; i <= 2 * later; ++i) order.forward(kDown);
  // Forwards on both legs, until its gradient has come down from stage 0.
  for (int i = 0; i < earlier; ++i) {
    order.forward(kUp);
    order.forward(kDown);
  }
  // The upward leg alternates, until that gradient has come back for the downward one.
  for (int i = 0; i <= later; ++i) {
    order.forward(kUp);
    order.both_grads(kUp);
  }
  // Steady state: a forward and both gradients on each leg.
  for (int i = seat.stages; i < total; ++i) {
    if (i + later < total) order.forward(kDown);
    order.both_grads(kDown);
    order.forward(kUp);
    order.both_grads(kUp);
  }
  // Cool down: other stages wait for the input gradients, so weight gradients are put off to fill the last gaps.
  for (int i = 0; i < earlier; ++i) {
    order.input_grad(kDown);
    order.input_grad(kUp);
  }
  for (int i = 0; i <= later; ++i) order.both_grads(kDown);
  return order.finish();
}

/// DeepSeek's DualPipeV. A forward and a backward that it overlaps are listed one after the other.
Order dual_pipe_v(const Seat& seat) {
  const int later = seat.later_stages();
  const int total = std::max(seat.micro_batches, 2 * seat.stages);
  VOrder order(seat);
  // Warm up: forwards on the downward leg, and then on both.
  for (int i = 0; i < 2 * later; ++i) order.forward(kDown);
  for (int i = 0; i <= seat.earlier_stages(); ++i) {
    order.forward(kDown);
    order.forward(kUp);
  }
  // The upward leg alternates, until the first gradient has come back for the downward one.
  for (int i = 0; i < later; ++i) {
    order.both_grads(kUp);
    order.forward(kUp);
  }
  // Steady state: each leg's forward is paired with the other's whole backward pass.
  for (int i = seat.stages; i < total; ++i) {
    if (i + later < total) order.forward(kDown);
    order.backward(kUp);
    order.forward(kUp);
    order.backward(kDown);
  }
  // Cool down: of the last backward passes on both legs, the second half put off their weight gradients.
  for (int i = 0; i < 2 * (seat.earlier_stages() + 1); ++i) {
    const Leg leg = i % 2 == 0 ? kUp : kDown;
    if (i <= seat.earlier_stages()) {
      order.backward(leg);
    } else {
      order.input_grad(leg);
    }
  }
  for (int i = 0; i < later; ++i) {
    order.weight_grad();
    order.input_grad(kDown);
  }
  return order.finish();
}

/// A stage has six passes for each micro-batch.
constexpr int kVPeriod = 6;

/// When a stage runs the first micro-batch's two forward passes and two input gradients, in units of one pass. The
/// micro-batch crosses the stages four times: down, up, and for the gradient down and up again. A pass starts `down`
/// after the one before it on the way down, and 1 after it on the way up. `turns` has the waits between the crossings.
std::array<int, 4> v_block(int stage, int stages, int down, const std::array<int, 3>& turns) {
  const int last = stages - 1;
  const int second = (last * down) + turns[0];
  const int third = second + last + turns[1];
  const int fourth = third + (last * down) + turns[2];
  return {stage * down, second + last - stage, third + (stage * down), fourth + last - stage};
}

/// The waits with the least sum under which no two passes meet on a stage when the block repeats every kVPeriod. It
/// tries all waits from 1 to kVPeriod. Only the first six stages are checked, since times modulo 6 repeat from there.
std::array<int, 3> v_turns(int stages, int down) {
  const auto collides = [&](const std::array<int, 3>& turns) {
    return std::ranges::any_of(indices(std::min(stages, kVPeriod)), [&](int stage) {
      std::vector<int> slots = mapped(v_block(stage, stages, down, turns), [](int time) { return time % kVPeriod; });
      sort_unique(slots);
      return slots.size() < 4;
    });
  };
  std::array best = {kVPeriod, kVPeriod, kVPeriod};
  for (int code = 0; code < kVPeriod * kVPeriod * kVPeriod; ++code) {
    const std::array turns = {1 + (code % kVPeriod), 1 + (code / kVPeriod % kVPeriod),
                              1 + (code / kVPeriod / kVPeriod)};
    if (turns[0] + turns[1] + turns[2] < best[0] + best[1] + best[2] && !collides(turns)) best = turns;
  }
  return best;
}

/// V-Half and V-Min of Qi et al., arXiv:2405.15362, section 3: one building block, repeated for each micro-batch. The
/// quicker it goes down the stages, the shorter an activation lives. Weight gradients take the first free slots.
Order repeated_v(const Seat& seat, int down) {
  const std::array times = v_block(seat.stage.index, seat.stages, down, v_turns(seat.stages, down));
  const PieceId first{seat.earlier_stages()};
  const PieceId second{seat.stages + seat.later_stages()};
  std::vector<std::pair<int, Action>> block = {{times[0], {first, Pass::Forward}},
                                               {times[1], {second, Pass::Forward}},
                                               {times[2], {second, Pass::InputGrad}},
                                               {times[3], {first, Pass::InputGrad}}};
  for (const int gradient : {2, 3}) {
    int time = times[gradient];
    while (std::ranges::any_of(block, [&](const auto& each) { return (each.first - time) % kVPeriod == 0; })) ++time;
    block.push_back({time, {block[gradient].second.piece, Pass::WeightGrad}});
  }
  std::vector<std::pair<int, Action>> all;
  for (int i = 0; i < seat.micro_batches; ++i) {
    for (const auto& [time, action] : block) all.push_back({time + (kVPeriod * i), {action.piece, action.pass, i}});
  }
  std::ranges::sort(all);
  return mapped(all, [](const auto& each) { return each.second; });
}

Order order_of(ScheduleKind kind, const Seat& seat) {
  switch (kind) {
    case ScheduleKind::GPipe: return breadth_first(seat, false);
    case ScheduleKind::LoopedBfs: return breadth_first(seat, true);
    case ScheduleKind::OneFOneB: return alternating(seat, 1, std::nullopt);
    case ScheduleKind::Interleaved: return alternating(seat, 2, std::nullopt);
    case ScheduleKind::Auto:  // until the times are known
    case ScheduleKind::ZbH1:
    case ScheduleKind::InterleavedZb: return alternating(seat, 1, seat.earlier_stages());
    case ScheduleKind::ZbH2: return alternating(seat, 2, 2 * seat.earlier_stages());
    case ScheduleKind::ZbV: return zero_bubble_v(seat);
    case ScheduleKind::DualPipeV: return dual_pipe_v(seat);
    case ScheduleKind::VHalf: return repeated_v(seat, 2);
    case ScheduleKind::VMin: return repeated_v(seat, 1);
  }
  return {};
}

bool is_looped(ScheduleKind kind) {
  return kind == ScheduleKind::Interleaved || kind == ScheduleKind::LoopedBfs || kind == ScheduleKind::InterleavedZb;
}

}  // namespace

std::vector<ScheduleKind> fixed_schedules() {
  using enum ScheduleKind;
  return {OneFOneB, GPipe, Interleaved, LoopedBfs, ZbH1, ZbH2, InterleavedZb, ZbV, DualPipeV, VHalf, VMin};
}

std::vector<int> other_round_sizes(int stages, int chunks, int micro_batches) {
  constexpr int kMostRoundSizes = 16;
  std::vector<int> sizes;
  for (int size = stages; chunks > 1 && size <= micro_batches && length(sizes) < kMostRoundSizes; size += stages)
    sizes.push_back(size);
  return sizes;
}

int default_chunks(ScheduleKind kind) {
  return is_looped(kind) || is_v_shaped(kind) ? 2 : 1;
}

bool allows_chunks(ScheduleKind kind, int chunks) {
  return is_looped(kind) || kind == ScheduleKind::Auto ? chunks >= 1 : chunks == default_chunks(kind);
}

Table<PieceId, StageId> zigzag_placement(int stages, int chunks) {
  Table<PieceId, StageId> placement;
  for (int chunk = 0; chunk < chunks; ++chunk) {
    for (int step = 0; step < stages; ++step) placement.add(StageId{chunk % 2 == 0 ? step : stages - 1 - step});
  }
  return placement;
}

Schedule make_schedule(ScheduleKind kind, int stages, int chunks, int micro_batches, std::optional<int> round_size) {
  if (!allows_chunks(kind, chunks)) {
    fail(
        "this schedule has {} on each stage, not {}; interleaved, looped-bfs and interleaved-zb take any number of "
        "chunks",
        counted(default_chunks(kind), "chunk"), chunks);
  }
  Schedule schedule{.micro_batches = micro_batches};
  if (is_v_shaped(kind)) {
    schedule.stage_of_piece = zigzag_placement(stages, chunks);
  } else {
    for (int piece = 0; piece < stages * chunks; ++piece) schedule.stage_of_piece.add(StageId{piece % stages});
  }
  for (const StageId stage : ids<StageId>(stages))
    schedule.orders.add(order_of(kind, {stage, stages, chunks, micro_batches, round_size}));
  return schedule;
}

Schedule forward_only(Schedule schedule) {
  for (Order& order : schedule.orders)
    std::erase_if(order, [](const Action& action) { return action.pass != Pass::Forward; });
  return schedule;
}

}  // namespace stagecut
