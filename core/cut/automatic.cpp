#include "core/cut/automatic.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/cut/best.h"
#include "core/cut/fitting.h"
#include "core/cut/partition.h"
#include "core/cut/shifting.h"
#include "core/cut/weigh.h"

namespace stagecut {
namespace {

/// Sums of the same loads in different orders differ by less.
constexpr double kRounding = 1e-9;
/// Shifting units is not tried if even the most frugal cut needs more than this share of its memory. It is a judgement.
constexpr double kWithinReach = 1.1;

Plan without_its_cut(Plan plan) {
  plan.cut = {};
  return plan;
}

/// The plan with a cut that lacks only its pieces, as Trials wants it. Throws an Error if there are too few units.
Plan uncut_plan(const Graph& graph, Plan plan, const Locks& locks, const Units& units) {
  if (units.count() < plan.setup.pieces()) {
    fail("{}the graph can be cut into at most {}, not {}; use fewer --stages",
         locks.together.empty() ? "" : "with its groups and --together scopes kept whole, ",
         counted(units.count(), "piece"), plan.setup.pieces());
  }
  plan.cut = {.pieces = Table<NodeId, PieceId>(graph.nodes.size()), .locked = locks.boundaries};
  for (const NodeId id : graph.nodes.ids())
    plan.cut.reasons.add(units.of[id] == kNoUnit ? Reason::Copied : Reason::Automatic);
  return plan;
}

/// The partition solver proposes cuts from sums over units, and the full analysis judges them.
class Cutter {
 public:
  Cutter(const Graph& graph, const Plan& plan, const Costs& costs, const CutSearch& search, const Progress& progress)
      : graph_(graph),
        plan_(without_its_cut(plan)),
        costs_(costs),
        search_(search),
        progress_(progress),
        pieces_(plan.setup.pieces()),
        locks_(find_locks(graph, plan.request, pieces_, search.current, plan.setup.habits.cuts_towers)),
        units_(find_units(graph, locks_, search.granularity, pieces_)),
        trials_(graph, uncut_plan(graph, plan, locks_, units_), costs, units_, search.alike_recomputation, progress) {}

  Cut run() && {
    if (search_.kind == CutKind::Even) return trials_.cut_of(trials_.attempt(by_count().piece_of));
    if (search_.kind == CutKind::Parameters) return trials_.cut_of(trials_.attempt(by_parameters().piece_of));
    weights_ = weigh_by_time(plan_, costs_, units_);
    if (search_.effort == Effort::Quick) return quick_cut();

    // Memory is bounded from below here, so a cut that this rules out does not fit.
    Partition narrowest = partition_exactly(weights_.bounds, progress_);
    may_fit_ = narrowest || !narrowest.is_proved;
    if (!narrowest && search_.effort == Effort::IfItFits) return trials_.cut_of({by_count().piece_of});
    if (!narrowest) narrowest = required(partition_exactly(without_memory(weights_.bounds), progress_));
    Cut cut = search_.kind == CutKind::Bottleneck ? narrowest_cut(narrowest) : fastest_cut(narrowest);
    if (weights_.loads_are_bounds) cut.lower_bound_s = std::max(cut.lower_bound_s, narrowest.lower_bound);
    return cut;
  }

 private:
  Partition required(Partition partition) const {
    if (!partition) fail("the locks leave no way to give each of the {} pieces something to do", pieces_);
    return partition;
  }

  Partition in_order(const Partitioning& problem) const { return partition_in_order(problem, progress_); }
  Partition by_count() const { return required(in_order(weigh_by_count(graph_, units_, pieces_))); }
  Partition by_parameters() const { return required(in_order(weigh_by_parameters(costs_, units_, pieces_))); }

  static Partitioning without_memory(Partitioning problem) {
    problem.capacity_bytes = HUGE_VAL;
    return problem;
  }

