#include "core/measured/findings.h"

#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/base/text.h"
#include "core/base/units.h"

namespace stagecut {
namespace {

// These thresholds are judgements, not derived. Healthy ranks of the measured GPU runs differ by up to 5%.
constexpr double kOutstanding = 1.1;   ///< a rank or stage is slow above this multiple of the usual load
constexpr double kLeastShare = 0.02;   ///< a cause that costs less of the step is not reported
constexpr double kUsualPauses = 0.05;  ///< share of the step that any run loses between passes
constexpr double kUsualUpdate = 0.1;   ///< share of the step that any run spends outside its passes

class Investigation {
 public:
  Investigation(MeasuredRun& run, std::span<const RankTimes> ranks) : run_(run), ranks_(ranks) {}

  /// Sets slow ranks aside, and gives each piece the mean times of the rest. A rank is compared with the lower median
  /// of its stage's ranks, so that of two ranks the faster is the yardstick.
  void find_typical_times() {
    run_.pieces.resize(run_.stage_of_piece.size());
    Table<StageId, std::vector<const RankTimes*>> by_stage(run_.stages.size());
    for (const RankTimes& rank : ranks_) by_stage[rank.stage].push_back(&rank);
    for (const StageId stage : by_stage.ids()) {
      std::vector<const RankTimes*>& peers = by_stage[stage];
      if (peers.empty()) continue;
      is_replicated_ = is_replicated_ || (peers.size() > 1 && run_.replicas > 1);
      std::ranges::stable_sort(peers, {}, &RankTimes::load_s);
      const double usual_s = peers[(peers.size() - 1) / 2]->load_s();
      const size_t slow_before = slow_.size();
      while (peers.back()->load_s() > kOutstanding * usual_s) {
        slow_.push_back(peers.back());
        peers.pop_back();
      }
      for (const RankTimes* rank : peers) add_share(*rank, 1.0 / length(peers));
      if (slow_.size() > slow_before && run_.load_s(stage) > 0)
        run_.stages[stage].slowness = slow_[slow_before]->load_s() / run_.load_s(stage);
    }
  }

  /// Prices each cause against `healthy_s`, the replay with typical times on every rank. What the measured passes took
  /// beyond the replay with the slow ranks is put down to pauses.
  void find_causes(double passes_s) {
    if (!run_.slowest_stage()) return;
    schedule_ = schedule_of(run_);
    const Workload typical = workload_of(run_);
    const double healthy_s = replay(typical);
    const double as_run_s = std::max(replay_with_slow_ranks(typical), healthy_s);
    step_s_ = std::max(run_.step_s, as_run_s);
    blame_slow_ranks(as_run_s - healthy_s);
    blame_heavy_stages(typical, healthy_s);
    if (const double lost_s = healthy_s - replay(with_free_transfers(typical)); lost_s > 2 * kLeastShare * step_s_) {
      blame(Code::SlowTransfers, lost_s,
            fmt::format("A transfer between stages takes {}", format_seconds(run_.transfer_s)),
            "Keep neighbouring stages on one node, overlap the transfers, or use fewer chunks.");
    }
    if (run_.update_s > kUsualUpdate * step_s_) {
      blame(Code::LongUpdate, run_.update_s,
            "The pipeline stands still while gradients are summed, weights are updated and data is loaded",
            "Overlap the replicas' traffic, or take more micro-batches in a step.");
    }
    const bool has_every_piece = std::ranges::all_of(run_.pieces, [](const auto& times) { return times.has_value(); });
    if (has_every_piece && passes_s - as_run_s > kUsualPauses * step_s_) {
      blame(Code::Pauses, passes_s - as_run_s, "Passes start later than their inputs allow, or vary in length",
            "Look for data loading, garbage collection, a host that cannot keep up, or sequences of unequal length.");
    }
    std::ranges::stable_sort(run_.losses, std::greater(), &Loss::seconds);
  }

 private:
  void add_share(const RankTimes& rank, double share) {
    for (const auto& [piece, times] : rank.pieces) {
      std::optional<PieceTimes>& sum = run_.pieces[piece];
      if (!sum) sum.emplace();
      for (const auto part : {&PieceTimes::forward, &PieceTimes::backward, &PieceTimes::weight_grad})
        (*sum).*part += share * times.*part;
    }
  }

  /// The simulated length of a step. If the number of micro-batches is unknown, the times are sums over a step and
  /// cannot be simulated, so the busiest stage's load stands in.
  double replay(const Workload& workload) const {
    if (run_.micro_batches > 0) return simulate(schedule_, workload).length;
    return std::ranges::max(
        mapped(workload.pieces, [](const PieceTimes& times) { return times.forward + times.backward; }));
  }

