#include "core/cut/witnesses.h"

#include <numeric>

#include "core/base/lists.h"
#include "core/schedule/causes.h"
#include "core/schedule/piece_memory.h"
#include "core/schedule/simulate.h"

namespace stagecut {

double Witness::of(int piece, const Terms& terms) const {
  return std::inner_product(terms.begin(), terms.end(), weights[piece].begin(), piece == 0 ? constant : 0.0);
}

double Witness::of(const std::vector<Terms>& cut) const {
  double sum = 0;
  for (int piece = 0; piece < length(cut); ++piece) sum += of(piece, cut[piece]);
  return sum;
}

Witness Witness::over(double limit) const {
  Witness scaled = *this;
  scaled.constant /= limit;
  for (double& weight : scaled.weights | std::views::join) weight /= limit;
  return scaled;
}

Witnesses::Witnesses(const Plan& plan, const Costs& costs, Table<StageId, double> after_s)
    : setup_(plan.setup), calibration_(costs.calibration), after_s_(std::move(after_s)) {}

Witness Witnesses::longest_path(const std::vector<Terms>& cut) const {
  const bool sending_blocks = !setup_.habits.overlap.pipeline;
  Workload workload{.sending = sending_blocks ? Sending::Blocking : Sending::Free};
  Table<StageId, double> tails = after_s_;
  Table<StageId, double> updates(setup_.stages);
  for (const Terms& terms : cut) {
    PerPass<double> durations;
    for (const Pass pass : kPasses) durations[pass] = terms[static_cast<int>(pass)];
    const PieceId id = workload.pieces.add(PieceTimes::from_durations(durations));
    if (id.index > 0) workload.links.push_back({id.previous(), id, cut[id.index - 1][kSendAhead], terms[kSendBack]});
    tails[setup_.stage_of(id)] += terms[kGradientSum];
    updates[setup_.stage_of(id)] += terms[kUpdate];
  }
  const Timeline timeline = simulate(*setup_.schedule, workload);
  const StageId last =
      std::ranges::max(tails.ids(), {}, [&](StageId stage) { return timeline.stages[stage].end + tails[stage]; });

  Witness witness{Measure::Step, std::vector<Terms>(cut.size()), after_s_[last]};
  const StageId longest_update = std::ranges::max(updates.ids(), {}, [&](StageId stage) { return updates[stage]; });
  for (const PieceId piece : setup_.piece_ids()) {
    witness.weights[piece.index][kGradientSum] = setup_.stage_of(piece) == last ? 1 : 0;
    witness.weights[piece.index][kUpdate] = setup_.stage_of(piece) == longest_update ? 1 : 0;
  }
  const Block* later = nullptr;
  for (const BlockRef ref : critical_path(timeline, last)) {
    const Block& block = timeline.stages[ref.stage].blocks[ref.position];
    const auto [piece, pass, micro_batch] = block.action;
    ++witness.weights[piece.index][static_cast<int>(pass)];
    // The next pass on the path waits for this one's transfer if it reads it, or if sending holds the stage up.
    const bool is_read = later != nullptr && later->waited_for && later->action.piece != piece;
    const bool is_held_up = later != nullptr && !later->waited_for && sending_blocks;
    if (pass != Pass::WeightGrad && (is_read || is_held_up))
      ++witness.weights[piece.index][pass == Pass::Forward ? kSendAhead : kSendBack];
    later = &block;
  }
  return witness;
}

Witness Witnesses::fullest_moment(const std::vector<Terms>& cut, StageId stage) const {
  const std::vector<Action>& order = setup_.schedule->orders[stage];
  // How many times a pass adds its piece's saved bytes to the level, and how many times its deferred bytes.
  const auto changes = [](Pass pass) {
    return std::pair(PieceMemory{.saved_bytes = 1}.change_bytes(pass),
                     PieceMemory{.deferred_bytes = 1}.change_bytes(pass));
  };
  double level = 0;
  std::pair<double, int> peak{-1, 0};
  for (int i = 0; i < length(order); ++i) {
    const Terms& terms = cut[order[i].piece.index];
    const auto [saved, deferred] = changes(order[i].pass);
    peak = std::max(peak, {level + terms[kRise + static_cast<int>(order[i].pass)], i});
    level += (saved * terms[kSaved]) + (deferred * terms[kDeferred]);
  }

  const double share = 1 / setup_.usable_bytes(stage);
  Witness witness{Measure::Fullness, std::vector<Terms>(cut.size()),
                  share * calibration_.extra_bytes_on(stage.index, setup_.stages)};
  std::vector<Terms>& weights = witness.weights;
  for (const Action& action : std::span(order).first(peak.second)) {
    weights[action.piece.index][kSaved] += changes(action.pass).first;
    weights[action.piece.index][kDeferred] += changes(action.pass).second;
  }
  const Action& rising = order[peak.second];
  weights[rising.piece.index][kRise + static_cast<int>(rising.pass)] = 1;
  // A stage holds the fixed bytes of all its pieces, and the buffers of the one that needs most.
  int most_buffers = rising.piece.index;
  for (const PieceId piece : setup_.piece_ids()) {
    if (setup_.stage_of(piece) != stage) continue;
    weights[piece.index][kFixed] = 1;
    if (cut[piece.index][kBuffers] > cut[most_buffers][kBuffers]) most_buffers = piece.index;
  }
  weights[most_buffers][kBuffers] = 1;
  for (double& weight : weights | std::views::join) weight *= share;
  return witness;
}

Witness Witnesses::imbalance() const {
  Terms weights{};
  weights[kSquaredLoad] = 1;
  return {Measure::Imbalance, std::vector<Terms>(setup_.pieces(), weights)};
}

}  // namespace stagecut
