#include "core/measured/clocks.h"

#include <cmath>

namespace stagecut {
namespace {

/// The least time from the end of a pass on `sender` to the start of the one that it feeds on `receiver`.
double least_gap(const RecordedStep& sender, const RecordedStep& receiver) {
  const auto is_sent = [](const Action& action) { return action.pass != Pass::WeightGrad; };
  std::map<std::tuple<int, bool, int>, double> sent_at;  // by the piece that reads it, its direction and micro-batch
  for (const auto& [action, start, end] : sender.passes) {
    const bool forward = action.pass == Pass::Forward;
    if (is_sent(action)) sent_at[{action.piece.index + (forward ? 1 : -1), forward, action.micro_batch}] = end;
  }
  double least = HUGE_VAL;
  for (const auto& [action, start, end] : receiver.passes) {
    const auto sent = sent_at.find({action.piece.index, action.pass == Pass::Forward, action.micro_batch});
    if (is_sent(action) && sent != sent_at.end()) least = std::min(least, start - sent->second);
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
      const double down = least_gap(*earlier, *own);
      const double up = least_gap(*own, *earlier);
      const bool are_neighbours = std::isfinite(down) && std::isfinite(up);
      const bool overlap = own->start < earlier->end && earlier->start < own->end;
      const bool differs = are_neighbours ? down < 0 || up < 0 : !overlap;
      if (differs) shift(*own, are_neighbours ? (up - down) / 2 : earlier->start - own->start);
      if (are_neighbours) findings.transfers_s.push_back(std::max((down + up) / 2, 0.0));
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
