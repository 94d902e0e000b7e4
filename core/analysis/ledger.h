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

  PieceMemory memory_of(std::span<const Portion> portions);

 private:
  struct Entry {
    double bytes = 0;           ///< of a storage, while it is held
    double gradient_bytes = 0;  ///< likewise
    int first = -1;             ///< the first and last portions that touch the storage
    int last = -1;
    int first_keeper = -1;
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
  std::vector<std::vector<int>> moments;  ///< none of which is below another in every piece

  /// A lower bound on the stage's activations, given one on what each of its first pieces saves.
  double least_bytes(std::span<const double> saved_bytes) const;
  /// The most micro-batches of its piece at this place.
  int most_of(int place) const;
  int most_in_all() const;
};

Table<StageId, InFlight> in_flight_under(const Schedule& schedule);

}  // namespace stagecut
