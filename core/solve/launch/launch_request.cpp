#include "core/solve/launch/launch_request.h"

#include <numeric>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/base/numbers.h"
#include "core/options/options.h"
#include "core/plan/hardware.h"

namespace stagecut {
namespace {

bool has_dim(const Model& model, const std::string& name) {
  const auto is_it = [&](const Dim& dim) { return dim.symbol == name; };
  return model.transformer || std::ranges::any_of(model.tensors, [&](const ModelTensor& tensor) {
           return tensor.kind == TensorKind::Input && tensor.dims && std::ranges::any_of(*tensor.dims, is_it);
         });
}

std::string layers_option(const LayerSplit& split) {
  if (split.mtp_piece) return layout_string(split);
  return join(mapped(split.counts, [](int count) { return std::to_string(count); }), ",");
}

class RequestCompleter {
 public:
  RequestCompleter(Request settings, const StatedLaunch& stated, const Graph& graph, const std::set<std::string>& given)
      : request_(std::move(settings)), stated_(stated), launch_(stated.launch), graph_(graph), given_(given) {}

  LaunchRequest run() && {
    if (user_states_a_split_) {
      follow_users_split();
    } else {
      take_launch_split();
    }
    if (!request_.stages) request_.stages = stages_for_a_silent_launch();
    divide_batch_for_a_pipeline();
    drop_idle_expert_shards();
    count_devices();
    work_out_micro_batch_size();
    drop_idle_pipeline_settings();
    choose_hardware();
    return {std::move(request_), std::move(assumptions_)};
  }

 private:
  bool has_other_stages() const { return request_.stages != launch_.request.stages; }
  int shards() const {
    const int64_t count = int64_t{launch_.tensor_parallel.value_or(1)} * request_.search.context_parallel;
    if (count > limits::kDevices) fail("its {} shards are over the limit of {} devices", count, limits::kDevices);
    return static_cast<int>(count);
  }

  void assume(Severity severity, std::string sentence) {
    assumptions_.push_back({severity, Code::LaunchAssumed, std::move(sentence)});
  }

  /// The launch's stages stay if the user's pieces can be shared among them.
  void follow_users_split() {
    const CutOptions& cut = request_.cut;
    const StatedSplit split =
        cut.label_file ? within(cut.label_file.name,
                                [&] { return parse_stated_split(cut.label_file.text, graph_, request_.stages); })
                       : StatedSplit{.layers = within("--layers", [&] { return parse_layer_split(cut.layers); })};
    int pieces = split.layers ? length(split.layers->counts) : 1;
    for (const Label& label : split.labels) pieces = std::max(pieces, label.piece + 1);
    if (!given_.contains("stages")) {
      if (split.stages) request_.stages = split.stages;
      if (!request_.stages || request_.stages == 1 || request_.chunks || pieces % *request_.stages != 0)
        request_.stages = std::max(pieces / request_.chunks.value_or(1), 1);
    }
    if (!request_.chunks) request_.chunks = std::max(pieces / *request_.stages, 1);
  }

  /// Takes the launch's chunks unless the user's options rule them out, and its layers only if the pieces are still the
  /// same and no new cut is asked for.
  void take_launch_split() {
    const bool wants_a_new_cut = request_.cut.kind || has_other_stages() || request_.schedule_file;
    if (!stated_.split) return;
    const StatedSplit& split = *stated_.split;
    const int chunks = split.chunks.value_or(1);
    const bool rules_them_out =
        request_.stages == 1 || (given_.contains("schedule") && !allows_chunks(*request_.schedule, chunks));
    if (!request_.chunks && !rules_them_out) request_.chunks = chunks;
    if (wants_a_new_cut ||
        request_.chunks.value_or(request_.schedule ? default_chunks(*request_.schedule) : 1) != chunks) {
      if (!request_.cut.labels.empty() && !request_.cut.kind) request_.cut.kind = CutKind::Best;
      return;
    }
    if (split.layers) request_.cut.layers = layers_option(*split.layers);
    request_.cut.labels.insert(request_.cut.labels.begin(), split.labels.begin(), split.labels.end());
  }

  /// For a launch that states no stages: the devices of one replica if that is known, or else 4, or the largest divisor
  /// of 4 that also divides the devices.
  int stages_for_a_silent_launch() const {
    const std::optional<int> replicas = given_.contains("replicas") ? request_.replicas : launch_.replicas;
    if (request_.devices && replicas && *request_.devices % *replicas == 0) return *request_.devices / *replicas;
    return std::gcd(request_.devices.value_or(kUsualStages), kUsualStages);
  }

