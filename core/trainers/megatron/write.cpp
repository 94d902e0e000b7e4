#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/trainers/launch_sizes.h"
#include "core/trainers/literals.h"
#include "core/trainers/megatron/megatron.h"

namespace stagecut {
namespace {

Strings recompute_flags(const PlanView& view, const LaunchSizes& sizes) {
  const Request& request = view.plan.request;
  const int most = std::ranges::max(sizes.recomputed);
  if (!view.plan.setup.training) return {};
  if (sizes.recomputes_all)
    return {"--recompute-granularity full", "--recompute-method uniform", "--recompute-num-layers 1"};
  if (most > 0)
    return {"--recompute-granularity full", "--recompute-method block", fmt::format("--recompute-num-layers {}", most)};
  if (!request.recomputes_modules()) return {};
  Strings flags = {"--recompute-granularity selective"};
  if (!request.recompute_modules.empty())
    flags.push_back("--recompute-modules " + join(request.recompute_modules, " "));
  return flags;
}

Strings precision_flags(const Plan& plan, DType weights) {
  if (weights != DType::BFloat16 && weights != DType::Float16) return {};
  Strings flags = {weights == DType::BFloat16 ? "--bf16" : "--fp16"};
  if (uses(plan, Feature::Fp8)) {
    flags.emplace_back("--fp8-format hybrid");
    // The default recipe, delayed scaling, is the one that is priced, but it refuses these two.
    const Strings& modules = plan.request.recompute_modules;
    if (contains(modules, "layernorm") || contains(modules, "moe_act")) flags.emplace_back("--fp8-recipe tensorwise");
  }
  if (!plan.setup.training) return flags;
  const Width gradients = plan.setup.habits.gradients;
  if (weights == DType::BFloat16 && gradients == Width::Half) flags.emplace_back("--grad-reduce-in-bf16");
  if (weights == DType::Float16 && gradients == Width::Fp32) flags.emplace_back("--accumulate-allreduce-grads-in-fp32");
  return flags;
}

Strings optimizer_flags(const Plan& plan, const LaunchSizes& sizes) {
  Strings flags;
  const bool is_precision_aware = uses(plan, Feature::Offload) || uses(plan, Feature::HalfOptimizerState);
  if (plan.request.optimizer == Optimizer::Sgd) flags.emplace_back("--optimizer sgd");
  if (sizes.zero == 1 || is_precision_aware) flags.emplace_back("--use-distributed-optimizer");
  if (is_precision_aware) flags.emplace_back("--use-precision-aware-optimizer");
  if (uses(plan, Feature::HalfOptimizerState))
    append(flags, Strings{"--exp-avg-dtype bf16", "--exp-avg-sq-dtype bf16"});
  if (uses(plan, Feature::Offload)) flags.emplace_back("--optimizer-cpu-offload");
  return flags;
}

Strings overlap_flags(const Plan& plan, const LaunchSizes& sizes) {
  Strings flags;
  if (uses(plan, Feature::ReplicaOverlap)) flags.emplace_back("--overlap-grad-reduce");
  if (uses(plan, Feature::ReplicaOverlap) && sizes.zero == 1) flags.emplace_back("--overlap-param-gather");
  if (uses(plan, Feature::TensorOverlap)) flags.emplace_back("--tp-comm-overlap");
  if (uses(plan, Feature::ExpertOverlap)) flags.emplace_back("--overlap-moe-expert-parallel-comm");
  if (plan.request.overlap && !plan.request.overlap->pipeline && plan.setup.chunks > 1 && plan.setup.stages > 2)
    flags.emplace_back("--no-overlap-p2p-communication");
  return flags;
}

/// The kernels that the plan counts on, where they are not Megatron's default.
Strings kernel_flags(const Graph& graph, const Plan& plan) {
  Strings flags;
  if (!graph.transformer) return flags;
  if (plan.request.graph.attention == AttentionKind::Eager) flags.emplace_back("--attention-backend unfused");
  if (!plan.request.graph.unfused_loss) flags.emplace_back("--cross-entropy-loss-fusion");
  if (graph.transformer->experts.count == 0) return flags;
  append(flags, Strings{"--moe-grouped-gemm", "--moe-permute-fusion"});
  if (uses(plan, Feature::DeepEp)) {
    append(flags, Strings{"--moe-token-dispatcher-type flex", "--moe-flex-dispatcher-backend deepep",
                          "--moe-router-dtype fp32"});
  } else {
    flags.emplace_back("--moe-token-dispatcher-type alltoall");
  }
  return flags;
}

}  // namespace

std::string megatron_flags(const PlanView& view) {
  const Graph& graph = view.graph;
  const Setup& setup = view.plan.setup;
  const LaunchSizes sizes = launch_sizes(view);
  const LayerSplit split = layer_form(graph, view.plan, megatron_trainer().layer_freedom).split;

  Strings flags = {fmt::format("--num-layers {}", graph.layers.size())};
  if (split.mtp_piece) flags.emplace_back("--mtp-num-layers 1");
  flags.push_back(fmt::format("--pipeline-model-parallel-size {}", setup.stages));
  if (setup.pieces() > 1) flags.push_back(fmt::format("--pipeline-model-parallel-layout \"{}\"", layout_string(split)));
  flags.push_back(fmt::format("--tensor-model-parallel-size {}", sizes.tensor_parallel));
  if (sizes.sequence_parallel) flags.emplace_back("--sequence-parallel");
  if (sizes.context_parallel > 1) flags.push_back(fmt::format("--context-parallel-size {}", sizes.context_parallel));
  if (sizes.expert_parallel > 1 || uses(view.plan, Feature::ExpertShards)) {
    flags.push_back(fmt::format("--expert-model-parallel-size {}", sizes.expert_parallel));
    flags.push_back(fmt::format("--expert-tensor-parallel-size {}", sizes.expert_tensor_parallel));
  }
  flags.push_back(fmt::format("--micro-batch-size {}", sizes.micro_batch));
  flags.push_back(fmt::format("--global-batch-size {}", sizes.global_batch));
  if (graph.dims.contains("sequence")) flags.push_back(fmt::format("--seq-length {}", graph.dims.at("sequence")));
  append(flags, precision_flags(view.plan, sizes.precision));
  append(flags, kernel_flags(graph, view.plan));
  append(flags, optimizer_flags(view.plan, sizes));
  append(flags, overlap_flags(view.plan, sizes));
  append(flags, recompute_flags(view, sizes));
  const std::string environment = setup.shards > 1 ? "# Before Blackwell, tensor and context parallelism refuse to "
                                                     "start without this.\nexport CUDA_DEVICE_MAX_CONNECTIONS=1\n\n"
                                                   : "";
  return environment +
         comment_lines(fmt::format("Launch {} with \"${{PARALLEL_ARGS[@]}}\" after the model's own flags.",
                                   counted(setup.devices(), "rank"))) +
         fmt::format("PARALLEL_ARGS=(\n    {}\n)\n", join(flags, "\n    "));
}

}  // namespace stagecut
