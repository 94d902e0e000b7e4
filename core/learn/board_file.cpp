#include "core/learn/board_file.h"

#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/learn/board_run.h"
#include "core/schedule/schedule_csv.h"

namespace stagecut {
namespace {

constexpr std::string_view kBoardFormat = "stagecut-board";

Board board_from_csv(const std::string& text) {
  if (trim(text).empty()) fail("it is empty");
  return with_options({}, {{"order", text}});
}

}  // namespace

Board parse_board(std::string text) {
  const Field root = Field::parse(std::move(text));
  root.check_format(kBoardFormat, 1);
  root.allow_only({"format", "version", "options"});
  return with_options({}, parse_options(root.at("options")));
}

std::string board_text(const Board& board) {
  return to_text({{"format", kBoardFormat}, {"version", 1}, {"options", board_json(board)}});
}

bool is_csv_path(const Path& path) {
  return lower(path.extension().string()) == ".csv";
}

Board read_board(const Path& path) {
  const std::string text = read_text(path);
  return within(path.string(), [&] {
    Board board = is_csv_path(path) ? board_from_csv(text) : parse_board(text);
    run_with_rival(board);  // refuses sizes that its schedules cannot have
    return board;
  });
}

std::string board_csv(const Board& board) {
  if (board.is_two_way()) fail("PyTorch's CSV cannot say that micro-batches go both ways; save the board instead");
  return schedule_csv(run_board(board).schedule);
}

}  // namespace stagecut