  /// A launch of one stage runs its local batch in one pass. If the user adds stages, that batch is divided into
  /// micro-batches as the trainer would.
  void divide_batch_for_a_pipeline() {
    const auto batch = request_.graph.dims.find("batch");
    const auto& piped = launch_.micro_batch_in_a_pipeline;
    if (request_.stages == 1 || !piped || batch == request_.graph.dims.end() || batch->second % *piped != 0) return;
    if (batch->second != launch_.request.graph.dims.at("batch")) return;  // the user has chosen
    if (request_.micro_batches && !given_.contains("micro-batches"))
      request_.micro_batches = static_cast<int>(std::min<int64_t>(batch->second / *piped, limits::kMicroBatches));
    batch->second = *piped;
  }

  /// global batch = micro-batch size x micro-batches x replicas
  void work_out_micro_batch_size() {
    const auto& count = launch_.micro_batches_in_a_step;
    const auto& step = launch_.request.global_batch;
    if (!count || !step || request_.graph.dims.contains("batch")) return;
    const int64_t each = int64_t{*count} * request_.replicas;
    if (*step % each == 0 && graph_.dims.contains("batch")) {
      request_.graph.dims["batch"] = *step / each;
    } else {
      assume(Severity::Warning,
             fmt::format("This plan does not have the launch's {} in a step, since the batch cannot be divided so.",
                         counted(*count, "micro-batch")));
    }
  }

  void drop_idle_expert_shards() {
    const bool has_experts = graph_.transformer && graph_.transformer->experts.count > 0;
    if (!given_.contains("expert-shards") && (!has_experts || shards() == 1)) request_.search.expert_shards.reset();
  }

  /// The fewest replicas over which the experts can be spread. They take EP x expert shards ranks, which must divide a
  /// stage's replicas x shards. The least such number of replicas is ranks / gcd(ranks, shards).
  int fewest_replicas() const {
    const int64_t ranks = int64_t{request_.search.expert_parallel} * request_.search.expert_shards.value_or(1);
    const int64_t replicas = ranks / std::gcd<int64_t>(ranks, shards());
    if (replicas > limits::kDevices)
      fail("its experts need {} ranks, which is over the limit of {} devices", ranks, limits::kDevices);
    return static_cast<int>(replicas);
  }

  /// The launch's ranks divided by the `in_a_replica` devices of one replica. If its sizes do not agree, or it gives no
  /// ranks, then its stated replicas, or else the fewest that can run it.
  int replicas_of_the_launch(int64_t in_a_replica) {
    const auto& devices = stated_.devices;
    const int64_t in_a_launched_replica = int64_t{launch_.request.stages.value_or(1)} *
                                          launch_.tensor_parallel.value_or(1) * launch_.request.search.context_parallel;
    const bool agrees =
        devices && (!launch_.replicas || *devices == checked_multiply(in_a_launched_replica, *launch_.replicas));
    if (agrees && *devices % (in_a_replica * fewest_replicas()) == 0) return static_cast<int>(*devices / in_a_replica);

    const int replicas = launch_.replicas.value_or(fewest_replicas());
    const std::string planned =
        fmt::format("the plan has {} on {}", counted(replicas, "replica"), counted(replicas * in_a_replica, "device"));
    if (devices) {
      assumptions_.push_back({Severity::Warning,
                              in_a_replica == in_a_launched_replica ? Code::LaunchRefused : Code::LaunchAssumed,
                              fmt::format("The launch starts {}, which does not go with the parallel sizes, so {}.",
                                          counted(*devices, "rank"), planned)});
    } else if (!launch_.replicas) {
      assume(Severity::Warning, fmt::format("The launch does not say how many ranks it has, so {}, the fewest that can "
                                            "run it. Time and memory depend on that: give --devices.",
                                            planned));
    }
    return replicas;
  }

