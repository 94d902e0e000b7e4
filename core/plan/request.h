#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/base/text.h"
#include "core/plan/calibration.h"
#include "core/schedule/schedules.h"

namespace stagecut {

enum class Precision : uint8_t { Keep, Bf16, Fp16, Fp32, Fp8 };
enum class AttentionKind : uint8_t { Flash, Eager };
enum class CutKind : uint8_t { Best, Bottleneck, Even, Parameters };
enum class Granularity : uint8_t { Layer, Op };
enum class SearchKind : uint8_t { Batch, Propagate, Dp, Recursive, Megatron };
enum class CostKind : uint8_t { Time, MindSpore };
enum class Optimizer : uint8_t { Adam, Sgd };
/// Of gradients or the optimizer's moments. Half is 16 bits, in the weights' own type.
enum class Width : uint8_t { Fp32, Half };
enum class Offload : uint8_t { None, Optimizer };
enum class Dispatcher : uint8_t { AllToAll, DeepEp };
enum class Recompute : uint8_t { None, Selective, Full, Auto };

/// In place of a trainer's name: the plan is held to no trainer's rules.
inline constexpr std::string_view kNoTrainer = "none";

/// For a plan in which nothing says how many stages there are.
inline constexpr int kUsualStages = 4;

/// A file that an option named. Its text travels with the plan, so that a plan replays without it.
struct Attachment {
  std::string name;
  std::string text;

  explicit operator bool() const { return !name.empty(); }
  bool operator==(const Attachment&) const = default;
};

/// Puts a node or a scope on a piece.
struct Label {
  std::string target;
  int piece = 0;

  bool operator==(const Label&) const = default;
};

struct Pin {
  std::string target;    ///< a node, or a scope; `*` stands for anything
  std::string strategy;  ///< as written

  bool operator==(const Pin&) const = default;
};

/// The settings that change the graph.
struct GraphOptions {
  std::map<std::string, int64_t> dims;
  Precision precision = Precision::Keep;
  std::optional<AttentionKind> attention;  ///< flash for a config, and as it stands for a graph
  bool combine = false;
  int combine_least = 2;  ///< branches, for a group to be merged
  bool mtp = false;       ///< adds a multi-token-prediction layer
  bool unfused_loss = false;
  Strings frozen;     ///< scopes whose parameters do not train
  int lora_rank = 0;  ///< 0: no adapters
  Attachment times;   ///< measured times, as CSV

  bool operator==(const GraphOptions&) const = default;
};

/// The settings that decide where the graph is cut.
struct CutOptions {
  std::optional<CutKind> kind;
  Granularity granularity = Granularity::Layer;
  std::string layers;  ///< "7,9,9,7", or a Megatron layout string
  std::vector<Label> labels;
  Attachment label_file;  ///< a split in a trainer's own syntax
  Strings together;       ///< scopes that an automatic cut must not divide

  bool operator==(const CutOptions&) const = default;
};

/// The constants of MindSpore's cost model, with its defaults for Ascend. A cost is alpha x computation + beta x
/// communication, both in bytes.
struct MindSporeCost {
  double alpha = 1;
  double beta = 400;
  double gamma = 0.001;     ///< the weight of gradient sums within communication
  double threshold = 2048;  ///< a message of up to this many bytes counts as `constant`
  double constant = 3072;
  double bias = 1024;  ///< is added to a larger message

  bool operator==(const MindSporeCost&) const = default;
};

/// The settings that decide how operators are sharded.
struct SearchOptions {
  std::optional<SearchKind> kind;  ///< dp, unless the trainer can run only something else
  CostKind cost = CostKind::Time;
  std::vector<Pin> pins;                  ///< a later one wins
  std::optional<bool> sequence_parallel;  ///< off, unless the trainer needs it
  int context_parallel = 1;
  int expert_parallel = 1;
  std::optional<int> expert_shards;
  // MindSpore's switches.
  bool fully_use_devices = false;   ///< an operator is split over all shards or over none
  bool elementwise_follow = false;  ///< the readers of a unary operator take its result as it is split
  bool all_to_all = false;          ///< `--cost mindspore` may use AllToAll, as `--cost time` always does
  MindSporeCost mindspore;

  bool operator==(const SearchOptions&) const = default;
};

/// Which traffic runs beside computation.
struct Overlap {
  bool replica = false;
  bool tensor = false;
  bool pipeline = false;
  bool expert = false;

  bool operator==(const Overlap&) const = default;
};

/// What is known of a real run of the plan, or of one like it.
struct Measurement {
  Attachment run;                ///< its summary
  std::string layers;            ///< the split that it ran with
  std::optional<double> step_s;  ///< all that is known, or in place of the run's own

  bool operator==(const Measurement&) const = default;
};

/// What the user asked for, all by name. What is left open follows from the model: see Setup.
struct Request {
  GraphOptions graph;
  CutOptions cut;
  SearchOptions search;

  std::optional<int> stages;
  std::optional<int> chunks;
  std::optional<int> devices;
  int replicas = 1;
  std::optional<int> micro_batches;
  std::optional<int64_t> global_batch;

  std::optional<ScheduleKind> schedule;
  std::optional<int> round_size;
  Attachment schedule_file;

  Attachment hardware{.name = "a100-80gb"};  ///< a preset has no text, nor has a comma list with one for each stage
  std::vector<double> memory_bytes;          ///< for each stage, or one for all
  std::optional<double> reserve;

  Optimizer optimizer = Optimizer::Adam;
  Width optimizer_state = Width::Fp32;
  Offload offload = Offload::None;
  std::optional<Width> gradients;
  int zero = 0;
  std::optional<Overlap> overlap;
  Dispatcher dispatcher = Dispatcher::AllToAll;
  double routing_skew = 1;  ///< the tokens of the busiest rank's experts, over the mean
  bool inference = false;
  Recompute recompute = Recompute::None;
  std::vector<int> recompute_layers;  ///< for each piece, or one count for all
  Strings recompute_modules;          ///< what selective recomputation repeats, which they imply
  std::string trainer{kNoTrainer};    ///< a name from the table in core/trainers
  std::optional<int> max_in_flight;   ///< of a searched order

  Measurement measured;
  std::optional<Calibration> calibration;  ///< solving works it out from `measured`, if there is none yet

  /// Whether layers that are not wholly recomputed repeat some of their modules.
  bool recomputes_modules() const { return recompute == Recompute::Selective || !recompute_modules.empty(); }

  /// The ranks that hold the same slice of a dense weight, over which ZeRO shards.
  int weight_copies() const { return replicas * search.context_parallel; }

  bool operator==(const Request&) const = default;
};

}  // namespace stagecut
