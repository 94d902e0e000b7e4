#include "core/search/search.h"

#include <fmt/core.h>

#include "core/analysis/figures.h"
#include "core/base/lists.h"
#include "core/cost/time_model.h"
#include "core/search/cost_graph.h"
#include "core/search/searches.h"

namespace stagecut {
namespace {

bool has_pins(const SearchContext& context) {
  return std::ranges::any_of(context.pins, [](const auto& pin) { return pin.has_value(); });
}

/// What the other searches choose. With these among its candidates, `dp` cannot do worse than any of them.
std::vector<Assignment> other_choices(const SearchContext& context) {
  // They know nothing of MindSpore's switches, and its own candidates hold every tuple already.
  const SearchOptions& options = context.request.search;
  if (options.fully_use_devices || options.elementwise_follow) return {};
  std::vector<Assignment> choices = {split_batch(context), split_recursively(context)};
  if (has_pins(context)) choices.push_back(propagate(context, choices.front()));
  std::vector<Problem> ignored;
  if (context.graph.transformer) choices.push_back(split_like_megatron(context, ignored));
  return choices;
}

double cost_of(const SearchContext& context, const Assignment& assignment) {
  return price(context.graph, context.request, context.setup,
               std::make_shared<const Strategies>(Strategies{assignment}))
      .search_cost;
}

/// `--search dp`: minimises the cost graph by eliminating variables, starting from the best of the other searches.
Strategies search_exactly(const SearchContext& context) {
  std::vector<Assignment> choices = other_choices(context);
  const Space space = make_space(context, choices);
  const CostGraph costs(context, space);
  Values prices = mapped(choices, [&](const Assignment& choice) { return cost_of(context, choice); });
  const Assignment start =
      choices.empty() ? Assignment(context.graph.nodes.size()) : choices[index_of(prices, std::ranges::min(prices))];
  const Minimum minimum = minimise(costs.objective(), costs.choice_for(start), context.progress);

  // The cost graph sends all readers through one shared layout, where the plan may serve them separately. That can
  // differ by a hair, so the plans themselves are compared.
  choices.insert(choices.begin(), costs.assignment_for(minimum.choice));
  prices.insert(prices.begin(), cost_of(context, choices.front()));
  Strategies strategies = complete_strategies(context, std::move(choices[index_of(prices, std::ranges::min(prices))]));
  strategies.proved = minimum.proved;
  if (const auto& spec = context.graph.transformer; spec && spec->vocabulary % context.setup.shards != 0) {
    strategies.problems.push_back(
        {Severity::Note, Code::OddVocabulary,
         fmt::format("The vocabulary of {} cannot be split over {} shards. --search megatron pads it, and so may be "
                     "faster; so would a vocabulary of {}.",
                     spec->vocabulary, context.setup.shards,
                     ceil_divide(spec->vocabulary, context.setup.shards) * context.setup.shards)});
  }
  if (!minimum.proved) {
    strategies.problems.push_back({Severity::Note, Code::SearchNotProved,
                                   "The graph is too densely connected for an exact search. These strategies are at "
                                   "least as good as those of the other searches, but are not proved best."});
  }
  return strategies;
}

/// What a node makes its stage hold. A tensor that several nodes keep is shared out among them.
class MemoryEstimate {
 public:
  MemoryEstimate(const SearchContext& context, CostGraph& costs)
      : context_(context), costs_(costs), time_(context.graph, context.request, context.setup) {}

  Term term(NodeId id, double in_flight) {
    const Graph& graph = context_.graph;
    const Form& form = context_.forms[id];
    const Node& node = graph[id];
    // How many slices of each operand are held, or kStoresIt. The same for the result and then `in_flight` follow, so
    // that the list tells apart the nodes that cannot share a table.
    constexpr double kStoresIt = -1;  // a parameter, with its gradient and its optimizer's state
    Values shares;
    for (int i = 0; i < length(node.inputs); ++i) {
      const Tensor& input = graph[node.inputs[i]];
      const bool stores = input.kind == TensorKind::Parameter && input.consumers.front() == id;
      if (stores) {
        shares.push_back(kStoresIt);
      } else {
        shares.push_back(input.from_data && form.keeps_input[i] ? in_flight / keepers_of(node.inputs[i]) : 0);
      }
    }
    shares.push_back(form.keeps_output ? in_flight / keepers_of(node.outputs[0]) : 0);
    shares.push_back(in_flight);
    const int kind = kinds_.try_emplace(shares, length(kinds_) + 1).first->second;
    return costs_.node_term(id, kind, [&](const Strategy&, const Sharding& sharding) {
      double bytes = (in_flight * time_.state_bytes(form, sharding)) +
                     (shares[node.inputs.size()] * slice_of(form.call.outputs[0], sharding.outputs[0]).bytes());
      for (int i = 0; i < length(node.inputs); ++i) {
        bytes += shares[i] < 0 ? time_.stored(graph[node.inputs[i]], sharding.inputs[i]).state().total()
                               : shares[i] * slice_of(form.call.inputs[i], sharding.inputs[i]).bytes();
      }
      return bytes;
    });
  }

