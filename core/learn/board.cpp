#include "core/learn/board.h"

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/options/options.h"

namespace stagecut {
namespace {

constexpr double kBoardBarWidth = 120;

int board_count(const std::string& text, int most) {
  const auto count = parse_integer(text);
  if (!count || *count < 1 || *count > most) fail("'{}' is not a whole number from 1 to {}", text, most);
  return static_cast<int>(*count);
}

std::vector<double> board_times(const std::string& text, int stages) {
  std::vector<double> times = mapped(split(text, ','), [](std::string_view word) {
    const auto time = parse_real(word);
    if (!time || *time < 0 || *time > 1e9) fail("'{}' is not a time", trim(word));
    return *time;
  });
  if (times.size() == 1) times.resize(stages, times.front());
  if (length(times) != stages) fail("give one time, or one for each of {}", counted(stages, "stage"));
  return times;
}

ScheduleKind board_schedule(const std::string& name) {
  Request request;
  find_option("schedule").set(request, name);
  return *request.schedule;
}

}  // namespace

void set_board_option(Board& board, const std::string& name, const std::string& value) {
  within(name, [&] {
    if (name == "stages") {
      board.forward.resize(board_count(value, 64), double{board.forward.back()});
      board.backward.resize(board.forward.size(), double{board.backward.back()});
    } else if (name == "micro-batches") {
      board.micro_batches = board_count(value, 1024);
    } else if (name == "schedule") {
      board.schedule = board_schedule(value);
    } else if (name == "compare") {
      board.rival = value == "nothing" ? std::nullopt : std::optional(board_schedule(value));
    } else if (name == "forward" || name == "backward") {
      (name == "forward" ? board.forward : board.backward) = board_times(value, board.stages());
    } else if (name == "transfer") {
      board.transfer = board_times(value, 1).front();
    } else {
      fail("the whiteboard has no such setting{}",
           did_you_mean(name, mapped(board_options(board), [](const auto& option) { return option.first; })));
    }
  });
}

std::vector<std::pair<std::string, std::string>> board_options(const Board& board) {
  return {{"stages", std::to_string(board.stages())},
          {"micro-batches", std::to_string(board.micro_batches)},
          {"schedule", std::string(name_of(board.schedule))},
          {"compare", std::string(board.rival ? name_of(*board.rival) : "nothing")},
          {"forward", times_text(board.forward)},
          {"backward", times_text(board.backward)},
          {"transfer", times_text({board.transfer})}};
}

std::string times_text(const std::vector<double>& times) {
  Strings words = mapped(times, [](double time) { return fmt::format("{:g}", time); });
  if (std::ranges::count(words, words.front()) == length(words)) words.resize(1);
  return join(words, ",");
}

Timeline run_board(const Board& board, ScheduleKind kind) {
  const int chunks = default_chunks(kind);
  const Schedule schedule = make_schedule(kind, board.stages(), chunks, board.micro_batches);
  Workload workload;
  for (const PieceId piece : schedule.piece_ids()) {
    const StageId stage = schedule.stage_of_piece[piece];
    workload.pieces.add({board.forward[stage.index] / chunks, board.backward[stage.index] / chunks,
                         board.backward[stage.index] / chunks / 2});
    if (piece == PieceId{0}) continue;
    const double delay = schedule.stage_of_piece[piece.previous()] == stage ? 0 : board.transfer;
    workload.links.push_back({piece.previous(), piece, delay, delay});
  }
  return simulate(schedule, workload);
}

int in_flight_at(const StageTimeline& stage, double time) {
  int count = 0;
  for (const Block& block : stage.blocks) {
    if (block.action.pass == Pass::Forward && block.start <= time) ++count;
    if ((block.action.pass == Pass::Backward || block.action.pass == Pass::WeightGrad) && block.end <= time) --count;
  }
  return count;
}

double board_bar_scale(const Board& board) {
  double longest = 1e-9;
  for (const StageId stage : ids<StageId>(board.stages()))
    longest = std::max(longest, board.forward[stage.index] + board.backward[stage.index]);
  return kBoardBarWidth / (2 * tick_step(longest * 0.6, 1));
}

Drawing draw_board_stages(const Board& board, const Timeline& timeline, ScheduleKind kind, Size size,
                          const Palette& palette, std::optional<double> moment) {
  Drawing drawing{.size = size};
  const Rect plot = TimeAxis{size}.plot();
  const double row = plot.height / board.stages();
  const double held_x = kBoardBarLeft + kBoardBarWidth + 34;
  const double most = std::max(1, std::ranges::max(timeline.stages, {}, &StageTimeline::peak_in_flight).peak_in_flight);
  const double chunks = default_chunks(kind);
  const double cell = std::min(10 / chunks, (size.width - held_x - 26) / most);
  drawing.text({kBoardBarLeft, 10}, "Time (drag a bar)", {palette.muted, {11}});
  drawing.text({held_x, 10}, moment ? "Micro-batches held" : "Most held at once", {palette.muted, {11}});
  for (const StageId stage : ids<StageId>(board.stages())) {
    const double height = std::clamp(row - 7, 1.0, 16.0);
    const double middle = plot.y + ((stage.index + 0.5) * row) - 2;
    const double forward = board.forward[stage.index] * board_bar_scale(board);
    const double backward = board.backward[stage.index] * board_bar_scale(board);
    const int held = moment ? in_flight_at(timeline.stages[stage], *moment) : timeline.stages[stage].peak_in_flight;
    drawing.box({kBoardBarLeft, middle - (height / 2), forward, height}, palette.tint(palette.stage(stage), 0.35));
    drawing.box({kBoardBarLeft + forward, middle - (height / 2), backward, height}, palette.stage(stage));
    for (int i = 0; i < held; ++i) {
      // With chunks, several small cells make up one micro-batch's worth.
      const bool ends_whole = (i + 1) % default_chunks(kind) == 0;
      drawing.box({held_x + (i * cell), middle - (height / 2), ends_whole && cell > 2 ? cell - 1 : cell, height},
                  palette.muted);
    }
    drawing.box({0, plot.y + (stage.index * row), held_x - 4, row}, {}).tag = stage.index;
    if (row < 12) continue;
    drawing.text({kBoardBarLeft + forward + backward + 5, middle},
                 fmt::format("{:.3g}", board.forward[stage.index] + board.backward[stage.index]), {palette.ink, {11}});
    drawing.text({held_x + (held * cell) + 4, middle}, fmt::format("{:g}", held / chunks), {palette.ink, {11}});
  }
  drawing.text({kBoardBarLeft, plot.bottom() + 12},
               fmt::format("{}: the step takes {:g}", name_of(kind), timeline.length), {palette.ink, {12, true}});
  return drawing;
}

}  // namespace stagecut
