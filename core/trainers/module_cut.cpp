#include "core/trainers/module_cut.h"

#include <cmath>
#include <numeric>

#include "core/base/lists.h"
#include "core/trainers/table.h"

namespace stagecut {

Cut cut_at_module_edges(const Graph& graph, const Plan& plan, const Costs& costs) {
  const int boundaries = plan.setup.pieces() - 1;
  const std::optional<ModuleCuts>& modules = trainer_of(plan.request).module_cuts;
  if (!modules || modules->misfits(graph, plan).empty()) return plan.cut;
  const CutOptions& options = plan.request.cut;
  const bool is_constrained =
      !plan.cut.locked.empty() || !options.labels.empty() || !options.together.empty() ||
      std::ranges::any_of(graph.nodes, [](const Node& node) { return !node.notes.group.empty(); });
  const std::vector<NodeId> starts = modules->possible_starts(graph, Backbone(graph, plan.cut));
  if (is_constrained || length(starts) < boundaries) return plan.cut;

  // Lay the nodes out on an axis of time, and find where each piece ends on it.
  Table<NodeId, double> time_before(graph.nodes.size());
  std::vector<double> piece_ends(plan.setup.pieces());
  double total = 0;
  for (const NodeId node : graph.nodes.ids()) {
    time_before[node] = total;
    if (plan.cut.pieces[node] == kWhereUsed) continue;
    const double time = costs.amounts(node).forward_s + costs.amounts(node).backward_s;
    total += time;
    piece_ends[plan.cut.pieces[node].index] += time;
  }
  std::partial_sum(piece_ends.begin(), piece_ends.end(), piece_ends.begin());

  // From left to right, each boundary takes the nearest start that leaves enough starts for the boundaries after it.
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
  return modules->misfits(graph, moved).empty() ? moved.cut : plan.cut;
}

}  // namespace stagecut
