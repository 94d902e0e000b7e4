#include "core/analysis/trainers/module_cut.h"

#include <cmath>
#include <numeric>

#include "core/analysis/trainers/backbone.h"
#include "core/analysis/trainers/cut_forms.h"
#include "core/base/lists.h"

namespace stagecut {
namespace {

/// For each node, whether MindSpore forbids a cut just before it: inside a cell with weights, before the first weight,
/// or where the result of a Reshape would cross.
std::vector<bool> closed_to_mindspore(const Graph& graph, const Backbone& backbone) {
  std::vector<int> changes(graph.nodes.size() + 1);
  const auto close_between = [&](NodeId first, NodeId last) {
    ++changes[first.index + 1];
    --changes[last.index + 1];
  };
  bool before_weights = true;
  for (const NodeId node : backbone.nodes()) {
    if (owns_a_weight(graph, node)) {
      const Backbone::Extent& cell = backbone[graph[node].scope];
      close_between(backbone.nodes()[cell.first], backbone.nodes()[cell.last]);
      if (std::exchange(before_weights, false)) close_between(NodeId{0}, node);
    }
    if (graph[node].op == "Reshape") graph.for_consumers(node, [&](NodeId consumer) { close_between(node, consumer); });
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return mapped(changes, [](int count) { return count > 0; });
}

/// The nodes with which a piece may start, ascending.
std::vector<NodeId> possible_starts(const Graph& graph, const Plan& plan) {
  const Backbone backbone(graph, plan.cut);
  const bool cells = plan.request.trainer == Trainer::MindSpore;
  const std::vector<bool> closed = cells ? closed_to_mindspore(graph, backbone) : std::vector<bool>();
  std::vector<NodeId> starts;
  for (int i = 1; i < length(backbone.nodes()); ++i) {
    const NodeId node = backbone.nodes()[i];
    const ScopeId starting = backbone.module_starting_at(i);
    if (cells ? !starting || closed[node.index] : !starting && !backbone.module_ending_before(i)) continue;
    starts.push_back(node);
  }
  return starts;
}

bool fits_its_trainer(const Graph& graph, const Plan& plan) {
  return (plan.request.trainer == Trainer::PyTorch ? point_form(graph, plan).misfits : cell_form(graph, plan).misfits)
      .empty();
}

}  // namespace

Cut cut_at_module_edges(const Graph& graph, const Plan& plan, const Costs& costs) {
  const int boundaries = plan.setup.pieces() - 1;
  const bool by_modules = plan.request.trainer == Trainer::PyTorch || plan.request.trainer == Trainer::MindSpore;
  if (!by_modules || fits_its_trainer(graph, plan)) return plan.cut;
  const CutOptions& options = plan.request.cut;
  const bool held = !plan.cut.locked.empty() || !options.labels.empty() || !options.together.empty() ||
                    std::ranges::any_of(graph.nodes, [](const Node& node) { return !node.notes.group.empty(); });
  const std::vector<NodeId> starts = possible_starts(graph, plan);
  if (held || length(starts) < boundaries) return plan.cut;

  Table<NodeId, double> time_before(graph.nodes.size());
  std::vector<double> piece_ends(plan.setup.pieces());
  double total = 0;
  for (const NodeId node : graph.nodes.ids()) {
    time_before[node] = total;
    if (plan.cut.pieces[node] == kWhereUsed) continue;
    const double time = costs.nodes[node].own.forward_s + costs.nodes[node].own.backward_s;
    total += time;
    piece_ends[plan.cut.pieces[node].index] += time;
  }
  std::partial_sum(piece_ends.begin(), piece_ends.end(), piece_ends.begin());

  std::vector<NodeId> chosen;
  for (auto next = starts.begin(); length(chosen) < boundaries; ++next) {
    const double wanted = piece_ends[chosen.size()];
    const int still_needed = boundaries - length(chosen) - 1;
    next = std::ranges::min_element(next, starts.end() - still_needed, {},
                                    [&](NodeId start) { return std::abs(time_before[start] - wanted); });
    chosen.push_back(*next);
  }
  Plan moved = plan;
  moved.cut.proved = false;
  moved.cut.problems.clear();
  for (const NodeId node : graph.nodes.ids()) {
    if (plan.cut.pieces[node] != kWhereUsed)
      moved.cut.pieces[node] = PieceId{static_cast<int>(std::ranges::upper_bound(chosen, node) - chosen.begin())};
  }
  return fits_its_trainer(graph, moved) ? moved.cut : plan.cut;
}

}  // namespace stagecut
