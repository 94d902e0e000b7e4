#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/trainers/launch_sizes.h"
#include "core/trainers/literals.h"
#include "core/trainers/mindspore/mindspore.h"

namespace stagecut {
namespace {

/// A value for each piece: one list of the stages, or one such list for each chunk.
std::string by_chunk_and_stage(const std::vector<int>& values, const Setup& setup) {
  const Strings rows = mapped(indices(setup.chunks), [&](int chunk) {
    const auto first = values.begin() + (static_cast<ptrdiff_t>(chunk) * setup.stages);
    return list_literal({first, first + setup.stages});
  });
  return rows.size() == 1 ? rows[0] : '[' + join(rows, ", ") + ']';
}

std::string_view yaml_flag(bool flag) {
  return flag ? "True" : "False";
}

}  // namespace

std::string mindformers_config(const PlanView& view) {
  const Graph& graph = view.graph;
  const Setup& setup = view.plan.setup;
  const LaunchSizes sizes = launch_sizes(view);
  const int each = length(graph.layers) / setup.pieces();
  const std::vector<int> offsets =
      mapped(layer_form(graph, view.plan, {}).split.counts, [&](int count) { return count - each; });
  const Recompute recompute = setup.training ? view.plan.request.recompute : Recompute::None;
  const bool counted_out = !sizes.recomputes_all && std::ranges::max(sizes.recomputed) > 0;

  std::string text = fmt::format("runner_config:\n  batch_size: {}\n\nparallel:\n  enable_parallel_optimizer: {}\n",
                                 sizes.micro_batch, yaml_flag(sizes.zero > 0));
  if (sizes.zero > 0) text += fmt::format("  parallel_optimizer_config:\n    optimizer_level: level{}\n", sizes.zero);
  text += fmt::format("  pipeline_config:\n    pipeline_interleave: {}\n    pipeline_scheduler: \"{}\"\n",
                      yaml_flag(setup.chunks > 1), setup.schedule_kind == ScheduleKind::GPipe ? "gpipe" : "1f1b");
  text += fmt::format(
      "\nparallel_config:\n  data_parallel: {}\n  model_parallel: {}\n  context_parallel: {}\n  expert_parallel: {}\n  "
      "use_seq_parallel: {}\n  pipeline_stage: {}\n  micro_batch_num: {}\n",
      setup.replicas, sizes.tensor_parallel, sizes.context_parallel, sizes.expert_parallel,
      yaml_flag(sizes.sequence_parallel), setup.stages, setup.micro_batches);
  text += fmt::format(
      "\nrecompute_config:\n  recompute: {}\n  select_recompute: {}\n",
      counted_out ? by_chunk_and_stage(sizes.recomputed, setup) : std::string(yaml_flag(sizes.recomputes_all)),
      yaml_flag(recompute == Recompute::Selective));
  text += fmt::format("\nmodel:\n  model_config:\n    num_layers: {}\n", graph.layers.size());
  if (graph.dims.contains("sequence")) text += fmt::format("    seq_length: {}\n", graph.dims.at("sequence"));
  return text +
         fmt::format("    pp_interleave_num: {}\n    offset: {}\n", setup.chunks, by_chunk_and_stage(offsets, setup));
}

}  // namespace stagecut
