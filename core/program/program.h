#pragma once

#include <vector>

#include "core/analysis/analysis.h"

namespace stagecut {

/// The steps of a segment, of a piece's border or of one parameter's update.
struct ProgramPart {
  Routine routine;
  std::vector<NodeId> nodes;  ///< for each of its operations, the node that it serves
  int layer = -1;
};

/// One micro-batch on one piece. A forward pass runs the parts in order, and a backward pass in reverse. The first part
/// receives what enters and sends its gradients back. The last sends what leaves, and gets the gradients that the
/// backward pass starts from.
struct PieceProgram {
  PieceId piece;
  std::vector<ProgramPart> parts;
};

/// All that one rank runs in a step: each piece's passes as the schedule lists them, and then the updates.
struct Program {
  RankId rank;
  StageId stage;
  std::vector<PieceProgram> pieces;
  std::vector<ProgramPart> updates;
};

/// The same steps that the analysis priced. Throws an Error if there is no such rank.
Program make_program(const Setup& setup, const Costs& costs, const Analysis& analysis, RankId rank);

/// The ranks that take part in an exchange with `rank`, ascending. A Send or a Receive has only its peer.
std::vector<RankId> partners_in(const Setup& setup, const Exchange& exchange, RankId rank);

/// What each micro-batch's loss is divided by, so that the gradients add up to that of the mean over the whole batch.
int64_t loss_divisor(const Setup& setup);

}  // namespace stagecut
