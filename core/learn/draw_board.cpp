#include "core/learn/draw_board.h"

#include <cmath>

#include "core/base/lists.h"
#include "core/picture/draw_timeline.h"
#include "core/picture/timeline_blocks.h"

namespace stagecut {
namespace {

constexpr double kBoardBarWidth = 110;

double stage_time(const Board& board, int stage) {
  return board.forward[stage] + board.backward[stage];
}

double longest_stage_time(const Board& board) {
  double longest = 1e-9;
  for (const int stage : indices(board.stages())) longest = std::max(longest, stage_time(board, stage));
  return longest;
}

}  // namespace

double board_bar_scale(const Board& board) {
  const double tick = tick_step(longest_stage_time(board), 4);
  return kBoardBarWidth / (tick * (std::floor(longest_stage_time(board) / tick) + 1));
}

Board with_bar_dragged(Board board, int stage, double x, double scale) {
  const double notch = tick_step(longest_stage_time(board), 24);
  const double time = std::clamp(std::round((x - kBoardBarLeft) / scale / notch) * notch, notch, 1e9);
  const double forward_share = stage_time(board, stage) > 0 ? board.forward[stage] / stage_time(board, stage) : 1.0 / 3;
  const double fine = notch / 100;
  board.forward[stage] = std::round(time * forward_share / fine) * fine;
  board.backward[stage] = std::max(0.0, time - board.forward[stage]);
  return board;
}

Drawing draw_board_stages(const Board& board, const BoardRun& run, const TimeAxis& axis, Size size, double scale,
                          const Palette& palette, std::optional<double> moment) {
  Drawing drawing{.size = size};
  const double held_x = kBoardBarLeft + kBoardBarWidth + 22;
  const double cell = std::min(10.0, (size.width - held_x - 24) / std::max(1.0, run.most_held()));
  drawing.text({kBoardBarLeft, 10}, board.times_whole_batch ? "Time for the batch" : "Time", {palette.muted, {11}});
  drawing.text({held_x, 10}, moment ? "Held now" : "Most held at once", {palette.muted, {11}});
  for (const StageId stage : axis.stages_in_view(board.stages())) {
    const Rect row = timeline_row(run.timeline, axis, stage);
    const double height = std::clamp(row.height - 2, 1.0, 18.0);
    const double middle = row.centre().y;
    const auto bar = [&](double x, double width, Color color) {
      drawing.box({x, middle - (height / 2), width, height}, color);
    };
    const double forward = board.forward[stage.index] * scale;
    const double backward = board.backward[stage.index] * scale;
    const double held =
        moment ? 1.0 * length(held_at(run.timeline.stages[stage], *moment)) / run.chunks[stage] : run.held(stage);
    bar(kBoardBarLeft, forward, pass_color(Pass::Forward, palette));
    bar(kBoardBarLeft + forward, backward, pass_color(Pass::Backward, palette));
    if (cell < 3) bar(held_x, held * cell, palette.muted);
    for (int i = 0; cell >= 3 && i < held; ++i)
      bar(held_x + (i * cell), std::min(held - i, 1.0) * (cell - 1), palette.muted);
    drawing.box({0, row.y, held_x - 4, row.height}, {}).tag = stage.index;
    if (row.height < 10) continue;
    drawing.text({kBoardBarLeft + forward + backward + 5, middle},
                 fmt::format("{:.3g}", stage_time(board, stage.index)), {palette.ink, {12}});
    drawing.text({held_x + (held * cell) + 4, middle}, fmt::format("{:.4g}", held), {palette.ink, {12}});
  }
  return drawing;
}

}  // namespace stagecut
