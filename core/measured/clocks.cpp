#include "core/measured/clocks.h"

#include <cmath>

namespace stagecut {
namespace {

/// The least time from the end of a pass on one stage to the start of the one that it feeds on another.
struct LeastGap {
  double any = HUGE_VAL;      ///< over all such pairs of passes
  double awaited = HUGE_VAL;  ///< where the receiver stood idle before, so that the gap is the transfer and no queue
};

LeastGap least_gap(const RecordedStep& sender, const RecordedStep& receiver) {
  constexpr double kLeastIdle = 0.05;  // tuned: a gap above this share of the pass's length counts as idling
  const auto is_sent = [](const Action& action) { return action.pass != Pass::WeightGrad; };
  std::map<std::tuple<int, bool, int>, double> sent_at;  // by the piece that reads it, its direction and micro-batch
  for (const auto& [action, start, end] : sender.passes) {
    const bool forward = action.pass == Pass::Forward;
    if (is_sent(action)) sent_at[{action.piece.index + (forward ? 1 : -1), forward, action.micro_batch}] = end;
  }
  LeastGap least;
  double free_since = -HUGE_VAL;
  for (const auto& [action, start, end] : receiver.passes) {
    const bool was_idle = start - free_since > kLeastIdle * (end - start);
    free_since = end;
    const auto sent = sent_at.find({action.piece.index, action.pass == Pass::Forward, action.micro_batch});
    if (!is_sent(action) || sent == sent_at.end()) continue;
    least.any = std::min(least.any, start - sent->second);
    if (was_idle) least.awaited = std::min(least.awaited, start - sent->second);
  }
  return least;
}

void shift(RecordedStep& step, double seconds) {
  step.start += seconds;
  step.end += seconds;
  for (RecordedPass& pass : step.passes) {
    pass.start += seconds;
    pass.end += seconds;
  }
}

}  // namespace

ClockFindings align_clocks(const PipelineStep& step) {
  ClockFindings findings;
  const RecordedStep* earlier = nullptr;
  for (const auto& [stage, own] : step) {
    if (earlier != nullptr) {
      const auto [down, awaited_down] = least_gap(*earlier, *own);
      const auto [up, awaited_up] = least_gap(*own, *earlier);
      const bool are_neighbours = std::isfinite(down) && std::isfinite(up);
      const bool overlap = own->start < earlier->end && earlier->start < own->end;
      // Stages that exchange nothing give no gaps. Their clocks are doubted only if their steps do not even overlap,
      // and then the steps are made to start together.
      const bool differs = are_neighbours ? down < 0 || up < 0 : !overlap;
      if (differs) shift(*own, are_neighbours ? (up - down) / 2 : earlier->start - own->start);
      // An offset of the clocks cancels in the mean of both directions. If the clocks agree, one direction is enough.
      const bool has_both = std::isfinite(awaited_down + awaited_up);
      const double transfer_s =
          has_both || differs ? (awaited_down + awaited_up) / 2 : std::min(awaited_down, awaited_up);
      if (std::isfinite(transfer_s)) findings.transfers_s.push_back(std::max(transfer_s, 0.0));
      findings.differed = findings.differed || differs;
    }
    earlier = own;
  }
  double origin = step.begin()->second->start;
  for (const auto& [stage, own] : step) origin = std::min(origin, own->passes.front().start);
  for (const auto& [stage, own] : step) shift(*own, -origin);
  return findings;
}

}  // namespace stagecut
