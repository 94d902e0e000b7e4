#include "core/cut/chain_search.h"

#include <cmath>
#include <numeric>

#include "core/base/lists.h"
#include "core/cut/capacities.h"

namespace stagecut {
namespace {

constexpr int kMostWitnesses = 400;
constexpr int64_t kWorkOfAnAction = 30;  ///< simulating one, against an addition

double ceiling_of(const Ceilings& ceilings, const Witness& witness) {
  return figure_of(ceilings, witness.measure);
}

}  // namespace

/// Goes through the paths of a lattice, depth first. A row is one witness, as a length for each arc, whose sum along
/// the path must stay below 1.
///
/// A row's slack is 1 less the shortest whole path that begins with the arcs chosen so far. Choosing an arc takes its
/// detour off the slack. So an arc that leaves some row no slack cannot lead to an acceptable cut, and is skipped. The
/// small constants that are taken off `work_` are rough counts of the additions in each loop.
class ChainSearch::Descent {
 public:
  Descent(ChainSearch& search, const Lattice& lattice, const Ceilings& ceilings, int64_t& work)
      : search_(search),
        lattice_(lattice),
        ceilings_(ceilings),
        work_(work),
        detours_(lattice.arcs().size()),
        first_arcs_(lattice.vertices() + 1),
        slacks_(search.setup_.pieces() + 1) {
    for (const Lattice::Arc& arc : lattice.arcs()) ++first_arcs_[arc.from + 1];
    std::partial_sum(first_arcs_.begin(), first_arcs_.end(), first_arcs_.begin());
  }

  /// An arc's detour is how much longer the shortest path from its start gets by taking it. A row may be added in the
  /// middle of the descent, and then gets its slacks along the current path.
  void add_row(const Values& row) {
    const Values to_end = lattice_.distances_to_end(row);
    for (int i = 0; i < length(row); ++i)
      detours_[i].push_back(row[i] + to_end[lattice_.arcs()[i].to] - to_end[lattice_.arcs()[i].from]);
    double slack = 1 - to_end.front();
    for (int depth = 0; depth < length(slacks_); ++depth) {
      slacks_[depth].push_back(slack);
      if (depth < length(path_)) slack -= detours_[path_[depth]].back();
    }
    work_ -= (4 + kWorkOfALength) * length(row);
  }

  Outcome run() && {
    descend(0);
    return {std::move(found_), work_ > 0};
  }

 private:
  bool is_over() const { return found_ || work_ <= 0; }

  double least_slack_after(int arc, int depth) {
    const Values& slacks = slacks_[depth];
    const Values& detours = detours_[arc];
    double least = HUGE_VAL;
    size_t row = 0;
    for (; row < slacks.size() && least > 0; ++row) least = std::min(least, slacks[row] - detours[row]);
    work_ -= static_cast<int64_t>(row) + 4;
    return least;
  }

  /// The arc that leaves most slack is tried first.
  void descend(int vertex) {
    const int depth = length(path_);
    if (depth + 1 == length(slacks_)) return try_path();
    std::vector<std::pair<double, int>> options;
    for (int arc = first_arcs_[vertex]; arc < first_arcs_[vertex + 1]; ++arc) {
      if (const double slack = least_slack_after(arc, depth); slack > 0) options.emplace_back(-slack, arc);
    }
    std::ranges::sort(options);
    const size_t rows = slacks_[depth].size();
    for (const auto& [order, arc] : options) {
      if (is_over()) return;
      // Rows that were learnt under an earlier option may rule this one out.
      if (slacks_[depth].size() > rows && least_slack_after(arc, depth) <= 0) continue;
      std::ranges::transform(slacks_[depth], detours_[arc], slacks_[depth + 1].begin(), std::minus());
      work_ -= (length(detours_[arc]) / 2) + 30;
      path_.push_back(arc);
      descend(lattice_.arcs()[arc].to);
      path_.pop_back();
    }
  }

  /// Whether the witness reaches its ceiling on this cut. If so, it becomes a row, to rule out similar cuts sooner.
  bool refutes(Witness witness, const std::vector<Terms>& cut) {
    const double ceiling = ceiling_of(ceilings_, witness);
    if (witness.of(cut) < ceiling) return false;
    if (length(slacks_.front()) < 2 * kMostWitnesses) add_row(lattice_.lengths(witness, ceiling));
    search_.learn(std::move(witness));
    return true;
  }

  /// Tries the cheap witnesses on a whole cut, and the full analysis only if none of them refutes it.
  void try_path() {
    const std::vector<Terms> cut = lattice_.terms_along(path_);
    const auto [step_s, fullness, imbalance] = ceilings_;
    work_ -= search_.simulation_work_;
    if (std::isfinite(step_s) && refutes(search_.witnesses_.longest_path(cut), cut)) return;
    for (const StageId stage : search_.setup_.stage_ids()) {
      if (std::isfinite(fullness) && refutes(search_.witnesses_.fullest_moment(cut, stage), cut)) return;
    }
    std::vector<int> piece_of;
    for (const int arc : path_) piece_of.resize(lattice_.arcs()[arc].stretch->end, lattice_.arcs()[arc].stretch->piece);
    Trial trial = search_.trials_.attempt(std::move(piece_of));
    work_ -= search_.trials_.work_of_an_attempt();
    if (trial.step_s < step_s && trial.fullness < fullness && trial.imbalance < imbalance) found_ = std::move(trial);
  }

