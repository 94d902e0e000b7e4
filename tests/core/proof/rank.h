#pragma once

#include <map>
#include <set>
#include <tuple>

#include "core/program/program.h"
#include "core/solve/solve.h"
#include "tests/core/proof/reference.h"

namespace stagecut::test {

/// One device of the interpreter: its steps in the order in which it runs them, and its memory.
class Rank {
 public:
  Rank(const Solution& solution, Program program, const Exercise& exercise);

  RankId id() const { return program_.rank; }
  int position() const { return id().index % (setup_.replicas * setup_.shards); }  ///< within its stage
  bool is_done() const { return next_ == turns_.size(); }

  // Of the step in hand.
  const Routine& routine() const { return turns_[next_].part->routine; }
  const Step& step() const { return *turns_[next_].step; }
  int micro_batch() const { return turns_[next_].micro_batch; }
  Values read(BufferId id);
  /// Writes its outputs, adding to those that are gradients, and goes on to the next step.
  void finish(const std::vector<Values>& results);

  /// Runs a step that needs no other rank.
  void compute();

  /// Empty if all that it holds at the end is as expected. It adds the names of its outputs and weights to `seen`.
  std::string compare(const Outcome& expected, std::set<std::string>& seen) const;

 private:
  struct Turn {
    const ProgramPart* part = nullptr;
    const Step* step = nullptr;
    PieceId piece;
    int micro_batch = 0;
  };

  Values& memory_of(BufferId id);
  Values slice_of_whole(const Values& whole, VersionId version) const;
  /// A parameter's slice, or this rank's share of it if ZeRO deals it out from that level on.
  Values as_stored(const Values& whole, VersionId version, int level) const;
  int exercise_index(int micro_batch) const {
    return (position() / setup_.shards * setup_.micro_batches) + micro_batch;
  }

  const Setup& setup_;
  const Flow& flow_;
  const Exercise& exercise_;
  Program program_;
  std::vector<Turn> turns_;
  size_t next_ = 0;

  std::map<std::tuple<const ProgramPart*, int, BufferId>, Values> of_routines_;
  std::map<std::tuple<PieceId, int, VersionId, Content>, Values> of_pieces_;
  std::map<std::pair<VersionId, Content>, Values> of_rank_;
  std::map<VersionId, Values> applied_gradients_;
};

}  // namespace stagecut::test
