#include "core/learn/board_run.h"

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/schedule/causes.h"
#include "core/schedule/dual_pipe.h"
#include "core/schedule/edit_order.h"
#include "core/schedule/order_search.h"

namespace stagecut {
namespace {

/// Under DualPipe a stage's two pieces are each a whole stage's layers, of another copy of the model.
Table<StageId, int> chunks_of(const Board& board, const Schedule& schedule) {
  if (board.is_two_way()) return Table<StageId, int>(schedule.stages(), 1);
  Table<StageId, int> chunks(schedule.stages());
  for (const StageId stage : schedule.stage_of_piece) ++chunks[stage];
  return chunks;
}

Workload board_workload(const Board& board, const Schedule& schedule) {
  const Table<StageId, int> chunks = chunks_of(board, schedule);
  Workload workload;
  for (const PieceId piece : ids<PieceId>(board.is_two_way() ? board.stages() : schedule.pieces())) {
    const StageId stage = schedule.stage_of_piece[piece];
    const double parts = chunks[stage] * (board.times_whole_batch ? board.micro_batches : 1);
    const double backward = board.backward[stage.index] / parts;
    workload.pieces.add({board.forward[stage.index] / parts, backward, backward / 2});
    if (piece == PieceId{0}) continue;
    const double delay = schedule.stage_of_piece[piece.previous()] == stage ? 0 : board.transfer;
    workload.links.push_back({piece.previous(), piece, delay, delay});
  }
  return board.is_two_way() ? both_ways(workload) : workload;
}

Schedule named_order(const Board& board) {
  if (board.is_two_way()) return dual_pipe(board.stages(), board.micro_batches);
  const ScheduleKind kind = kind_named(board.schedule);
  const Table<PieceId, StageId> placement =
      board.placing == Placing::V
          ? zigzag_placement(board.stages(), board.chunks)
          : make_schedule(ScheduleKind::Interleaved, board.stages(), board.chunks, 1).stage_of_piece;
  if (kind != ScheduleKind::Auto)
    return with_placement(make_schedule(kind, board.stages(), board.chunks, board.micro_batches), placement);

  if (in_flight_limit(board) < board.chunks)
    fail("max-in-flight: one micro-batch alone has {} forward passes on a stage", board.chunks);
  std::vector<Schedule> rivals;
  for (const std::vector<Schedule>& group : builtin_rivals(board.stages(), board.chunks, board.micro_batches)) {
    for (const Schedule& rival : group) rivals.push_back(with_placement(rival, placement));
  }
  return search_order(rivals, board_workload(board, rivals.front()), {in_flight_limit(board)});
}

/// The whiteboard has no model, so the picture of the devices makes up layers: two for a stage that is one piece, and
/// otherwise one for each chunk.
Devices board_devices(const Board& board, const BoardRun& run) {
  Devices devices{.stage_of_piece = run.schedule.stage_of_piece, .wires = run.workload.links};
  int layer = 0;
  for (const PieceId piece : run.schedule.piece_ids()) {
    if (board.is_two_way() && piece.index == board.stages()) layer = 0;
    const bool is_whole_stage = run.chunks[run.schedule.stage_of_piece[piece]] == 1;
    devices.contents.add(is_whole_stage ? fmt::format("Layers {}-{}", layer, layer + 1)
                                        : fmt::format("Layer {}", layer));
    layer += is_whole_stage ? 2 : 1;
  }
  return devices;
}

/// The schedule's name, which also says if it was moved from its own placement, since it is seldom good on the other.
std::string board_name(const Board& board) {
  if (board.order) return "your own";
  const bool is_moved = board.schedule != name_of(ScheduleKind::Auto) &&
                        board.placing != with_options(board, {{"schedule", board.schedule}}).placing;
  return is_moved ? fmt::format("{}'s order, moved to a {}", board.schedule, board.placing == Placing::V ? "V" : "loop")
                  : board.schedule;
}

std::string held_text(double held) {
  return fmt::format("{:.4g} micro-batch{}", held, held == 1 ? "" : "es");
}

}  // namespace

double BoardRun::most_held() const {
  return held(std::ranges::max(chunks.ids(), {}, [this](StageId stage) { return held(stage); }));
}

std::string BoardRun::figures() const {
  if (!hang.empty()) return "it hangs";
  return fmt::format("step {:.4g}, bubble {}, at most {} held", timeline.length,
                     format_percent(timeline.idle_over_total()), held_text(most_held()));
}

BoardRun run_board(const Board& board) {
  BoardRun run{.name = board_name(board), .schedule = board.order ? *board.order : named_order(board)};
  run.workload = board_workload(board, run.schedule);
  run.timeline = simulate(run.schedule, run.workload);
  run.hang = describe_deadlock(run.schedule, run.timeline);
  run.timeline = with_stuck_passes(std::move(run.timeline), run.schedule, run.workload);
  run.chunks = chunks_of(board, run.schedule);
  run.devices = board_devices(board, run);
  return run;
}

std::vector<BoardRun> run_with_rival(const Board& board) {
  std::vector runs{run_board(board)};
  if (!board.rival.empty()) runs.push_back(run_board(rival_of(board)));
  return runs;
}

int in_flight_limit(const Board& board) {
  return board.max_in_flight.value_or(board.stages() * board.chunks);
}

Slide slide_of(const Board& board, const std::vector<BoardRun>& runs, const TimelineLook& look) {
  Slide slide{.title = fmt::format("{} and {}. Memory is counted in micro-batches.", counted(board.stages(), "stage"),
                                   counted(board.micro_batches, "micro-batch")),
              .look = look,
              .seconds = false};
  for (const BoardRun& run : runs) {
    slide.lanes.push_back(
        {.name = run.name, .figures = run.figures(), .timeline = run.timeline, .devices = run.devices});
    for (const StageId stage : run.chunks.ids()) slide.lanes.back().memory.add(fmt::format("{:.4g}", run.held(stage)));
  }
  return slide;
}

}  // namespace stagecut
