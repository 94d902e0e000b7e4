#include "core/cut/weigh.h"

#include <map>

#include "core/analysis/figures.h"
#include "core/base/lists.h"

namespace stagecut {
namespace {

Partitioning weightless(const Units& units, int pieces) {
  return {.weights = std::vector<Weight>(units.count()),
          .successors = units.successors,
          .ranges = units.ranges,
          .in_flight = Values(pieces)};
}

/// The units that make each node run.
Table<NodeId, std::vector<int>> payers_of(const Graph& graph, const Units& units) {
  Table<NodeId, std::vector<int>> payers(graph.nodes.size());
  for (const NodeId id : graph.nodes.ids() | std::views::reverse) {
    if (units.of[id] != kNoUnit) {
      payers[id] = {units.of[id]};
      continue;
    }
    graph.for_consumers(id, [&](NodeId consumer) { append(payers[id], payers[consumer]); });
    sort_unique(payers[id]);
    if (payers[id].empty()) payers[id] = {0};
  }
  return payers;
}

/// Collects what each piece with any of some units pays once.
class SharedWeights {
 public:
  explicit SharedWeights(Partitioning& problem) : problem_(problem) {}

  void add(std::vector<int> units, const Weight& weight) {
    sort_unique(units);
    if (units.size() == 1) problem_.weights[units[0]] = problem_.weights[units[0]] + weight;
    if (units.size() < 2) return;
    const auto [entry, is_new] = ties_.try_emplace(units, length(problem_.ties));
    if (is_new) problem_.ties.push_back({units});
    Tie& tie = problem_.ties[entry->second];
    tie.first = tie.again = tie.first + weight;
  }

