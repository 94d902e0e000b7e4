#pragma once

#include "core/base/files.h"
#include "core/learn/board.h"

/// Boards on disk: *.board.json, and PyTorch's CSV, which has only the order.
namespace stagecut {

Board parse_board(std::string text);
std::string board_text(const Board& board);

/// Throws an Error for DualPipe, which the CSV cannot express.
std::string board_csv(const Board& board);

bool is_csv_path(const Path& path);

/// Reads either format, by the path's suffix. A CSV's order gets the default board's times. Errors name the path.
Board read_board(const Path& path);

}  // namespace stagecut
