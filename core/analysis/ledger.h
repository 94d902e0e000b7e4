#pragma once

#include <span>
#include <vector>

#include "core/analysis/portions.h"
#include "core/schedule/piece_memory.h"

/// The one account of a stage's memory. The analysis reports it, and searches take their bounds from it.
namespace stagecut {

/// Follows the tensors that pass between a piece's segments, and adds each segment's own memory at its turn.
/// One serves all pieces of an analysis, so that its tables are made once.
class PieceLedger {
 public:
  explicit PieceLedger(const Flow& flow) : flow_(flow), entries_(flow.versions.size()) {}

  /// What one micro-batch takes on a piece that runs these portions, which are in running order.
  PieceMemory memory_of(std::span<const Portion> portions);

 private:
  struct Entry {
    double bytes = 0;           ///< of a storage, while it is held
    double gradient_bytes = 0;  ///< likewise
    int first = -1;             ///< the first and last portions that touch the storage
    int last = -1;
    int first_keeper = -1;  ///< the first portion that keeps it for its backward pass, and so the last to need it
    bool kept_for_weights = false;
  };

  template <class Visit>
  void for_each_port(const Portion& portion, const Visit& visit);
  void walk_forward(std::span<const Portion> portions, PieceMemory& memory);
  double walk_backward(std::span<const Portion> portions, Pass pass, PieceMemory& memory);

  const Flow& flow_;
  Table<VersionId, Entry> entries_;
};

/// One device, at its peak.
struct Memory {
  double weights = 0;
  double gradients = 0;
  double optimizer = 0;
  double activations = 0;  ///< the most that the micro-batches in flight hold between passes
  double buffers = 0;      ///< for what it sends and receives
  double temporary = 0;    ///< what a running pass adds to that

  double fixed() const { return weights + gradients + optimizer + buffers; }
  double peak() const { return fixed() + activations + temporary; }
};

/// Adds the activations and temporaries of a stage that runs these actions to its fixed memory.
Memory with_activations(Memory fixed, std::span<const Action> order, const Table<PieceId, PieceMemory>& pieces);

/// For one stage, how many micro-batches of each of its pieces await their backward pass at some moment.
struct InFlight {
  std::vector<PieceId> pieces;
  std::vector<std::vector<int>> moments;  ///< a count for each piece, at the peaks that no other peak covers

  /// A lower bound on the stage's activations, given one on what each piece saves for a micro-batch. `saved_bytes` may
  /// stop short of the last pieces, which then count as nothing.
  double least_bytes(std::span<const double> saved_bytes) const;
  /// The most micro-batches that `pieces[place]` has in flight.
  int most_of(int place) const;
  /// The most that all its pieces have in flight at one moment.
  int most_in_all() const;
};

Table<StageId, InFlight> in_flight_under(const Schedule& schedule);

}  // namespace stagecut