  void count_devices() {
    if (given_.contains("devices") && given_.contains("replicas")) return;
    const int64_t in_a_replica = int64_t{*request_.stages} * shards();
    if (given_.contains("devices")) {
      if (*request_.devices % in_a_replica != 0) {
        fail("--devices: {} is not a multiple of {} x {}; give --replicas too for other shards", *request_.devices,
             counted(*request_.stages, "stage"), counted(shards(), "shard"));
      }
      request_.replicas = static_cast<int>(*request_.devices / in_a_replica);
      return;
    }
    if (!given_.contains("replicas")) request_.replicas = replicas_of_the_launch(in_a_replica);
    if (in_a_replica * request_.replicas > limits::kDevices)
      fail("its {} devices are over the limit of {}", in_a_replica * request_.replicas, limits::kDevices);
    request_.devices = static_cast<int>(in_a_replica * request_.replicas);
  }

  /// What a launch says of interleaving holds only for its own stages, and only if there are chunks.
  void drop_idle_pipeline_settings() {
    const int stages = *request_.stages;
    const bool has_chunks = request_.chunks.value_or(request_.schedule ? default_chunks(*request_.schedule) : 1) > 1;
    const int64_t micro_batches = request_.micro_batches.value_or(static_cast<int>(
        request_.global_batch.value_or(0) / std::max<int64_t>(graph_.micro_batch_size * request_.replicas, 1)));
    // A round of as many micro-batches as stages is the default, and is normally dropped. It stays only if it does not
    // divide the launch's own micro-batches, so that the trainer's rule on rounds can report that.
    const auto is_given = [&](const char* name) { return given_.contains(name); };
    const bool is_another_step = std::ranges::any_of(
        std::array{"micro-batches", "global-batch", "devices", "replicas", "dim", "chunks", "layers", "labels"},
        is_given);
    const bool is_usual = request_.round_size == stages && (micro_batches % stages == 0 || is_another_step);
    if (!given_.contains("round-size") && (!has_chunks || has_other_stages() || is_usual)) request_.round_size.reset();
    if (!given_.contains("overlap") && request_.overlap && !has_chunks) request_.overlap->pipeline = false;
    const int pieces = stages * request_.chunks.value_or(1);
    std::vector<int>& recomputed = request_.recompute_layers;
    if (!given_.contains("recompute-layers") && length(recomputed) > 1 && length(recomputed) != pieces)
      recomputed = {std::ranges::max(recomputed)};
    const bool chose_chunks = is_given("chunks") || user_states_a_split_;
    if (chose_chunks && !is_given("schedule") && request_.schedule && request_.chunks &&
        !allows_chunks(*request_.schedule, *request_.chunks))
      request_.schedule.reset();
  }

  void choose_hardware() {
    if (given_.contains("hardware")) return;
    if (stated_.hardware) return set_option(request_, "hardware", *stated_.hardware);
    const Attachment& usual = request_.hardware;
    const bool has_fp8 = (usual.text.empty() ? hardware_presets(usual.name)[0] : parse_hardware(usual.text)).has_fp8();
    if (request_.graph.precision == Precision::Fp8 && !has_fp8) set_option(request_, "hardware", "h100");
    assume(Severity::Note, fmt::format("The launch does not name its devices, so it opened on {}. Check --hardware.",
                                       Path(request_.hardware.name).stem().string()));
  }

  Request request_;
  const bool user_states_a_split_ = !request_.cut.layers.empty() || request_.cut.label_file;
  const StatedLaunch& stated_;
  const Launch& launch_;
  const Graph& graph_;
  const std::set<std::string>& given_;
  std::vector<Problem> assumptions_;
};

}  // namespace

Request overridden_settings(const Launch& launch, const Model& model, const Overrides& overrides) {
  Request request = launch.request;
  std::erase_if(request.graph.dims, [&](const auto& dim) { return !has_dim(model, dim.first); });
  if (!model.transformer) {  // these describe how a config is built and split
    request.search.kind.reset();
    request.search.sequence_parallel.reset();
    request.graph.unfused_loss = false;
  }
  if (overrides.apply) overrides.apply(request);
  return request;
}

bool keeps_split(const Request& settings, const Launch& launch) {
  const CutOptions& cut = settings.cut;
  return !cut.kind && cut.layers.empty() && !cut.label_file && settings.stages == launch.request.stages &&
         !settings.chunks && !settings.schedule_file;
}

LaunchRequest complete_request(Request settings, const StatedLaunch& stated, const Graph& graph,
                               const std::set<std::string>& given) {
  return RequestCompleter(std::move(settings), stated, graph, given).run();
}

}  // namespace stagecut
