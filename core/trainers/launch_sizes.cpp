#include "core/trainers/launch_sizes.h"

#include "core/analysis/throughput.h"
#include "core/base/lists.h"

namespace stagecut {

DType weight_type(const Graph& graph) {
  const auto is_float_weight = [](const Tensor& tensor) { return tensor.is_weight() && is_float(tensor.type.dtype); };
  const auto weight = std::ranges::find_if(graph.tensors, is_float_weight);
  return weight == graph.tensors.end() ? DType::Float32 : weight->type.dtype;
}

LaunchSizes launch_sizes(const PlanView& view) {
  const Graph& graph = view.graph;
  const Setup& setup = view.plan.setup;
  const Request& request = view.plan.request;
  LaunchSizes sizes{
      .tensor_parallel = std::max(setup.shards / request.search.context_parallel, 1),
      .context_parallel = request.search.context_parallel,
      .expert_parallel = request.search.expert_parallel,
      .sequence_parallel = setup.sequence_parallel && setup.shards > request.search.context_parallel,
      .micro_batch = graph.micro_batch_size,
      .global_batch = samples_in_step(graph, setup),
      .zero = request.weight_copies() > 1 && setup.training ? request.zero : 0,
      .recomputed = mapped(view.analysis.pieces, [](const PieceFigures& piece) { return piece.recomputed_layers; })};
  sizes.recomputes_all = std::ranges::all_of(
      view.analysis.pieces, [](const PieceFigures& piece) { return piece.recomputed_layers == length(piece.layers); });
  sizes.precision = weight_type(graph);
  if (const auto experts = std::ranges::find_if(graph.tensors, &Tensor::experts); experts != graph.tensors.end()) {
    // Dimension 0 counts the experts, so a split of any other divides each expert's own weights.
    const TensorId weights{static_cast<int>(experts - graph.tensors.begin())};
    for (const Split& split : view.costs.flow.layout(Flow::held(weights)).splits) {
      if (split.dim > 0) sizes.expert_tensor_parallel *= split.axis.size;
    }
  }
  return sizes;
}

std::vector<Strings> recomputed_layers(const PlanView& view) {
  const Graph& graph = view.graph;
  return mapped(view.analysis.pieces, [&](const PieceFigures& piece) {
    const auto layers = std::span(piece.layers).first(std::min(piece.recomputed_layers, length(piece.layers)));
    return mapped(layers, [&](int layer) { return graph.outer_name(graph[graph.layers[layer]].path); });
  });
}

}  // namespace stagecut
