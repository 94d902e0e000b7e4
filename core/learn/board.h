#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/picture/draw_timeline.h"
#include "core/schedule/schedules.h"

namespace stagecut {

/// The textbook's whiteboard: a schedule with no model, in no unit, with memory counted in micro-batches.
struct Board {
  int micro_batches = 8;
  ScheduleKind schedule = ScheduleKind::OneFOneB;
  std::optional<ScheduleKind> rival;        ///< shown below it, on the same time axis
  std::vector<double> forward{1, 1, 1, 1};  ///< for each stage; its chunks share it equally
  std::vector<double> backward{2, 2, 2, 2};
  double transfer = 0;

  int stages() const { return static_cast<int>(forward.size()); }
  bool operator==(const Board&) const = default;
};

/// Sets "stages", "micro-batches", "schedule", "compare", "forward", "backward" or "transfer" from what was typed.
/// Times are one number or one for each stage. Throws an Error that names the setting.
void set_board_option(Board& board, const std::string& name, const std::string& value);

/// The settings that give this board.
std::vector<std::pair<std::string, std::string>> board_options(const Board& board);

/// "1" if all stages are alike, and otherwise "1,1,2,1".
std::string times_text(const std::vector<double>& times);

/// Half of each backward pass is taken to be its weight gradient.
Timeline run_board(const Board& board, ScheduleKind kind);

/// The forward passes of a stage that have begun by `time`, and whose backward pass is not wholly done.
int in_flight_at(const StageTimeline& stage, double time);

/// Beside a timeline of the same height: each stage's time as a bar, and what it holds at `moment`, or else at its
/// peak.
Drawing draw_board_stages(const Board& board, const Timeline& timeline, ScheduleKind kind, Size size,
                          const Palette& palette, std::optional<double> moment);

/// In that drawing, the bars start at kBoardBarLeft, and one unit of time is this wide.
double board_bar_scale(const Board& board);
inline constexpr double kBoardBarLeft = 12;

}  // namespace stagecut
