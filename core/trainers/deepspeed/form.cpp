#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/trainers/deepspeed/deepspeed.h"
#include "core/trainers/find_launch.h"
#include "core/trainers/launch_sizes.h"

namespace stagecut {
namespace {

/// Hugging Face's trainer fills in "auto" from its own arguments.
bool is_auto(SettingsReader& in, std::string_view name) {
  const Setting* setting = in.peek(name);
  if (setting == nullptr || setting->value.text != "auto") return false;
  in.caution(name, "the training script decides it, so this plan has the usual value");
  return true;
}

Launch read_deepspeed(SettingsReader& in) {
  const auto size = [&](std::string_view name) { return is_auto(in, name) ? std::nullopt : in.size(name); };
  Launch launch{.tensor_parallel = 1};
  Request& request = launch.request;
  const auto step = size("train_batch_size");
  const auto micro_batch = size("train_micro_batch_size_per_gpu");
  const auto passes = size("gradient_accumulation_steps");
  if (micro_batch) request.graph.dims["batch"] = *micro_batch;
  // train_batch_size = micro-batch size x accumulation steps x replicas, so the three give the replicas.
  if (step && micro_batch && passes) {
    const int64_t local = int64_t{*micro_batch} * *passes;
    if (*step % local != 0 || *step / local > limits::kDevices)
      in.reject("train_batch_size", fmt::format("must be a multiple of {} x {}", *micro_batch, *passes));
    launch.replicas = static_cast<int>(*step / local);
  }
  if (step) {
    request.global_batch = *step;
    if (!micro_batch) launch.micro_batches_in_a_step = passes;
    if (!micro_batch && !passes)
      in.caution("train_micro_batch_size_per_gpu", "this plan has one sample in a micro-batch");
  } else {
    request.micro_batches = passes.value_or(1);
  }

  const bool bf16 = is_auto(in, "bf16.enabled") || in.is_on("bf16.enabled bfloat16.enabled");
  const bool fp16 = is_auto(in, "fp16.enabled") || in.is_on("fp16.enabled");
  request.graph.precision = fp16 ? Precision::Fp16 : Precision::Fp32;
  if (bf16) request.graph.precision = Precision::Bf16;
  if (in.choice("grad_accum_dtype", "fp32 bf16 fp16") == "fp32") request.gradients = Width::Fp32;
  request.zero = in.integer("zero_optimization.stage", 0, 3).value_or(0);
  if (in.choice("offload_optimizer.device", "none cpu nvme", "none") != "none") request.offload = Offload::Optimizer;
  if (in.word("optimizer.type") == "sgd") request.optimizer = Optimizer::Sgd;

  const int interval = in.integer("activation_checkpoint_interval", 0, limits::kLayers).value_or(0);
  if (interval > 0) request.recompute = Recompute::Full;
  if (interval > 1)
    in.caution("activation_checkpoint_interval",
               "each layer is recomputed by itself in this plan, so the run's memory differs");
  in.assume(
      "DeepSpeed's JSON states no stages, split or sequence length, so those are the options' or the usual ones.");
  return launch;
}

std::vector<Refusal> refused_deepspeed_keys(SettingsReader& in, const Launch& launch) {
  std::vector<Refusal> refusals;
  // With one replica ZeRO shards nothing, so the plan is sound. DeepSpeed refuses the setting all the same.
  if (launch.request.zero >= 2) refusals.push_back({"ZeRO 2 and 3 under a pipeline", "zero_optimization.stage"});
  const auto is_true = [&](std::string_view name) { return in.word(name) == "true"; };
  if (is_true("bf16.enabled") && is_true("fp16.enabled")) refusals.push_back({"bf16 beside fp16", "fp16.enabled"});
  return refusals;
}

}  // namespace

std::vector<ChangeGroup> deepspeed_changes(const PlanView& view) {
  const LaunchSizes sizes = launch_sizes(view);
  const bool offloads = uses(view.plan, Feature::Offload);
  // DeepSpeed widens gradients and offloads only at ZeRO stage 1. That is safe to write even without replicas, where it
  // shards nothing.
  const bool widens = sizes.precision == DType::BFloat16 && uses(view.plan, Feature::Fp32Gradients);
  const bool checkpoints = std::ranges::max(sizes.recomputed) > 0;
  ChangeGroup recomputation = {size_change("pipeline.activation_checkpoint_interval", checkpoints ? 1 : 0, 0)};
  // Reentrant checkpointing crashes on the embedding, whose input has no gradient.
  if (checkpoints) recomputation.push_back(switch_change("pipeline.use_reentrant", false, true));
  return {{size_change("train_batch_size", sizes.global_batch),
           size_change("train_micro_batch_size_per_gpu", sizes.micro_batch),
           size_change("gradient_accumulation_steps", view.plan.setup.micro_batches)},
          {size_change("zero_optimization.stage", widens || offloads ? 1 : sizes.zero),
           word_change("zero_optimization.offload_optimizer.device", offloads ? "cpu" : "none", "none")},
          {switch_change("bf16.enabled", sizes.precision == DType::BFloat16),
           switch_change("fp16.enabled", sizes.precision == DType::Float16)},
          {{"data_types.grad_accum_dtype", widens ? SettingValue::of("fp32") : SettingValue(), !widens}},
          recomputation};
}

LaunchForm deepspeed_form() {
  return {
      .title = "DeepSpeed's JSON",
      .recognises =
          [](const Settings& settings) {
            return settings.language == Language::Json &&
                   mentions(settings, "train_batch_size train_micro_batch_size_per_gpu zero_optimization.*");
          },
      .read = read_deepspeed,
      .refusals = refused_deepspeed_keys,
      .unmodelled = {{"*offload_param.device partition_activations cpu_checkpointing cpu_offload", kNeedsLess},
                     {"zero_hpz_partition_size mics_shard_size autotp_size sequence_parallel_size", kDiffers, "1 0 -1"},
                     {"pipeline.stages",
                      "DeepSpeed takes the stages from its PipelineModule, and this plan from the options", "auto"},
                     {"*offload_optimizer.ratio", kNeedsMore, "1 1.0"},
                     {"zero_quantized_* amp.enabled torch_autocast.enabled", kDiffers}},
      .harmless = {"optimizer.* scheduler.* fp16.* bf16.* zero_optimization.* activation_checkpointing.* pipeline.* "
                   "flops_profiler.* tensorboard.* wandb.* csv_monitor.* comms_logger.* checkpoint.* aio.* gradient_* "
                   "prescale_gradients steps_per_print wall_clock_breakdown dump_state memory_breakdown zero_allow_* "
                   "zero_force_* communication_data_type"},
      .write = [](const PlanView& view, const Settings& /*settings*/) { return deepspeed_changes(view); }};
}

}  // namespace stagecut
