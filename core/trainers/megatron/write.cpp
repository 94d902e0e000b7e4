#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/trainers/launch_sizes.h"
#include "core/trainers/literals.h"
#include "core/trainers/megatron/megatron.h"

namespace stagecut {
namespace {

Strings recompute_flags(const PlanView& view, const LaunchSizes& sizes) {
  const Recompute recompute = view.plan.request.recompute;
  const int most = std::ranges::max(sizes.recomputed);
  if (!view.plan.setup.training) return {};
  if (sizes.recomputes_all)
    return {"--recompute-granularity full", "--recompute-method uniform", "--recompute-num-layers 1"};
  if (most > 0)
    return {"--recompute-granularity full", "--recompute-method block", fmt::format("--recompute-num-layers {}", most)};
  return recompute == Recompute::Selective ? Strings{"--recompute-granularity selective"} : Strings();
}

}  // namespace

std::string megatron_flags(const PlanView& view) {
  const Graph& graph = view.graph;
  const Setup& setup = view.plan.setup;
  const Request& request = view.plan.request;
  const LaunchSizes sizes = launch_sizes(view);
  const LayerSplit split = layer_form(graph, view.plan, megatron_trainer().layer_freedom).split;

  Strings flags = {fmt::format("--num-layers {}", graph.layers.size())};
  if (split.mtp_piece) flags.emplace_back("--mtp-num-layers 1");
  flags.push_back(fmt::format("--pipeline-model-parallel-size {}", setup.stages));
  if (setup.pieces() > 1) flags.push_back(fmt::format("--pipeline-model-parallel-layout \"{}\"", layout_string(split)));
  flags.push_back(fmt::format("--tensor-model-parallel-size {}", sizes.tensor_parallel));
  if (sizes.sequence_parallel) flags.emplace_back("--sequence-parallel");
  if (sizes.context_parallel > 1) flags.push_back(fmt::format("--context-parallel-size {}", sizes.context_parallel));
  if (sizes.expert_parallel > 1) {
    flags.push_back(fmt::format("--expert-model-parallel-size {}", sizes.expert_parallel));
    flags.push_back(fmt::format("--expert-tensor-parallel-size {}", sizes.expert_tensor_parallel));
  }
  flags.push_back(fmt::format("--micro-batch-size {}", sizes.micro_batch));
  flags.push_back(fmt::format("--global-batch-size {}", sizes.global_batch));
  if (graph.dims.contains("sequence")) flags.push_back(fmt::format("--seq-length {}", graph.dims.at("sequence")));
  if (sizes.precision == DType::BFloat16 || sizes.precision == DType::Float16)
    flags.emplace_back(sizes.precision == DType::BFloat16 ? "--bf16" : "--fp16");
  if (graph.transformer && request.graph.attention == AttentionKind::Eager)
    flags.emplace_back("--attention-backend unfused");
  if (request.optimizer == Optimizer::Sgd) flags.emplace_back("--optimizer sgd");
  if (sizes.zero == 1) flags.emplace_back("--use-distributed-optimizer");
  append(flags, recompute_flags(view, sizes));
  return comment_lines(fmt::format("Launch {} with \"${{PARALLEL_ARGS[@]}}\" after the model's own flags.",
                                   counted(setup.devices(), "rank"))) +
         fmt::format("PARALLEL_ARGS=(\n    {}\n)\n", join(flags, "\n    "));
}

}  // namespace stagecut