  /// The narrowest cut under about the least capacity that allows any cut, which is found by bisection. The range is
  /// wide, so each round takes the geometric mean. One piece that holds everything gives its upper end.
  /// The lower end is a judgement: far below an even share of that, and at least half of the real capacity, since
  /// the search runs only when no cut was found within it.
  Partition most_frugal(Partitioning problem) const {
    constexpr int kRounds = 9;
    double enough = 0;
    for (const Weight& weight : problem.weights)
      enough += weight.fixed_bytes + (weight.saved_bytes * std::ranges::max(problem.in_flight));
    double too_little = std::max(problem.capacity_bytes / 2, enough / (4.0 * pieces_ * pieces_));
    for (int round = 0; round < kRounds; ++round) {
      problem.capacity_bytes = std::sqrt(too_little * enough);
      if (has_rough_partition(problem, progress_)) {
        enough = problem.capacity_bytes;
      } else {
        too_little = problem.capacity_bytes;
      }
    }
    problem.capacity_bytes = enough;
    return partition_roughly(problem, progress_);
  }

  /// Analyses a cut and adds it to `tried_`, unless it is there already or none was found.
  void consider(const Partition& partition) {
    const auto is_known = [&](const Trial& trial) { return trial.piece_of == partition.piece_of; };
    if (partition && std::ranges::none_of(tried_, is_known)) tried_.push_back(trials_.attempt(partition.piece_of));
  }

  const Trial& best_tried() const {
    return *std::ranges::min_element(tried_, [](const Trial& a, const Trial& b) { return a.improves_on(b); });
  }

  /// The bounds leave out temporaries and what a stage's chunks hold together, so these cuts go by an estimate.
  void consider_frugal_cuts() {
    const Partitioning estimate = estimated_problem(weights_, plan_.setup);
    consider(in_order(estimate));
    if (!best_tried().fits()) consider(most_frugal(estimate));
  }

  void shift_the_best() {
    if (std::ranges::min(tried_, {}, &Trial::fullness).fullness <= kWithinReach)
      tried_.push_back(improve_by_shifts(trials_, units_, best_tried()));
  }

  /// The better of the narrowest cut along the order and, for `best`, the even one.
  Cut quick_cut() {
    const Partition within_memory = in_order(estimated_problem(weights_, plan_.setup));
    consider(within_memory ? within_memory : required(in_order(without_memory(weights_.bounds))));
    if (search_.kind == CutKind::Best) consider(by_count());
    return best_or_fastest();
  }

  /// `--cut bottleneck`. `relaxed` is the narrowest cut under lower bounds on time and memory. It is the answer if the
  /// analysis lets it fit and finds it as narrow as the bound. Otherwise narrowest_fit searches among analysed cuts.
  Cut narrowest_cut(const Partition& relaxed) {
    consider(relaxed);
    const bool meets_bound = tried_.front().bottleneck_s <= relaxed.lower_bound * (1 + kRounding);
    NarrowestFit found{tried_.front(), meets_bound};
    if (!may_fit_) return trials_.cut_of(tried_.front());
    if (!tried_.front().fits()) {
      consider_frugal_cuts();
      if (!best_tried().fits()) shift_the_best();
      found = narrowest_fit(trials_, plan_.setup, weights_.bounds,
                            best_tried().fits() ? std::optional(best_tried()) : std::nullopt);
    } else if (relaxed.is_proved && !meets_bound) {
      found = narrowest_fit(trials_, plan_.setup, weights_.bounds, tried_.front());
    }
    Cut cut = trials_.cut_of(found.trial.value_or(tried_.front()));
    cut.proved = found.trial && found.is_proved && weights_.loads_are_bounds;
    if (cut.proved) cut.lower_bound_s = found.trial->bottleneck_s;
    return cut;
  }

  /// `--cut best`. It analyses the narrowest cut and the plain ones, and goes on from the best of them.
  Cut fastest_cut(const Partition& narrowest) {
    for (const Partition& start : {narrowest, by_count(), by_parameters()}) consider(start);
    if (may_fit_) consider(in_order(without_memory(weights_.bounds)));
    if (!tried_.front().fits()) consider_frugal_cuts();
    return is_chain(units_.successors) && best_tried().finishes ? fastest_by_branch_and_bound() : fastest_by_shifts();
  }

