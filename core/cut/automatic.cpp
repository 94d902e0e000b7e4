#include "core/cut/automatic.h"

#include <cmath>

#include "core/analysis/figures.h"
#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/cut/recompute.h"
#include "core/cut/weigh.h"

namespace stagecut {
namespace {

/// How many nodes and actions the search for the shortest step may analyse in all. It is a count, so that results
/// repeat.
constexpr int64_t kRefinementWork = 2'500'000;

/// A cut of the units, and what the analysis says of it.
struct Trial {
  std::vector<int> piece_of;
  std::vector<int> recompute_layers;
  double step_s = 0;
  double excess_bytes = 0;  ///< over all stages
  double peak_bytes = 0;
  Values strain;  ///< for each piece: its stage's memory while the cut does not fit, and else its time

  bool fits() const { return excess_bytes == 0; }
  bool improves_on(const Trial& other) const {
    return excess_bytes != other.excess_bytes ? excess_bytes < other.excess_bytes : step_s < other.step_s * (1 - 1e-9);
  }
};

class Cutter {
 public:
  Cutter(const Graph& graph, const Plan& plan, const Costs& costs, const CutSearch& search, const Progress& progress)
      : graph_(graph),
        plan_(plan),
        costs_(costs),
        search_(search),
        progress_(progress),
        pieces_(plan.setup.pieces()),
        locks_(find_locks(graph, plan.request, pieces_, search.current)),
        units_(find_units(graph, locks_, search.granularity, pieces_)) {
    if (units_.count() < pieces_) {
      fail("{}the graph can be cut into at most {}, not {}; use fewer --stages",
           locks_.together.empty() ? "" : "with its groups and --together scopes kept whole, ",
           counted(units_.count(), "piece"), pieces_);
    }
    plan_.cut = {.pieces = Table<NodeId, PieceId>(graph.nodes.size()),
                 .reasons = Table<NodeId, Reason>(graph.nodes.size()),
                 .locked = locks_.boundaries};
    for (const NodeId id : graph.nodes.ids())
      plan_.cut.reasons[id] = units_.of[id] == kNoUnit ? Reason::Copied : Reason::Automatic;
  }

  Cut run() && {
    if (search_.kind == CutKind::Even) return finish(attempt(by_count().piece_of));
    if (search_.kind == CutKind::Parameters) return finish(attempt(by_parameters().piece_of));

    Partitioning problem = weigh_by_time(graph_, plan_, costs_, units_);
    const auto partition = search_.quick ? partition_in_order : partition_exactly;
    const Partition within_memory = partition(problem, progress_);
    const double capacity_bytes = std::exchange(problem.capacity_bytes, HUGE_VAL);
    const Partition narrowest = within_memory ? within_memory : required(partition(problem, progress_));
    plan_.cut.lower_bound_s = narrowest.lower_bound;
    std::vector<Trial> trials = {attempt(narrowest.piece_of)};
    if (search_.kind == CutKind::Bottleneck) {
      plan_.cut.proved = narrowest.lower_bound >= narrowest.bottleneck * (1 - 1e-9);
      return finish(trials[0]);
    }

    std::vector<Partition> others = {by_count()};
    if (!search_.quick) others.insert(others.end(), {by_parameters(), partition_in_order(problem, progress_)});
    for (const Partition& other : others) {
      if (other && !contains(mapped(trials, [](const Trial& trial) { return trial.piece_of; }), other.piece_of))
        trials.push_back(attempt(other.piece_of));
    }
    if (!search_.quick && std::ranges::none_of(trials, &Trial::fits))
      trials.push_back(attempt(most_frugal(std::move(problem), capacity_bytes, narrowest).piece_of));
    return best_of(std::move(trials));
  }

 private:
  Partition required(Partition partition) const {
    if (!partition) fail("the locks leave no way to give each of the {} pieces something to do", pieces_);
    return partition;
  }

  Partition by_count() const {
    return required(partition_in_order(weigh_by_count(graph_, units_, pieces_), progress_.silent()));
  }
  Partition by_parameters() const {
    return required(partition_in_order(weigh_by_parameters(graph_, costs_, units_, pieces_), progress_.silent()));
  }

  /// The fastest cut under about the least capacity that allows any.
  Partition most_frugal(Partitioning problem, double too_little, Partition found) const {
    constexpr int kRounds = 10;
    double enough = 0;
    for (const Weight& weight : problem.weights)
      enough += weight.fixed_bytes + (weight.saved_bytes * std::ranges::max(problem.in_flight));
    too_little = std::max(too_little, enough / (4.0 * pieces_ * pieces_));
    for (int round = 0; round < kRounds; ++round) {
      problem.capacity_bytes = std::sqrt(too_little * enough);
      Partition tried = partition_in_order(problem, progress_.silent());
      (tried ? enough : too_little) = problem.capacity_bytes;
      if (tried) found = std::move(tried);
    }
    return found;
  }

  void adopt(const std::vector<int>& piece_of) {
    for (const NodeId id : graph_.nodes.ids())
      plan_.cut.pieces[id] = units_.of[id] == kNoUnit ? kWhereUsed : PieceId{piece_of[units_.of[id]]};
  }