  /// Replicas wait for each other, so the slowest pipeline sets the step.
  double replay_with_slow_ranks(const Workload& typical) const {
    std::map<int, Workload> pipelines;
    for (const RankTimes* rank : slow_) {
      Workload& workload = pipelines.try_emplace(rank->pipeline, typical).first->second;
      for (const auto& [piece, times] : rank->pieces) workload.pieces[piece] = times;
    }
    double longest_s = 0;
    for (const auto& [number, workload] : pipelines) longest_s = std::max(longest_s, replay(workload));
    return longest_s;
  }

  std::vector<PieceId> pieces_on(StageId stage) const {
    std::vector<PieceId> pieces;
    std::ranges::copy_if(run_.pieces.ids(), std::back_inserter(pieces),
                         [&](PieceId piece) { return run_.stage_of_piece[piece] == stage; });
    return pieces;
  }

  void blame(Code cause, double lost_s, const std::string& finding, std::string_view advice,
             std::vector<PieceId> pieces = {}) {
    run_.losses.push_back({cause, lost_s});
    run_.problems.push_back({Severity::Warning,
                             cause,
                             fmt::format("{}, which costs the measured step {} ({}). {}", finding,
                                         format_seconds(lost_s), format_percent(lost_s / step_s_), advice),
                             {},
                             std::move(pieces)});
  }

  void blame_slow_ranks(double lost_s) {
    if (slow_.empty() || lost_s < kLeastShare * step_s_) return;
    std::vector<PieceId> pieces;
    const Strings names = mapped(slow_, [&](const RankTimes* rank) {
      append(pieces, pieces_on(rank->stage));
      const double usual_s = run_.load_s(rank->stage) / run_.stages[rank->stage].slowness;
      return fmt::format("{} on stage {} takes {:.2f} times as long", rank->name, rank->stage,
                         rank->load_s() / usual_s);
    });
    sort_unique(pieces);
    blame(Code::SlowRank, lost_s, capitalised(listed(names)) + " as the stage's other ranks",
          "That is the device and not the cut, so check or replace it.", pieces);
  }

  /// An uneven cut costs what the replay gains when every stage is scaled to the mean load.
  void blame_heavy_stages(Workload workload, double healthy_s) {
    Table<StageId, double> loads(run_.stages.size());
    double mean_s = 0;
    for (const PieceId piece : run_.pieces.ids()) {
      const double load_s = workload.pieces[piece].forward + workload.pieces[piece].backward;
      loads[run_.stage_of_piece[piece]] += load_s;
      mean_s += load_s / loads.size();
    }
    for (const PieceId piece : run_.pieces.ids()) {
      const double scale = mean_s / std::max(loads[run_.stage_of_piece[piece]], 1e-300);
      for (const auto part : {&PieceTimes::forward, &PieceTimes::backward, &PieceTimes::weight_grad})
        workload.pieces[piece].*part *= scale;
    }
    const StageId heaviest = std::ranges::max(loads.ids(), {}, [&](StageId stage) { return loads[stage]; });
    const double lost_s = healthy_s - replay(workload);
    if (loads[heaviest] <= kOutstanding * mean_s || lost_s < kLeastShare * step_s_) return;
    blame(Code::HeavyStage, lost_s,
          fmt::format("Stage {} works for {}, against a mean of {}{}", heaviest, format_seconds(loads[heaviest]),
                      format_seconds(mean_s), is_replicated_ ? ", in every replica" : ""),
          is_replicated_ ? "Move layers off it."
                         : "Move layers off it. With one replica measured, a slow device would look the same.",
          pieces_on(heaviest));
  }

  MeasuredRun& run_;
  std::span<const RankTimes> ranks_;
  std::vector<const RankTimes*> slow_;  ///< the slowest of each stage first
  bool is_replicated_ = false;
  Schedule schedule_;
  double step_s_ = 0;
};

}  // namespace

double RankTimes::load_s() const {
  double seconds = 0;
  for (const auto& [piece, times] : pieces) seconds += times.forward + times.backward;
  return seconds;
}

void add_times_and_findings(MeasuredRun& run, std::span<const RankTimes> ranks, double passes_s) {
  Investigation investigation(run, ranks);
  investigation.find_typical_times();
  investigation.find_causes(passes_s);
}

Problem out_of_memory(int rank, StageId stage, double wanted_bytes) {
  return {Severity::Warning,
          Code::RanOutOfMemory,
          fmt::format("In the measured run, rank {} on stage {} ran out of memory when it wanted {} in all.", rank,
                      stage, format_bytes(wanted_bytes)),
          {},
          {PieceId{stage.index}}};
}

}  // namespace stagecut
