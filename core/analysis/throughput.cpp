#include "core/analysis/throughput.h"

#include <algorithm>

#include "core/ops/registry.h"

namespace stagecut {
namespace {

double flops_of(const Graph& graph, NodeId id, bool training) {
  const Node& node = graph[id];
  const OpDef& def = def_of(node);
  if (def.work == nullptr) return 0;
  const Work work = def.work(call_of(graph, id));
  const double forward = work.product.flops() * work.useful_share;
  if (!training || forward == 0 || !graph[node.outputs[0]].needs_gradient) return forward;
  // Going back, a product takes one more of its size for each factor's gradient. Attention and scans are taken to need
  // both, which makes three in all.
  if (def.family != Family::MatMul && def.family != Family::Conv) return 3 * forward;
  const auto learns = [&](TensorId factor) { return graph[factor].needs_gradient; };
  return forward * static_cast<double>(1 + std::ranges::count_if(std::span(node.inputs).first(2), learns));
}

}  // namespace

double model_flops(const Graph& graph, bool training) {
  std::vector<std::optional<double>> by_form(graph.forms);
  double flops = 0;
  for (const NodeId id : graph.nodes.ids()) {
    std::optional<double>& known = by_form[graph[id].form];
    if (!known) known = flops_of(graph, id, training);
    flops += *known;
  }
  return flops;
}

int64_t samples_in_step(const Graph& graph, const Setup& setup) {
  return checked_multiply(graph.micro_batch_size, int64_t{setup.micro_batches} * setup.replicas);
}

Throughput throughput_of(const Graph& graph, const Setup& setup, double micro_batch_flops, double step_s) {
  const double steps_per_s = step_s > 0 ? 1 / step_s : 0;
  Throughput throughput{
      .samples_per_s = static_cast<double>(samples_in_step(graph, setup)) * steps_per_s,
      .flops_per_device = micro_batch_flops * setup.micro_batches * setup.replicas * steps_per_s / setup.devices()};
  if (const auto sequence = graph.dims.find("sequence"); sequence != graph.dims.end())
    throughput.tokens_per_s = throughput.samples_per_s * static_cast<double>(sequence->second);
  double mean_peak = 0;
  for (const StageId stage : setup.stage_ids()) mean_peak += setup.cluster.hardware(stage).flops / setup.stages;
  throughput.mfu = throughput.flops_per_device / mean_peak;
  return throughput;
}

}  // namespace stagecut