  /// A local search, which proves nothing. If it ends on a cut that does not fit, it starts again from one that does.
  Cut fastest_by_shifts() {
    shift_the_best();
    if (may_fit_ && !best_tried().fits()) {
      if (std::optional<Trial> fitting = some_fit(trials_, plan_.setup, weights_.bounds))
        tried_.push_back(improve_by_shifts(trials_, units_, *std::move(fitting)));
    }
    return best_or_fastest();
  }

  /// First finds a cut that fits, if none is known, and then the fastest. If the work runs out before a proof, shifts
  /// get a last try at it.
  Cut fastest_by_branch_and_bound() {
    const ChainProblem chain{trials_, plan_, costs_, units_, least_loads(), search_.alike_recomputation};
    Optimum frugal;
    if (!best_tried().fits()) {
      frugal = most_frugal_along_chain(chain, std::ranges::min(tried_, {}, &Trial::fullness));
      tried_.push_back(frugal.trial);
      if (!frugal.trial.fits() && frugal.bound <= 1 && may_fit_) shift_the_best();
    }
    if (!best_tried().fits() && search_.effort == Effort::IfItFits) return trials_.cut_of(best_tried());
    Optimum fastest =
        fastest_along_chain(chain, best_tried().fits() ? best_tried() : std::ranges::min(tried_, {}, &Trial::step_s));
    if (!fastest.is_proved && fastest.trial.fits())
      fastest.trial = improve_by_shifts(trials_, units_, std::move(fastest.trial));
    Cut cut = trials_.cut_of(fastest.trial);
    cut.step_bound_s = fastest.bound;
    const bool none_can_fit = frugal.bound > 1 || !may_fit_;
    cut.proved = fastest.is_proved && (fastest.trial.fits() || none_can_fit);
    if (!fastest.trial.fits()) note_that_none_fits(cut, none_can_fit, frugal.is_proved);
    return cut;
  }

  /// What each unit takes at least, on any of the devices.
  Values least_loads() const {
    return mapped(weights_.bounds.weights, [&](const Weight& weight) { return weight.load * weights_.least_share; });
  }

  /// Of the cuts tried, the fastest that fits, or else the fastest of all with a note that says so.
  Cut best_or_fastest() {
    if (best_tried().fits()) return trials_.cut_of(best_tried());
    Cut cut = trials_.cut_of(std::ranges::min(tried_, {}, &Trial::step_s));
    note_that_none_fits(cut, !may_fit_, false);
    return cut;
  }

  void note_that_none_fits(Cut& cut, bool is_certain, bool frugal_is_exact) const {
    if (pieces_ == 1) return;
    const Trial frugal = std::ranges::min(tried_, {}, &Trial::fullness);
    const bool is_locked = !locks_.boundaries.empty() || !plan_.request.cut.labels.empty();
    cut.problems.push_back(
        {Severity::Note, Code::NoCutFits,
         fmt::format("No cut{} {}fits in {}, so this is the fastest. The most frugal {}needs {} usable on {}.",
                     is_locked ? " that keeps your locks" : "", is_certain ? "" : "was found that ",
                     format_bytes(frugal.peak_bytes / frugal.fullness), frugal_is_exact ? "" : "that was found ",
                     format_bytes(frugal.peak_bytes),
                     plan_.setup.cluster.is_uniform() ? "each device" : "its fullest stage")});
  }

  const Graph& graph_;
  Plan plan_;
  const Costs& costs_;
  const CutSearch& search_;
  const Progress& progress_;
  int pieces_;
  Locks locks_;
  Units units_;
  Trials trials_;
  TimeWeights weights_;
  bool may_fit_ = true;  ///< false once even the lower bounds on memory allow no cut
  std::vector<Trial> tried_;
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