 private:
  Partitioning& problem_;
  std::map<std::vector<int>, int> ties_;
};

void add_tensors(const Graph& graph, const Costs& costs, const Units& units, Partitioning& problem) {
  for (const TensorId id : graph.tensors.ids()) {
    const Tensor& tensor = graph[id];
    if (!tensor.producer || units.of[tensor.producer] == kNoUnit) continue;
    std::vector<int> touching = mapped(tensor.consumers, [&](NodeId reader) { return units.of[reader]; });
    touching.push_back(units.of[tensor.producer]);
    sort_unique(touching);
    const TensorCost& cost = costs.tensors[id];
    const Weight crossing{cost.transfer_s, cost.measured ? 0 : (cost.returns_gradient ? 2 : 1) * cost.bytes};
    if (touching.size() > 1)
      problem.ties.push_back({.units = std::move(touching), .again = crossing, .leaving = crossing});
  }
}

/// A piece needs the largest temporary of its units, which is no sum. The usual one comes off the capacity, and a unit
/// with a larger one, like the loss, carries the excess.
void add_temporaries(Values temporaries, Partitioning& problem) {
  Values sorted = temporaries;
  std::ranges::sort(sorted);
  const double usual = sorted[sorted.size() - 1 - std::min<size_t>(2, sorted.size() / 2)];
  problem.capacity_bytes -= usual;
  for (int unit = 0; unit < problem.units(); ++unit)
    problem.weights[unit].fixed_bytes += std::max(temporaries[unit] - usual, 0.0);
}

Values in_flight_by_piece(const Setup& setup) {
  Values in_flight(setup.pieces());
  for (const auto& order : setup.schedule->orders) {
    std::set<int> held;
    int total = 0;
    int most = 0;
    for (const Action& action : order) {
      const int change = action.pass == Pass::Forward ? 1 : (action.pass == Pass::InputGrad ? 0 : -1);
      held.insert(action.piece.index);
      most = std::max(most, total += change);
    }
    for (const int piece : held) in_flight[piece] = static_cast<double>(most) / length(held);
  }
  return in_flight;
}

}  // namespace

Partitioning weigh_by_time(const Graph& graph, const Plan& plan, const Costs& costs, const Units& units) {
  const Setup& setup = plan.setup;
  const Mode time_mode = setup.training ? usual_mode(plan.request) : Mode::Stored;
  const bool may_recompute =
      setup.training && (plan.request.recompute == Recompute::Auto || !plan.request.recompute_layers.empty());
  const Mode memory_mode = may_recompute ? Mode::Recomputed : time_mode;

  Partitioning problem = weightless(units, setup.pieces());
  problem.in_flight = in_flight_by_piece(setup);
  problem.capacity_bytes = setup.usable_bytes;
  SharedWeights shared(problem);
  const auto payers = payers_of(graph, units);
  const auto weight_of = [](const Amounts& amounts, bool again) {
    return Weight{((again ? 2 : 1) * amounts.forward_s) + amounts.backward_s, amounts.static_bytes(),
                  amounts.saved_bytes};
  };
  Table<ChargeId, std::vector<int>> charged(costs.charges.size());
  Table<ChargeId, bool> repeated(costs.charges.size());
  Values temporaries(units.count());
  for (const NodeId id : graph.nodes.ids()) {
    const NodeCost& cost = costs.nodes[id];
    const bool again = runs_again(graph[id], cost, time_mode);
    shared.add(payers[id], weight_of(cost.own, again));
    for (const ChargeId charge : cost.charges) {
      append(charged[charge], payers[id]);
      if (again) repeated[charge] = true;
    }
    for (const ChargeId charge : cost.kept_in(memory_mode)) append(charged[charge], payers[id]);
    const double rebuilt_bytes =
        graph[id].layer >= 0 ? costs.rebuilt_bytes[graph[id].layer][static_cast<int>(memory_mode)] : 0;
    for (const int unit : payers[id])
      temporaries[unit] = std::max(temporaries[unit], cost.scratch_bytes + rebuilt_bytes);
  }
  for (const ChargeId id : costs.charges.ids())
    shared.add(std::move(charged[id]), weight_of(costs.charges[id], repeated[id]));
  if (setup.stages > 1) add_tensors(graph, costs, units, problem);
  add_temporaries(std::move(temporaries), problem);
  problem.capacity_bytes *= static_cast<double>(setup.stages) / setup.pieces();
  return problem;
}

Partitioning weigh_by_count(const Graph& graph, const Units& units, int pieces) {
  constexpr double kTieBreak = 1e-3;  // the ends get the spare layers last, and the head's end last of all
  Partitioning problem = weightless(units, pieces);
  Values layer_sizes(graph.layers.size());
  for (const NodeId id : graph.nodes.ids()) {
    if (graph[id].layer >= 0 && units.of[id] != kNoUnit) ++layer_sizes[graph[id].layer];
  }
  for (const NodeId id : graph.nodes.ids()) {
    if (units.of[id] == kNoUnit) continue;
    const double share = graph[id].layer >= 0 ? 1 / layer_sizes[graph[id].layer] : 0;
    problem.weights[units.of[id]].load += units.granularity == Granularity::Layer ? share : 1;
  }
  problem.weights.front().load += kTieBreak;
  problem.weights.back().load += 2 * kTieBreak;
  return problem;
}

Partitioning weigh_by_parameters(const Graph& graph, const Costs& costs, const Units& units, int pieces) {
  Partitioning problem = weightless(units, pieces);
  SharedWeights shared(problem);
  const auto payers = payers_of(graph, units);
  for (const NodeId id : graph.nodes.ids()) shared.add(payers[id], {costs.nodes[id].own.weight_bytes});
  for (const Tensor& tensor : graph.tensors) {
    if (tensor.kind != TensorKind::Parameter) continue;
    std::vector<int> users;
    for (const NodeId reader : tensor.consumers) append(users, payers[reader]);
    shared.add(std::move(users), {tensor.type.bytes()});
  }
  for (Weight& weight : problem.weights) weight.load += 1;  // so that units without parameters spread out too
  return problem;
}

}  // namespace stagecut