  Trial attempt(std::vector<int> piece_of) {
    progress_.check();
    const Setup& setup = plan_.setup;
    const bool chooses = plan_.request.recompute == Recompute::Auto && setup.training;
    adopt(piece_of);
    if (chooses) plan_.cut.recompute_layers = fit_recomputation(graph_, plan_, costs_, search_.alike_recomputation);
    const Analysis analysis = measure(graph_, plan_, costs_);
    work_ += (chooses ? 3 : 1) * (graph_.nodes.size() + (int64_t{pieces_} * setup.micro_batches));
    Trial trial{std::move(piece_of), plan_.cut.recompute_layers, analysis.step_s, 0, analysis.peak_bytes};
    for (const StageFigures& stage : analysis.stages)
      trial.excess_bytes += std::max(stage.memory.peak() - setup.usable_bytes, 0.0);
    trial.strain = mapped(analysis.pieces, [&](const PieceFigures& piece) {
      return analysis.fits ? piece.load_s + analysis.stages[piece.stage].load_s
                           : analysis.stages[piece.stage].memory.peak();
    });
    return trial;
  }

  /// Each piece from `from` towards `to` hands its nearest unit on, so that `from` shrinks and `to` grows.
  std::optional<std::vector<int>> shifted(std::vector<int> piece_of, int from, int to) const {
    const int step = to > from ? 1 : -1;
    if (std::ranges::count(piece_of, from) < 2) return std::nullopt;
    for (int piece = from; piece != to; piece += step) {
      const int unit =
          step > 0 ? length(piece_of) - 1 - index_of(piece_of | std::views::reverse, piece) : index_of(piece_of, piece);
      piece_of[unit] += step;
      if (piece_of[unit] < units_.ranges[unit].first || piece_of[unit] > units_.ranges[unit].last) return std::nullopt;
    }
    return piece_of;
  }

  /// The first shift that helps, trying first those from the most strained pieces to the least.
  std::optional<Trial> improved(const Trial& trial) {
    constexpr int kFarShifts = 3;  // for each of as many pieces; all pieces try their neighbours
    std::vector<int> order = indices(pieces_);
    std::ranges::stable_sort(order, std::greater(), [&](int piece) { return trial.strain[piece]; });
    std::vector<std::pair<int, int>> shifts;
    for (int i = 0; i < pieces_; ++i) {
      for (int j = 0; j < pieces_ && (i < kFarShifts || pieces_ <= 2 * kFarShifts + 2); ++j)
        shifts.emplace_back(order[i], order[pieces_ - 1 - j]);
    }
    for (const int piece : order) shifts.insert(shifts.end(), {{piece, piece - 1}, {piece, piece + 1}});
    std::set<std::pair<int, int>> tried;
    for (const auto& [from, to] : shifts) {
      if (work_ > kRefinementWork) break;
      const auto piece_of = to != from && to >= 0 && to < pieces_ && tried.emplace(from, to).second
                                ? shifted(trial.piece_of, from, to)
                                : std::nullopt;
      if (!piece_of) continue;
      if (Trial next = attempt(*piece_of); next.improves_on(trial)) return next;
    }
    return std::nullopt;
  }

  Cut best_of(std::vector<Trial> trials) {
    const Trial fastest = std::ranges::min(trials, {}, &Trial::step_s);
    Trial best = std::ranges::min(trials, [](const Trial& a, const Trial& b) { return a.improves_on(b); });
    const double least_bytes = std::ranges::min(trials, {}, &Trial::peak_bytes).peak_bytes;
    constexpr double kWithinReach = 1.1;
    const bool worth_refining = !search_.quick && least_bytes <= kWithinReach * plan_.setup.usable_bytes;
    while (auto next = worth_refining ? improved(best) : std::nullopt) best = *std::move(next);
    if (best.fits()) return finish(best);
    if (pieces_ > 1) {
      plan_.cut.problems.push_back(
          {Severity::Note, Code::NoCutFits,
           fmt::format("No cut{} was found that fits in {}, so this is the fastest. The most frugal needs {} usable on "
                       "each device.",
                       locks_.boundaries.empty() && plan_.request.cut.labels.empty() ? "" : " that keeps your locks",
                       format_bytes(plan_.setup.usable_bytes), format_bytes(std::min(least_bytes, best.peak_bytes)))});
    }
    return finish(fastest);
  }

  Cut finish(const Trial& trial) {
    adopt(trial.piece_of);
    plan_.cut.recompute_layers = trial.recompute_layers;
    return std::move(plan_.cut);
  }

  const Graph& graph_;
  Plan plan_;
  const Costs& costs_;
  const CutSearch& search_;
  const Progress& progress_;
  int pieces_;
  Locks locks_;
  Units units_;
  int64_t work_ = 0;
};

}  // namespace

Cut find_cut(const Graph& graph, const Plan& plan, const Costs& costs, const CutSearch& search,
             const Progress& progress) {
  return Cutter(graph, plan, costs, search, progress).run();
}

int most_pieces(const Graph& graph, const Request& request) {
  Request unlabelled = request;
  unlabelled.cut.labels.clear();
  return find_units(graph, find_locks(graph, unlabelled, 1, nullptr), Granularity::Op, 1).count();
}

}  // namespace stagecut