  ChainSearch& search_;
  const Lattice& lattice_;
  const Ceilings& ceilings_;
  int64_t& work_;
  std::vector<Values> detours_;  ///< for each arc and row
  std::vector<int> first_arcs_;  ///< of each vertex
  std::vector<Values> slacks_;   ///< for each depth and row
  std::vector<int> path_;
  std::optional<Trial> found_;
};

ChainSearch::ChainSearch(Trials& trials, const Setup& setup, Witnesses witnesses, std::vector<Stretch> stretches)
    : trials_(trials),
      setup_(setup),
      witnesses_(std::move(witnesses)),
      stretches_(std::move(stretches)),
      lattice_(stretches_),
      known_{witnesses_.imbalance()},
      simulation_work_(kWorkOfAnAction * setup.stages * length(setup.schedule->orders.front())) {
  if (!lattice_.arcs().empty()) learn_from_even_cut();
}

void ChainSearch::learn(Witness witness) {
  if (length(known_) == kMostWitnesses || contains(known_, witness)) return;
  known_.push_back(std::move(witness));
}

/// The first witnesses: each stage's fullest moment, and the longest path when that stage is the slow one.
void ChainSearch::learn_from_even_cut() {
  const std::vector<Terms> even =
      lattice_.terms_along(lattice_.shortest_path(lattice_.lengths(witnesses_.imbalance(), 1)));
  for (const StageId stage : setup_.stage_ids()) {
    learn(witnesses_.fullest_moment(even, stage));
    std::vector<Terms> slowed = even;
    for (const PieceId piece : setup_.piece_ids()) {
      for (double& term : slowed[piece.index]) term *= setup_.stage_of(piece) == stage ? 2 : 1;
    }
    learn(witnesses_.longest_path(slowed));
  }
}

void ChainSearch::narrow(Lattice& lattice, const Ceilings& ceilings, int64_t& work) const {
  while (!lattice.arcs().empty()) {
    const size_t before = lattice.arcs().size();
    for (const Witness& witness : known_) {
      if (lattice.arcs().empty()) return;
      if (!std::isfinite(ceiling_of(ceilings, witness))) continue;
      work -= kWorkOfALength * length(lattice.arcs());
      lattice.keep_below_one(lattice.lengths(witness, ceiling_of(ceilings, witness)));
    }
    if (lattice.arcs().size() * 10 >= before * 9) return;
  }
}

void ChainSearch::lower_to(const Ceilings& ceilings) {
  int64_t uncounted = 0;
  narrow(lattice_, ceilings, uncounted);
}

std::vector<Witness> ChainSearch::known_under(const Ceilings& ceilings) const {
  std::vector<Witness> shares;
  for (const Witness& witness : known_) {
    if (std::isfinite(ceiling_of(ceilings, witness))) shares.push_back(witness.over(ceiling_of(ceilings, witness)));
  }
  return shares;
}

/// A mix of cuts may have a longest path that no single cut has shown.
Accuser ChainSearch::longest_path_under(double step_s, int64_t& work) const {
  return [this, step_s, &work](const std::vector<Terms>& mix) -> std::optional<Witness> {
    if (!std::isfinite(step_s)) return std::nullopt;
    work -= simulation_work_;
    return witnesses_.longest_path(mix).over(step_s);
  };
}

ChainSearch::Outcome ChainSearch::find_below(const Ceilings& ceilings, int64_t& work) {
  const double step_s = ceilings.step_s;
  Lattice lattice = lattice_;
  narrow(lattice, ceilings, work);
  if (lattice.arcs().empty()) return {.is_complete = true};
  // Single witnesses have left some cuts open. A blend of them may rule out all, and otherwise prunes the lattice.
  std::vector<Witness> shares = known_under(ceilings);
  const Accuser longest_path = longest_path_under(step_s, work);
  const std::vector<Witness> whole_units =
      setup_.chunks > 1 ? stage_capacities(setup_, lattice, shares, longest_path, work) : std::vector<Witness>();
  append(shares, whole_units);
  constexpr double kGoodEnoughToPrune = 0.2;
  const Blend blend = blend_witnesses(lattice, std::move(shares), longest_path, kGoodEnoughToPrune, work);
  if (blend.shortest >= 1) return {.is_complete = true};

  lattice.keep_below_one(lattice.lengths(blend.mean, 1));
  if (lattice.arcs().empty()) return {.is_complete = true};
  Descent descent(*this, lattice, ceilings, work);
  descent.add_row(lattice.lengths(blend.mean, 1));
  for (const Witness& witness : whole_units) descent.add_row(lattice.lengths(witness, 1));
  for (const Witness& witness : known_under(ceilings)) descent.add_row(lattice.lengths(witness, 1));
  Outcome outcome = std::move(descent).run();
  // On any cut the blend is at least `shortest`. Its other witnesses are below 1, and so give less than 1 - step_share
  // of that. The step's must give the rest: step_share x step / ceiling >= shortest - (1 - step_share).
  if (blend.step_share > 0) outcome.least_step_s = step_s * (1 - ((1 - blend.shortest) / blend.step_share));
  return outcome;
}

}  // namespace stagecut
