#pragma once

#include "core/learn/board.h"
#include "core/picture/draw_slide.h"

namespace stagecut {

/// All that follows from a board, its rival aside.
struct BoardRun {
  std::string name;  ///< the schedule's, or "your own"
  Schedule schedule;
  Workload workload;
  Timeline timeline;  ///< with every pass, also if it hangs
  std::string hang;   ///< if it does, why
  Devices devices;
  Table<StageId, int> chunks;  ///< the forward passes that make up one micro-batch's worth of a stage's memory

  /// The most micro-batches' worth of activations that a stage holds.
  double held(StageId stage) const { return 1.0 * timeline.stages[stage].peak_in_flight / chunks[stage]; }
  double most_held() const;

  /// "step 33, bubble 27%, at most 4 micro-batches held"
  std::string figures() const;
};

/// Half of each backward pass is taken to be its weight gradient. Throws an Error if the schedule cannot have the
/// board's sizes.
BoardRun run_board(const Board& board);

/// The board's own run, and then its rival's if it has one.
std::vector<BoardRun> run_with_rival(const Board& board);

/// The forward passes that the searched schedule may hold on a stage.
int in_flight_limit(const Board& board);

Slide slide_of(const Board& board, const std::vector<BoardRun>& runs, const TimelineLook& look);

}  // namespace stagecut
