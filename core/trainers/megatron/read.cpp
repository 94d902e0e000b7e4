#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/step/modules.h"
#include "core/trainers/megatron/megatron.h"

namespace stagecut {
namespace {

void read_precision(SettingsReader& in, Request& request) {
  const std::string weights = in.choice("params_dtype", "bfloat16 float16 float32 bf16 fp16 fp32");
  const bool bf16 = in.is_on("bf16") || matches_any("bfloat16 bf16", weights);
  const bool fp16 = in.is_on("fp16") || matches_any("float16 fp16", weights);
  Precision& precision = request.graph.precision;
  precision = Precision::Fp32;
  if (fp16) precision = Precision::Fp16;
  if (bf16) precision = Precision::Bf16;
  if (!in.value("fp8_format").value_or(SettingValue()).is_off()) {
    precision = Precision::Fp8;
    if (!matches_any("e4m3 hybrid true", in.word("fp8_format")))
      in.caution("fp8_format", "that is neither e4m3 nor hybrid, so the trainer may refuse it");
    if (in.word("fp8_recipe", "delayed") != "delayed")
      in.caution("fp8_recipe", "FP8 is priced with delayed scaling, so the run may be a little slower than this plan");
  }

  const bool asks_for_fp32 = in.is_on("accumulate_allreduce_grads_in_fp32");
  const bool reduces_in_half = in.is_on("grad_reduce_in_bf16");
  const bool keeps_half = matches_any("bf16 bfloat16", in.choice("main_grads_dtype", "fp32 bf16 float32 bfloat16"));
  if (precision == Precision::Fp16 && asks_for_fp32) request.gradients = Width::Fp32;
  if (bf16 && !asks_for_fp32 && (reduces_in_half || keeps_half)) request.gradients = Width::Half;
}

void read_optimizer(SettingsReader& in, Request& request) {
  const std::string optimizer = in.word("optimizer", "adam");
  if (optimizer == "sgd") request.optimizer = Optimizer::Sgd;
  if (!matches_any("sgd *adam*", optimizer)) in.caution("optimizer", "the plan holds Adam's state in its place");
  request.zero = in.is_on("use_distributed_optimizer") ? 1 : 0;
  for (const std::string_view fsdp : {"use_megatron_fsdp", "use_custom_fsdp", "use_torch_fsdp2"}) {
    if (!in.is_on(fsdp)) continue;
    request.zero = 1;
    in.caution(fsdp, "only the optimizer is sharded in this plan, so the run needs less memory and has more traffic");
  }
  // Megatron-DeepSpeed's own flag.
  if (const int stage = in.integer("zero_stage", 0, 3).value_or(0); stage > 0) {
    request.zero = 1;
    if (stage > 1) in.caution("zero_stage", std::string(kNeedsLess));
  }

  const auto is_narrow = [&](std::string_view moment) {
    return !matches_any("fp32 float32", in.choice(moment, "fp32 fp16 bf16 fp8 float32 float16 bfloat16 uint8", "fp32"));
  };
  const bool first = is_narrow("exp_avg_dtype");
  const bool second = is_narrow("exp_avg_sq_dtype");
  if (first && second) request.optimizer_state = Width::Half;
  if (first != second) in.caution(first ? "exp_avg_dtype" : "exp_avg_sq_dtype", std::string(kNeedsLess));
  in.flag("use_precision_aware_optimizer");

  const double offloaded = in.real("optimizer_offload_fraction").value_or(1);
  if (in.is_on("optimizer_cpu_offload")) {
    if (offloaded >= 1) request.offload = Offload::Optimizer;
    if (offloaded < 1)
      in.caution("optimizer_offload_fraction",
                 "nothing is offloaded in this plan, so the run needs less memory and more time");
  }
}

void read_recomputation(SettingsReader& in, Request& request) {
  std::string granularity = in.word("recompute_granularity");
  const std::string method = in.choice("recompute_method", "uniform block");
  const auto layers = in.integer("recompute_num_layers", 0, limits::kLayers);
  Strings modules = in.value("recompute_modules").value_or(SettingValue()).as_words();
  if (in.is_on("recompute_activations")) granularity = "selective";
  // These are the flags of earlier releases.
  if (in.is_on("checkpoint_activations")) granularity = "full";
  if (granularity != "selective") modules.clear();
  if (in.is_on("moe_layer_recompute") && granularity != "full") {
    granularity = "selective";
    intern(modules, std::string("moe"));
  }

  if (granularity == "full" && method == "block") {
    if (layers > 0) request.recompute_layers = {*layers};
  } else if (granularity == "full") {
    request.recompute = Recompute::Full;
    if (layers > 1)
      in.caution("recompute_num_layers",
                 "each layer is recomputed by itself in this plan, so the run's memory differs");
  } else if (granularity == "selective") {
    if (std::erase_if(modules, [](const std::string& module) { return !contains(module_names(), module); }) > 0)
      in.caution("recompute_modules", "some of these are not known, so the run needs less memory and more time");
    if (modules.empty() || modules == Strings{"core_attn"}) {
      request.recompute = Recompute::Selective;
    } else {
      request.recompute_modules = modules;
    }
  } else if (!granularity.empty() && !matches_any("none null", granularity)) {
    in.reject("recompute_granularity", "must be selective or full");
  }
}

/// Megatron overlaps sends by default, but only with several chunks, which are not known yet. So the default is left
/// unstated, for `adjust_megatron_habits` to settle.
void read_overlap(SettingsReader& in, Request& request) {
  const Overlap overlap{.replica = in.is_on("overlap_grad_reduce"),
                        .tensor = in.is_on("tp_comm_overlap"),
                        .pipeline = !in.is_on("no_overlap_p2p_communication"),
                        .expert = in.is_on("overlap_moe_expert_parallel_comm")};
  if (!in.is_on("overlap_param_gather") && overlap.replica && request.zero > 0)
    in.caution("overlap_param_gather", "this plan hides the gathering of weights too, so the run is a little slower");
  if (overlap != Overlap{.pipeline = true}) request.overlap = overlap;
}

void read_kernels(SettingsReader& in, Request& request) {
  const bool is_local = in.choice("transformer_impl", "transformer_engine local inference_optimized") == "local";
  const bool asks_for_flash = in.is_on("use_flash_attn");
  if (matches_any("unfused local", in.choice("attention_backend", "auto flash* fused unfused local")) ||
      (is_local && !asks_for_flash))
    request.graph.attention = AttentionKind::Eager;
  request.graph.unfused_loss = !in.is_on("cross_entropy_loss_fusion");

  const std::string dispatcher = in.choice("moe_token_dispatcher_type", "allgather alltoall* flex", "allgather");
  const std::string backend = in.word("moe_flex_dispatcher_backend", "deepep");
  const bool is_grouped = in.is_on("moe_grouped_gemm");
  if (in.is_on("moe_enable_deepep") || dispatcher == "flex") {
    request.dispatcher = Dispatcher::DeepEp;
    if (backend != "deepep") in.caution("moe_flex_dispatcher_backend", "the exchange is priced as DeepEP's");
  }
  if (request.search.expert_parallel > 1 && dispatcher == "allgather" && request.dispatcher != Dispatcher::DeepEp) {
    in.caution(
        "moe_token_dispatcher_type",
        "tokens are gathered on every rank, where this plan has an AllToAll, so the run needs more time and memory");
  }
  if (!is_grouped && (request.search.expert_parallel > 1 || in.peek("num_experts") != nullptr))
    in.caution("moe_grouped_gemm", "each expert runs by itself, where this plan groups them, so the run is slower");
}

}  // namespace

std::string_view sequence_flag(const SettingsReader& in) {
  return in.peek("seq_length") == nullptr && in.peek("encoder_seq_length") != nullptr ? "encoder_seq_length"
                                                                                      : "seq_length";
}

Launch read_megatron(SettingsReader& in) {
  Launch launch{.tensor_parallel = in.integer("tensor_model_parallel_size", 1, limits::kShards),
                .replicas = in.integer("data_parallel_size", 1, limits::kDevices)};
  Request& request = launch.request;
  request.stages = in.integer("pipeline_model_parallel_size", 1, limits::kPieces).value_or(1);
  request.round_size = in.integer("microbatch_group_size_per_virtual_pipeline_stage", 1, limits::kMicroBatches)
                           .value_or(*request.stages);

  SearchOptions& search = request.search;
  const int tensor_parallel = launch.tensor_parallel.value_or(1);
  const bool splits_sequence = in.is_on("sequence_parallel");
  if (tensor_parallel > 1) search.sequence_parallel = splits_sequence;
  search.context_parallel = in.integer("context_parallel_size", 1, limits::kShards).value_or(1);
  search.expert_parallel = in.integer("expert_model_parallel_size", 1, limits::kDevices).value_or(1);
  search.expert_shards = in.integer("expert_tensor_parallel_size", 1, limits::kShards).value_or(tensor_parallel);

  if (const auto batch = in.size("micro_batch_size")) request.graph.dims["batch"] = *batch;
  if (const auto sequence = in.size(sequence_flag(in))) request.graph.dims["sequence"] = *sequence;
  request.global_batch = in.size("global_batch_size");
  if (!request.global_batch) request.micro_batches = 1;

  const int predictions = in.integer("mtp_num_layers", 0, limits::kLayers).value_or(0);
  request.graph.mtp = predictions > 0;
  if (predictions > 1)
    in.caution("mtp_num_layers", "this plan has only one such layer, so the run needs more time and memory");

  read_precision(in, request);
  read_optimizer(in, request);
  read_recomputation(in, request);
  read_overlap(in, request);
  read_kernels(in, request);
  return launch;
}

}  // namespace stagecut
