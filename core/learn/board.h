#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/json.h"
#include "core/options/options.h"
#include "core/schedule/actions.h"

namespace stagecut {

/// Where a stage's later chunks lie: in the same order as its first, or alternately up and down the stages.
enum class Placing : uint8_t { Loop, V };

/// The textbook's whiteboard: a schedule with no model. Its times have no unit, and memory is counted in micro-batches.
struct Board {
  int micro_batches = 8;
  std::string schedule = "1f1b";  ///< one of board_schedules()
  int chunks = 1;
  Placing placing = Placing::Loop;
  std::optional<Schedule> order;     ///< the user's own, in place of what the three above give
  std::optional<int> max_in_flight;  ///< for "auto"; without it, what 1F1B's first stage holds
  std::string rival;                 ///< if not empty, a schedule that is shown below, on the same time axis

  std::vector<double> forward{1, 1, 1, 1};  ///< for each stage; its chunks share it equally
  std::vector<double> backward{2, 2, 2, 2};
  bool times_whole_batch = false;  ///< those times are for the batch, and its micro-batches share them
  double transfer = 0;

  int stages() const { return static_cast<int>(forward.size()); }
  bool is_two_way() const;
  bool operator==(const Board&) const = default;
};

inline constexpr int kBoardStages = 64;
inline constexpr int kBoardChunks = 8;
inline constexpr int kBoardMicroBatches = 1024;

/// A plan's schedules, and the two-way "dualpipe".
Strings board_schedules();

/// `schedule` must be one of board_schedules(), and not "dualpipe", which has no ScheduleKind.
ScheduleKind kind_named(const std::string& schedule);

/// The settings that give this board, in the order in which they must be set.
OptionValues board_options(const Board& board);
Strings board_option_names();
std::string board_option(const Board& board, const std::string& name);

/// Sets one setting from the text that was typed. One that changes the schedule or its sizes drops the user's own
/// order. Throws an Error that names the setting.
void set_board_option(Board& board, const std::string& name, const std::string& value);

/// The board under some settings, which may be in any order.
Board with_options(Board board, OptionValues options);

/// A board with the same sizes and times, and with this board's rival as its schedule.
Board rival_of(const Board& board);

/// Options as a lesson, a board or an answer has them in JSON. A list repeats its option.
OptionValues parse_options(const std::optional<Field>& field);
nlohmann::ordered_json board_json(const Board& board);

}  // namespace stagecut
