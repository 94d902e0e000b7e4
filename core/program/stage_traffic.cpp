#include "core/program/stage_traffic.h"

#include "core/base/lists.h"

namespace stagecut {
namespace {

void add_sends(const Analysis& analysis, StageId stage, std::vector<PassSpan>& spans) {
  std::vector<const Transfer*> transfers;
  for (const Transfer& transfer : analysis.transfers) {
    const bool touches =
        analysis.pieces[transfer.from_piece].stage == stage || analysis.pieces[transfer.to_piece].stage == stage;
    if (touches && !transfer.parameter && !transfer.goes_back()) transfers.push_back(&transfer);
  }
  double free_at = 0;
  for (const Block& block : analysis.timeline.stages[stage].blocks) {
    if (block.action.pass == Pass::WeightGrad) continue;
    const bool forward = block.action.pass == Pass::Forward;
    for (const Transfer* transfer : transfers) {
      const double seconds = forward ? transfer->forward_s : transfer->backward_s;
      if ((forward ? transfer->from_piece : transfer->to_piece) != block.action.piece || seconds == 0) continue;
      const double start = std::max(free_at, block.end);
      free_at = start + seconds;
      spans.push_back({start, free_at, forward ? Phase::Forward : Phase::InputGrad, -1, "Send", Parallelism::Pipeline,
                       transfer->bytes});
    }
  }
}

/// What is hidden of a reduction comes just before what is waited for. What is hidden of a gather runs on into the
/// next step, and so is shown at this one's start.
void add_update_traffic(const Analysis& analysis, StageId stage, std::vector<PassSpan>& spans) {
  const auto add = [&](const TrafficSpan& span, double start, double seconds) {
    if (seconds <= 0) return;
    spans.push_back(
        {start, start + seconds, Phase::Update, -1, span.op, span.parallelism, span.bytes * seconds / span.seconds});
  };
  for (const UpdateBlock& block : analysis.timeline.stages[stage].update) {
    const bool gathers = block.part == UpdatePart::Gather;
    double end = block.end;
    double next_step_s = 0;
    for (const TrafficSpan& span : analysis.stages[stage].traffic_of(block.part)) {
      const double here_s = gathers ? span.waited_s : span.seconds;
      end -= here_s;
      add(span, end, here_s);
      add(span, next_step_s, span.seconds - here_s);
      next_step_s += span.seconds - here_s;
    }
  }
}

}  // namespace

std::vector<PassSpan> traffic_outside_passes(const Analysis& analysis, StageId stage) {
  std::vector<PassSpan> spans;
  add_sends(analysis, stage, spans);
  add_update_traffic(analysis, stage, spans);
  std::ranges::stable_sort(spans, {}, &PassSpan::start);
  return spans;
}

}  // namespace stagecut
