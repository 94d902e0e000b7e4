#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "core/base/ids.h"
#include "core/base/problem.h"
#include "core/plan/cluster.h"
#include "core/plan/request.h"
#include "core/sharding/strategy.h"

namespace stagecut {

/// How a step is run: as the request says, where the trainer leaves the choice, and else in the trainer's way.
struct Habits {
  Overlap overlap;
  Width gradients = Width::Fp32;
  bool holds_scores = false;       ///< a buffer for eager attention's scores stays allocated
  bool cuts_towers = true;         ///< if not, a vision tower stays with the embedding
  bool runs_empty_pieces = false;  ///< a piece with nothing on it hands its input on
  int zero = 0;                    ///< the level that describes what the trainer holds and moves
};

/// A Request with every default filled in.
struct Setup {
  int stages = 1;         ///< PP
  int chunks = 1;         ///< VPP: the pieces on each stage
  int replicas = 1;       ///< DP
  int shards = 1;         ///< TP x CP: the devices of one replica of a stage
  int micro_batches = 1;  ///< of each replica in a step
  bool training = true;
  bool sequence_parallel = false;
  std::optional<int> round_size;  ///< none: the rounds of an interleaved schedule are as equal as can be
  SearchKind search = SearchKind::Dp;
  std::optional<ScheduleKind> schedule_kind;  ///< none for the user's own
  std::shared_ptr<const Schedule> schedule;
  Cluster cluster;
  Habits habits;
  double transfer_scale = 1;  ///< from a calibration

  double usable_bytes(StageId stage) const { return cluster.stages[stage].usable_bytes; }
  int pieces() const { return schedule->pieces(); }
  int devices() const { return stages * replicas * shards; }
  auto piece_ids() const { return ids<PieceId>(pieces()); }
  auto stage_ids() const { return ids<StageId>(stages); }
  StageId stage_of(PieceId piece) const { return schedule->stage_of_piece[piece]; }
  RankId rank_of(StageId stage, int replica, int shard) const {
    return {(((stage.index * replicas) + replica) * shards) + shard};
  }
};

/// The piece of a node that runs on every piece that uses its result. It sorts before every real piece.
inline constexpr PieceId kWhereUsed{};

enum class CutOrigin : uint8_t { Automatic, Labels, Layers, Edited };

/// Why a node is on its piece.
enum class Reason : uint8_t {
  Automatic,
  Labelled,
  Inherited,  ///< it follows its producers
  Copied,     ///< it runs wherever it is used
  Layers,     ///< by a stated layer split
  Moved,      ///< by an edit
};

struct Cut {
  Table<NodeId, PieceId> pieces;  ///< or kWhereUsed
  Table<NodeId, Reason> reasons;
  CutOrigin origin = CutOrigin::Automatic;
  std::set<int> locked;               ///< boundaries that Re-run cut keeps; boundary i lies after piece i
  std::vector<int> recompute_layers;  ///< how many layers each piece recomputes, if that was chosen with the cut
  double lower_bound_s = 0;           ///< on the bottleneck of any cut that the search could have made
  bool proved = false;                ///< no such cut is better by the search's measure: the step or the bottleneck
  std::vector<Problem> problems;
  double step_bound_s = 0;  ///< no cut that the search could have made, and that fits, has a shorter step
  bool is_stale = false;    ///< it was found for other settings, or for another size of the model

  /// For a cut that is kept where the search's bounds no longer hold.
  void drop_proof() {
    proved = false;
    lower_bound_s = 0;
    step_bound_s = 0;
  }

  bool operator==(const Cut&) const = default;
};

/// Where a node's strategy came from.
enum class Source : uint8_t { Batch, Pinned, Propagated, Searched, Megatron };

struct Strategies {
  Table<NodeId, Strategy> of;
  Table<NodeId, Source> sources;
  bool proved = false;  ///< the cheapest in the search's space
  std::vector<Problem> problems;

  bool operator==(const Strategies&) const = default;
};

/// Every choice that was made for a graph. It is cheap to copy.
struct Plan {
  Request request;
  Setup setup;
  Cut cut;
  std::shared_ptr<const Strategies> strategies;
};

/// "stage 3", or with chunks "piece 11 (stage 3)".
std::string piece_name(const Setup& setup, PieceId piece);

/// "pinned", "searched" and so on.
std::string_view name_of(Source source);

}  // namespace stagecut
