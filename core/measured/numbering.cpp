#include "core/measured/numbering.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/base/numbers.h"
#include "core/schedule/schedules.h"

namespace stagecut {
namespace {

constexpr int kMostInferredChunks = 32;

/// Keeps the steps with the commonest number of passes, since a trace may start or end inside a step. Of two numbers
/// that are equally common, the larger is taken for a whole step's.
void drop_partial_steps(RecordedRank& rank, Recording& recording) {
  std::map<size_t, int> counts;
  for (const RecordedStep& step : rank.steps) counts[step.passes.size()] += step.passes.empty() ? 0 : 1;
  std::pair<int, size_t> usual;  // how many steps have it, and the number of passes
  for (const auto& [passes, steps] : counts) usual = std::max(usual, std::pair(steps, passes));
  std::erase_if(rank.steps, [](const RecordedStep& step) { return step.passes.empty(); });
  if (std::erase_if(rank.steps, [&](const RecordedStep& step) { return step.passes.size() != usual.second; }) > 0)
    recording.remark(Code::RunInferred, "Steps with another number of passes than the rest are left out.");
}

/// Whether the rank alternates forward and backward passes exactly as the schedule has its stage do.
bool has_same_passes(const Schedule& schedule, const RecordedRank& rank) {
  return std::ranges::equal(schedule.orders[StageId{rank.stage}], rank.steps.front().passes, {}, &Action::pass,
                            [](const RecordedPass& pass) { return pass.action.pass; });
}

/// The first built-in schedule that agrees with every rank. A stage runs chunks x micro-batches forward passes, so the
/// divisors of that count are tried as chunks, fewest first: with the usual round size, and then with the others.
std::optional<Schedule> schedule_with_same_passes(const Recording& recording) {
  const auto is_forward = [](const RecordedPass& pass) { return pass.action.pass == Pass::Forward; };
  const int64_t forwards = std::ranges::count_if(recording.ranks.front().steps.front().passes, is_forward);
  if (forwards == 0 || forwards * recording.stages > limits::kPasses) return std::nullopt;
  const auto attempt = [&](ScheduleKind kind, int chunks, std::optional<int> round) -> std::optional<Schedule> {
    Schedule schedule = make_schedule(kind, recording.stages, chunks, static_cast<int>(forwards / chunks), round);
    const auto agrees = [&](const RecordedRank& rank) { return has_same_passes(schedule, rank); };
    return std::ranges::all_of(recording.ranks, agrees) ? std::optional(std::move(schedule)) : std::nullopt;
  };
  std::vector<int> chunk_counts;
  for (const int64_t chunks : divisors(forwards, kMostInferredChunks)) {
    if (recording.micro_batches == 0 || chunks * recording.micro_batches == forwards)
      chunk_counts.push_back(static_cast<int>(chunks));
  }
  for (const int chunks : chunk_counts) {
    for (const ScheduleKind kind : chunks == 1 ? std::vector{ScheduleKind::OneFOneB, ScheduleKind::GPipe}
                                               : std::vector{ScheduleKind::Interleaved}) {
      if (auto schedule = attempt(kind, chunks, std::nullopt)) return schedule;
    }
  }
  for (const int chunks : chunk_counts) {
    for (const int round : other_round_sizes(recording.stages, chunks, static_cast<int>(forwards / chunks))) {
      if (auto schedule = attempt(ScheduleKind::Interleaved, chunks, round)) return schedule;
    }
  }
  return std::nullopt;
}

/// Fills in what is still unnamed: the piece is the stage's only one, and micro-batches count up in running order.
void number_in_order(RecordedStep& step, int stage) {
  std::map<std::pair<PieceId, Pass>, int> counts;
  for (RecordedPass& pass : step.passes) {
    Action& action = pass.action;
    if (!action.piece) action.piece = PieceId{stage};
    const int next = counts[{action.piece, action.pass}]++;
    if (action.micro_batch < 0) action.micro_batch = next;
  }
}

}  // namespace

void number_passes(Recording& recording) {
  for (RecordedRank& rank : recording.ranks) drop_partial_steps(rank, recording);
  std::erase_if(recording.ranks, [](const RecordedRank& rank) { return rank.steps.empty(); });
  if (recording.ranks.empty()) return;

  const bool names_pieces = static_cast<bool>(recording.ranks.front().steps.front().passes.front().action.piece);
  const std::optional<Schedule> schedule = names_pieces ? std::nullopt : schedule_with_same_passes(recording);
  if (schedule && schedule->pieces() > recording.stages) {
    recording.remark(Code::RunInferred,
                     fmt::format("The files name no chunks. Their order is that of {} interleaved ones.",
                                 schedule->pieces() / recording.stages));
  }
  if (!names_pieces && !schedule)
    recording.remark(Code::RunInferred,
                     "The passes follow no known schedule, so they are numbered in order, with one chunk.");
  for (RecordedRank& rank : recording.ranks) {
    for (RecordedStep& step : rank.steps) {
      for (int i = 0; schedule && i < length(step.passes); ++i) {
        const Action& planned = schedule->orders[StageId{rank.stage}][i];
        if (step.passes[i].action.micro_batch < 0 && step.passes[i].action.pass == planned.pass)
          step.passes[i].action = planned;
      }
      number_in_order(step, rank.stage);
    }
  }
}

}  // namespace stagecut
