#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/trainers/launch_sizes.h"
#include "core/trainers/literals.h"
#include "core/trainers/pytorch/schedules.h"
#include "core/trainers/torchtitan/torchtitan.h"

namespace stagecut {
namespace {

std::string titan_module_lists(const LayerForm& form) {
  const int pieces = length(form.split.counts);
  std::string text;
  for (int piece = 0, layer = 0; piece < pieces; ++piece) {
    Strings modules;
    if (piece == 0) modules.emplace_back("tok_embeddings");
    for (int i = 0; i < form.split.counts[piece]; ++i) modules.push_back(fmt::format("layers.{}", layer++));
    if (piece == form.norm_piece.index) modules.emplace_back("norm");
    if (piece == pieces - 1) modules.emplace_back("output");
    text += fmt::format("    [{}],\n", join(mapped(modules, string_literal), ", "));
  }
  return text;
}

std::string titan_schedule(const Setup& setup) {
  if (setup.schedule_kind)
    return fmt::format("pipeline_parallel_schedule = \"{}\"\n", torch_schedule_name(setup.schedule_kind));
  return "pipeline_parallel_schedule = \"PipelineScheduleMulti\"\npipeline_parallel_schedule_csv = \"schedule.csv\"  # "
         "from export --to schedule-csv\n";
}

std::string titan_fp8(const Graph& graph) {
  const bool has_experts = std::ranges::any_of(graph.tensors, &Tensor::experts);
  const std::string text = fmt::format(R"(
[model]
converters = ["quantize.linear.float8"{}]

[quantize.linear.float8]
filter_fqns = ["output", "router.gate"]
)",
                                       has_experts ? R"(, "quantize.grouped_mm.float8")" : "");
  return text + (has_experts ? "\n[quantize.grouped_mm.float8]\nfqns = [\"experts\"]\n" : "");
}

}  // namespace

std::string torchtitan_config(const PlanView& view) {
  const Graph& graph = view.graph;
  const Setup& setup = view.plan.setup;
  const LaunchSizes sizes = launch_sizes(view);
  std::string text = fmt::format("[training]\nlocal_batch_size = {}\nglobal_batch_size = {}\n",
                                 sizes.global_batch / setup.replicas, sizes.global_batch);
  if (graph.dims.contains("sequence")) text += fmt::format("seq_len = {}\n", graph.dims.at("sequence"));

  text += fmt::format("\n[parallelism]\ndata_parallel_replicate_degree = {}\ndata_parallel_shard_degree = {}\n",
                      sizes.zero > 0 ? 1 : setup.replicas, sizes.zero > 0 ? setup.replicas : 1);
  if (sizes.zero > 0)
    text += fmt::format("fsdp_reshard_after_forward = \"{}\"\n", sizes.zero == 3 ? "always" : "never");
  text += fmt::format("tensor_parallel_degree = {}\ncontext_parallel_degree = {}\n", sizes.tensor_parallel,
                      sizes.context_parallel);
  if (sizes.expert_parallel > 1)
    text += fmt::format("expert_parallel_degree = {}\nexpert_tensor_parallel_degree = {}\n", sizes.expert_parallel,
                        sizes.expert_tensor_parallel);
  if (uses(view.plan, Feature::DeepEp)) text += "expert_parallel_comm_backend = \"deepep\"\n";
  if (uses(view.plan, Feature::TensorOverlap)) text += "enable_async_tensor_parallel = true\n";
  text += fmt::format(
      "pipeline_parallel_degree = {}\npipeline_parallel_microbatch_size = {}\n{}module_fqns_per_model_part = [\n{}]\n",
      setup.stages, sizes.micro_batch, titan_schedule(setup),
      titan_module_lists(layer_form(graph, view.plan, torchtitan_trainer().layer_freedom)));

  if (uses(view.plan, Feature::Fp8)) text += titan_fp8(graph);
  // FP8's casts are fused only by the compiler, and overlapped tensor parallelism refuses to run without it.
  if (uses(view.plan, Feature::Fp8) || uses(view.plan, Feature::TensorOverlap)) text += "\n[compile]\nenable = true\n";

  text += "\n[activation_checkpoint]\n";
  if (std::ranges::max(sizes.recomputed) > 0) return text + "mode = \"full\"\n";
  if (view.plan.request.recompute != Recompute::Selective) return text + "mode = \"none\"\n";
  return text +
         "# torchtitan chooses the operators by its own list, so the memory may differ from the plan's.\nmode = "
         "\"selective\"\nselective_ac_option = \"op\"\n";
}

}  // namespace stagecut
