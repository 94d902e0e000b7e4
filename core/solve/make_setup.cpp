#include "core/solve/make_setup.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/cut/automatic.h"
#include "core/options/options.h"
#include "core/plan/choice_names.h"
#include "core/schedule/schedule_csv.h"
#include "core/trainers/table.h"

namespace stagecut {
namespace {

constexpr int kMicroBatchesPerStage = 4;

int default_stages(const Frame& frame, const Request& request, const PlanHints& hints, int chunks) {
  if (const auto listed = listed_stages(request)) return *listed;
  int stages = std::max(std::min(hints.stages.value_or(kUsualStages), most_pieces(*frame.graph, request) / chunks), 1);
  while (request.devices && stages > 1 && *request.devices % (int64_t{stages} * request.replicas) != 0) --stages;
  return stages;
}

/// Sets the stages and the chunks from the options, the stated cut and the user's `own` schedule, which must all agree.
void count_pieces(Frame& frame, const Request& request, const PlanHints& hints, const Schedule* own) {
  Setup& setup = frame.setup;
  std::optional<int> stated;
  if (frame.stated.layers) stated = length(frame.stated.layers->counts);
  if (frame.by_labels) stated = std::max(std::ranges::max(stated_labels(frame, request)), 0) + 1;
  std::optional<int> stages = request.stages ? request.stages : frame.stated.stages;
  std::optional<int> chunks = request.chunks ? request.chunks : frame.stated.chunks;
  if (own != nullptr) {
    if (stages.value_or(own->stages()) != own->stages())
      fail("--stages is {}, but the schedule file has {}", *stages, counted(own->stages(), "row"));
    stages = own->stages();
    chunks = static_cast<int>(ceil_divide(own->pieces(), own->stages()));
  }
  if (!chunks && stages && frame.stated.layers && *stated % *stages == 0) chunks = *stated / *stages;
  setup.chunks = chunks.value_or(request.schedule ? default_chunks(*request.schedule) : 1);
  if (!stages && stated) stages = static_cast<int>(ceil_divide(*stated, setup.chunks));
  setup.stages = stages ? *stages : default_stages(frame, request, hints, setup.chunks);

  const int pieces = own != nullptr ? own->pieces() : setup.stages * setup.chunks;
  const std::string size = setup.chunks == 1 ? counted(pieces, "stage")
                                             : fmt::format("{} x {} chunks = {} pieces", counted(setup.stages, "stage"),
                                                           setup.chunks, pieces);
  if (pieces > limits::kPieces) fail("--stages and --chunks: {} are over the limit of {}", size, limits::kPieces);
  if (int64_t{pieces} * frame.graph->nodes.size() > limits::kPlacements)
    fail("--stages: {} x {} nodes are over the limit of {}", counted(pieces, "piece"), frame.graph->nodes.size(),
         limits::kPlacements);
  if (frame.stated.layers && *stated != pieces)
    fail("the layer split has {}, but the plan has {}", counted(*stated, "piece"), size);
  if (frame.by_labels && *stated > pieces)
    fail("a label names piece {}, but the plan has only {}; add --cut best to cut it anew", *stated - 1, size);
}

void count_shards(const Request& request, Setup& setup) {
  setup.replicas = request.replicas;
  const int64_t pipelines = int64_t{setup.stages} * setup.replicas;
  const int64_t devices = request.devices.value_or(0) > 0 ? *request.devices : pipelines;
  if (devices > limits::kDevices) fail("--replicas: {} devices are over the limit of {}", devices, limits::kDevices);
  if (devices % pipelines != 0) {
    fail("--devices: {} is not a multiple of {} x {} = {}", devices, counted(setup.stages, "stage"),
         counted(setup.replicas, "replica"), pipelines);
  }
  setup.shards = static_cast<int>(devices / pipelines);
  if (setup.shards > limits::kShards)
    fail("--devices: {} shards in a stage are over the limit of {}", setup.shards, limits::kShards);

  const SearchOptions& search = request.search;
  if (setup.shards % search.context_parallel != 0)
    fail("--context-parallel: {} does not divide the {} of a stage", search.context_parallel,
         counted(setup.shards, "shard"));
}

/// With n ranks, and k of e experts for each token, a rank gets a token k / n times on average and at most min(e / n,
/// k) times. So the skew is at most min(e, n k) / k.
void check_routing_skew(const Graph& graph, const Request& request) {
  const int64_t ranks = request.search.expert_parallel;
  if (!graph.transformer || ranks == 1) return;
  const ExpertSpec& experts = graph.transformer->experts;
  const double most =
      static_cast<double>(std::min(experts.count, ranks * experts.chosen)) / static_cast<double>(experts.chosen);
  if (request.routing_skew > most)
    fail("--routing-skew: no rank can get more than {:g} times the mean number of tokens", most);
}

void check_experts(const Graph& graph, const SearchOptions& search, const Setup& setup) {
  if (search.expert_parallel == 1 && !search.expert_shards) return;
  const auto experts = std::ranges::find(graph.tensors, true, &Tensor::experts);
  if (experts == graph.tensors.end() || experts->type.rank() == 0)
    fail("{}: the model has no experts", search.expert_parallel > 1 ? "--expert-parallel" : "--expert-shards");
  if (experts->type.shape[0] % search.expert_parallel != 0)
    fail("--expert-parallel: {} does not divide the {} experts", search.expert_parallel, experts->type.shape[0]);
  const int64_t ranks = int64_t{setup.shards} * setup.replicas;
  if (ranks % search.expert_parallel != 0)
    fail("--expert-parallel: {} does not divide the {} of a stage", search.expert_parallel, counted(ranks, "rank"));
  const int64_t parts = search.expert_shards.value_or(1);
  if (setup.shards % parts != 0)
    fail("--expert-shards: {} does not divide the {} of a stage", parts, counted(setup.shards, "shard"));
  if (ranks % (parts * search.expert_parallel) != 0) {
    fail("--expert-shards {} x --expert-parallel {} does not divide the {} of a stage", parts, search.expert_parallel,
         counted(ranks, "rank"));
  }
}

int count_micro_batches(const Graph& graph, const Request& request, const PlanHints& hints, const Setup& setup) {
  if (request.global_batch) {
    const int64_t each = checked_multiply(graph.micro_batch_size, setup.replicas);
    if (*request.global_batch % each != 0) {
      fail("--global-batch: {} is not a multiple of {} x {} in a micro-batch", *request.global_batch,
           counted(setup.replicas, "replica"), counted(graph.micro_batch_size, "sample"));
    }
    if (*request.global_batch / each > limits::kMicroBatches)
      fail("--global-batch: it makes more micro-batches than the limit of {}", limits::kMicroBatches);
    return static_cast<int>(*request.global_batch / each);
  }
  if (request.micro_batches) return *request.micro_batches;
  return hints.micro_batches.value_or(kMicroBatchesPerStage * setup.stages);
}

std::optional<int> round_size_for(const Request& request, const Setup& setup) {
  if (setup.schedule_kind != ScheduleKind::Interleaved || setup.chunks == 1) return std::nullopt;
  if (request.round_size.value_or(setup.stages) < setup.stages)
    fail("--round-size: {} is less than the {}", *request.round_size, counted(setup.stages, "stage"));
  const auto usual = trainer_of(request).usual_round_size;
  return request.round_size || usual == nullptr ? request.round_size : usual(setup.stages, setup.micro_batches);
}

void add_schedule(const Graph& graph, const Request& request, const PlanHints& hints, std::optional<Schedule> own,
                  Setup& setup) {
  setup.micro_batches = count_micro_batches(graph, request, hints, setup);
  if (request.max_in_flight && request.schedule != ScheduleKind::Auto) fail("--max-in-flight is for --schedule auto");
  if (own) {
    if ((request.micro_batches || request.global_batch) && setup.micro_batches != own->micro_batches) {
      fail("the plan has {}, but the schedule file has {}", counted(setup.micro_batches, "micro-batch"),
           own->micro_batches);
    }
    setup.micro_batches = own->micro_batches;
  } else {
    if (int64_t{setup.stages} * setup.chunks * setup.micro_batches > limits::kPasses) {
      fail("--micro-batches: {} pieces x {} micro-batches are over the limit of {}", setup.stages * setup.chunks,
           setup.micro_batches, limits::kPasses);
    }
    setup.schedule_kind =
        request.schedule.value_or(setup.chunks > 1 ? ScheduleKind::Interleaved : ScheduleKind::OneFOneB);
    setup.round_size = round_size_for(request, setup);
    own = make_schedule(*setup.schedule_kind, setup.stages, setup.chunks, setup.micro_batches, setup.round_size);
  }
  setup.schedule = std::make_shared<const Schedule>(setup.training ? *std::move(own) : forward_only(*std::move(own)));
}

std::vector<Hardware> devices_of(const Request& request) {
  const Attachment& hardware = request.hardware;
  return hardware.text.empty() ? hardware_presets(hardware.name) : std::vector{parse_hardware(hardware.text)};
}

Cluster cluster_for(const Request& request, const PlanHints& hints, int stages) {
  std::vector<double> memory_bytes = request.memory_bytes;
  if (memory_bytes.empty() && hints.memory_bytes) memory_bytes = {*hints.memory_bytes};
  // A profile states the memory that its figures may fill.
  const std::optional<double> reserve = hints.memory_bytes ? request.reserve.value_or(0) : request.reserve;
  return make_cluster(stages, devices_of(request), memory_bytes, reserve, request.calibration.value_or(Calibration()));
}

}  // namespace

std::optional<int> listed_stages(const Request& request) {
  const int devices = request.hardware.text.empty() ? length(split(request.hardware.name, ',')) : 1;
  const int stages = std::max(devices, length(request.memory_bytes));
  return stages > 1 ? std::optional(stages) : std::nullopt;
}

SearchKind search_kind(const Model& model, const Request& request) {
  const SearchOptions& search = request.search;
  const bool splits_sequence = search.sequence_parallel.value_or(false);
  const bool needs_megatron = splits_sequence || search.context_parallel > 1 || search.expert_shards;
  std::string_view option = "--expert-shards";
  if (search.context_parallel > 1) option = "--context-parallel";
  if (splits_sequence) option = "--sequence-parallel";
  if (needs_megatron && search.kind.value_or(SearchKind::Megatron) != SearchKind::Megatron) {
    fail("{} is part of --search megatron; --search {} chooses its own splits", option, name_of(*search.kind));
  }
  if (needs_megatron || search.kind == SearchKind::Megatron) {
    if (!model.transformer)
      fail("{} needs a model built from a config.json", needs_megatron ? option : "--search megatron");
    return SearchKind::Megatron;
  }
  if (search.kind) return *search.kind;
  for (const SearchKind kind : trainer_of(request).searches) {
    if (kind != SearchKind::Megatron || model.transformer) return kind;
  }
  return SearchKind::Dp;
}

void make_setup(Frame& frame, const Model& model, const Request& request) {
  frame.setup = {.training = !request.inference && !model.hints.inference, .search = search_kind(model, request)};
  Setup& setup = frame.setup;
  std::optional<Schedule> own;
  if (request.schedule_file)
    own = within(request.schedule_file.name, [&] { return parse_schedule_csv(request.schedule_file.text); });
  count_pieces(frame, request, model.hints, own ? &*own : nullptr);
  count_shards(request, setup);
  check_experts(*frame.graph, request.search, setup);
  check_routing_skew(*frame.graph, request);
  add_schedule(*frame.graph, request, model.hints, std::move(own), setup);
  if (const int counts = length(request.recompute_layers); counts > 1 && counts != setup.pieces()) {
    fail("--recompute-layers has {} counts, but the plan has {}", counts, counted(setup.pieces(), "piece"));
  }
  const bool has_sharded_experts = setup.search == SearchKind::Megatron && model.transformer->experts.count > 0 &&
                                   setup.shards > request.search.context_parallel;
  setup.sequence_parallel = request.search.sequence_parallel.value_or(
      has_sharded_experts && trainer_of(request).experts_need_sequence_parallel);
  setup.cluster = cluster_for(request, model.hints, setup.stages);
  setup.habits = habits_of(*frame.graph, request, setup);
  if (request.calibration) setup.transfer_scale = request.calibration->transfers;
}

}  // namespace stagecut