 private:
  int keepers_of(TensorId id) const {
    const Graph& graph = context_.graph;
    int keepers = graph[id].producer && context_.forms[graph[id].producer].keeps_output ? 1 : 0;
    for (const NodeId reader : graph[id].consumers)
      keepers += context_.forms[reader].keeps_input[index_of(graph[reader].inputs, id)] ? 1 : 0;
    return std::max(keepers, 1);
  }

  const SearchContext& context_;
  CostGraph& costs_;
  TimeModel time_;
  std::map<Values, int> kinds_;
};

}  // namespace

Strategies complete_strategies(const SearchContext& context, Assignment assignment) {
  // By SearchKind.
  constexpr std::array kSources = {Source::Batch, Source::Propagated, Source::Searched, Source::Searched,
                                   Source::Megatron};
  Strategies strategies{
      std::move(assignment),
      Table<NodeId, Source>(context.graph.nodes.size(), kSources[static_cast<int>(context.setup.search)]), false,
      context.problems};
  for (const NodeId id : context.graph.nodes.ids()) {
    if (!context.pins[id]) continue;
    strategies.of[id] = *context.pins[id];
    strategies.sources[id] = Source::Pinned;
  }
  return strategies;
}

Strategies search_strategies(const Graph& graph, const Request& request, const Setup& setup, const Progress& progress) {
  SearchContext context(graph, request, setup, progress);
  if (setup.shards == 1) return complete_strategies(context, Assignment(graph.nodes.size()));
  switch (setup.search) {
    case SearchKind::Batch: return complete_strategies(context, split_batch(context));
    case SearchKind::Recursive: return complete_strategies(context, split_recursively(context));
    case SearchKind::Megatron: return complete_strategies(context, split_like_megatron(context, context.problems));
    case SearchKind::Propagate:
      if (!has_pins(context))
        context.problems.push_back(
            {Severity::Warning, Code::NoPins,
             "There is no pin to propagate, so the batch is split. Pin an operator with --pin."});
      return complete_strategies(context, propagate(context, split_batch(context)));
    case SearchKind::Dp: break;
  }
  return search_exactly(context);
}

std::optional<Strategies> search_within_memory(const Graph& graph, const Plan& plan, const Analysis& analysis,
                                               const Progress& progress) {
  const Setup& setup = plan.setup;
  const SearchContext context(graph, plan.request, setup, progress);
  const Space space = make_space(context, {plan.strategies->of});
  CostGraph costs(context, space);
  MemoryEstimate estimate(context, costs);
  std::vector<Budget> budgets(setup.stages);
  for (const NodeId id : graph.nodes.ids()) {
    const PieceFigures& piece = analysis.pieces[analysis.placement.home(id)];
    const bool recomputed = graph[id].layer >= 0 && index_of(piece.layers, graph[id].layer) < piece.recomputed_layers;
    const double in_flight = static_cast<double>(analysis.timeline.stages[piece.stage].peak_in_flight) / setup.chunks;
    budgets[piece.stage.index].terms.push_back(estimate.term(id, recomputed || !setup.training ? 0 : in_flight));
  }
  // The estimate is trusted only for the change from the present strategies, whose true figure is known.
  const std::vector<int> start = costs.choice_for(plan.strategies->of);
  for (const StageId stage : setup.stage_ids()) {
    Budget& budget = budgets[stage.index];
    budget.limit = setup.usable_bytes(stage) - analysis.stages[stage].memory.peak();
    for (const Term& term : budget.terms)
      budget.limit += costs.objective().tables[term.table][start[term.variables[0]]];
    if (budget.limit <= 0) return std::nullopt;
  }
  const Minimum minimum = minimise_within(costs.objective(), budgets, start, progress);
  if (minimum.choice.empty()) return std::nullopt;
  return complete_strategies(context, costs.assignment_for(minimum.choice));
}

}  // namespace stagecut
