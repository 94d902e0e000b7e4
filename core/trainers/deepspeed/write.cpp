#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/trainers/deepspeed/deepspeed.h"
#include "core/trainers/launch_sizes.h"
#include "core/trainers/literals.h"

namespace stagecut {

std::string deepspeed_module(const PlanView& view) {
  const Graph& graph = view.graph;
  const Setup& setup = view.plan.setup;
  const LaunchSizes sizes = launch_sizes(view);
  const LayerForm form = layer_form(graph, view.plan, deepspeed_trainer().layer_freedom);
  std::vector<int> entries = form.split.counts;
  ++entries.front();
  ++entries.back();
  if (graph.transformer) ++entries[form.norm_piece.index];
  std::vector<int> parts = {0};
  for (const int count : entries) parts.push_back(parts.back() + count);

  const std::string layers = counted(length(graph.layers), "layer");
  const std::string list = graph.transformer
                               ? fmt::format("the embedding, {}, the final norm and the head", layers)
                               : fmt::format("one for all before the layers, {}, and one for all after them", layers);
  std::string precision;
  if (sizes.precision == DType::BFloat16 || sizes.precision == DType::Float16) {
    precision =
        fmt::format("    \"{}\": {{\"enabled\": True}},\n", sizes.precision == DType::BFloat16 ? "bf16" : "fp16");
  }
  // It accumulates in float32 only at stage 1, which without replicas shards nothing.
  const bool widens = sizes.precision == DType::BFloat16 && uses(view.plan, Feature::Fp32Gradients);
  if (widens) precision += "    \"data_types\": {\"grad_accum_dtype\": \"fp32\"},\n";
  // Reentrant checkpointing crashes on the embedding, whose input has no gradient.
  const bool checkpoints = std::ranges::max(sizes.recomputed) > 0;
  const std::string_view reentrance = checkpoints ? "    \"pipeline\": {\"use_reentrant\": False},\n" : "";
  return fmt::format(R"(from deepspeed.pipe import PipelineModule


class PlannedPipeline(PipelineModule):
    """Takes {entries} entries: {list}."""

    def _partition_layers(self, method=None):
        self.parts = {parts}
        if len(self._layer_specs) != self.parts[-1]:
            raise ValueError(f"the plan has {{self.parts[-1]}} entries, not {{len(self._layer_specs)}}")
        self._set_bounds(start=self.parts[self.stage_id], stop=self.parts[self.stage_id + 1])


def build_pipeline(layers, loss_fn):
    return PlannedPipeline(layers, num_stages={stages}, loss_fn=loss_fn, activation_checkpoint_interval={checkpoints})


# For deepspeed.initialize(config=...) on {ranks}.
config = {{
    "train_batch_size": {global_batch},
    "train_micro_batch_size_per_gpu": {micro_batch},
    "gradient_accumulation_steps": {micro_batches},
    "zero_optimization": {{"stage": {zero}}},
{precision}{reentrance}}}
)",
                     fmt::arg("entries", parts.back()), fmt::arg("list", list), fmt::arg("parts", list_literal(parts)),
                     fmt::arg("stages", setup.stages), fmt::arg("checkpoints", checkpoints ? 1 : 0),
                     fmt::arg("ranks", counted(setup.devices(), "rank")), fmt::arg("global_batch", sizes.global_batch),
                     fmt::arg("micro_batch", sizes.micro_batch), fmt::arg("micro_batches", setup.micro_batches),
                     fmt::arg("zero", widens ? 1 : sizes.zero), fmt::arg("precision", precision),
                     fmt::arg("reentrance", reentrance));
}

}  // namespace stagecut
