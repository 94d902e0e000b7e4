#include "core/cut/chain_search.h"

#include <cmath>
#include <numeric>

#include "core/base/lists.h"

namespace stagecut {
namespace {

constexpr int kMostWitnesses = 400;
constexpr int64_t kWorkOfAnAction = 30;  ///< simulating one, against an addition
constexpr int64_t kWorkOfALength = 12;   ///< an arc's, under one witness

double ceiling_of(const Ceilings& ceilings, const Witness& witness) {
  return ceilings[static_cast<int>(witness.measure)];
}

double length_along(const Values& row, const std::vector<int>& path) {
  double sum = 0;
  for (const int arc : path) sum += row[arc];
  return sum;
}

std::vector<Terms> terms_along(const Lattice& lattice, const std::vector<int>& path) {
  return mapped(path, [&](int arc) { return lattice.arcs()[arc].stretch->terms; });
}

}  // namespace

/// Goes through the paths of a lattice, depth first. A row is a length for each arc, whose sum must stay below 1.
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

  /// An arc's detour is how much longer the shortest path is for taking it.
  void add_row(const Values& row) {
    const Values to_end = lattice_.distances_to_end(row);
    for (int i = 0; i < length(row); ++i)
      detours_[i].push_back(row[i] + to_end[lattice_.arcs()[i].to] - to_end[lattice_.arcs()[i].from]);
    double slack = 1 - to_end.front();
    for (int depth = 0; depth < length(slacks_); ++depth) {
      slacks_[depth].push_back(slack);
      if (depth < length(path_)) slack -= detours_[path_[depth]].back();
    }
    work_ -= 4 * length(row);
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
      if (slacks_[depth].size() > rows && least_slack_after(arc, depth) <= 0) continue;
      std::ranges::transform(slacks_[depth], detours_[arc], slacks_[depth + 1].begin(), std::minus());
      work_ -= (length(detours_[arc]) / 2) + 30;
      path_.push_back(arc);
      descend(lattice_.arcs()[arc].to);
      path_.pop_back();
    }
  }

  bool refutes(Witness witness, const std::vector<Terms>& cut) {
    const double ceiling = ceiling_of(ceilings_, witness);
    if (witness.of(cut) < ceiling) return false;
    if (length(slacks_.front()) < 2 * kMostWitnesses) add_row(lattice_.lengths(witness, ceiling));
    work_ -= kWorkOfALength * length(detours_);
    search_.learn(std::move(witness));
    return true;
  }

  void try_path() {
    const std::vector<Terms> cut = terms_along(lattice_, path_);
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

bool ChainSearch::learn(Witness witness) {
  if (length(known_) == kMostWitnesses || contains(known_, witness)) return false;
  known_.push_back(std::move(witness));
  return true;
}

/// The first witnesses: each stage's fullest moment, and the longest path when that stage is the slow one.
void ChainSearch::learn_from_even_cut() {
  const std::vector<Terms> even =
      terms_along(lattice_, lattice_.shortest_path(lattice_.lengths(witnesses_.imbalance(), 1)));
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
  for (size_t before = 0; lattice.arcs().size() * 10 < before * 9 || before == 0;) {
    before = lattice.arcs().size();
    for (const Witness& witness : known_) {
      if (lattice.arcs().empty()) return;
      if (!std::isfinite(ceiling_of(ceilings, witness))) continue;
      work -= kWorkOfALength * length(lattice.arcs());
      lattice.keep_below_one(lattice.lengths(witness, ceiling_of(ceilings, witness)));
    }
    if (before == 0) return;
  }
}

void ChainSearch::lower_to(const Ceilings& ceilings) {
  int64_t uncounted = 0;
  narrow(lattice_, ceilings, uncounted);
}

std::vector<Values> ChainSearch::rows_of(const Lattice& lattice, const Ceilings& ceilings, int64_t& work) const {
  std::vector<Values> rows;
  for (const Witness& witness : known_) {
    if (std::isfinite(ceiling_of(ceilings, witness)))
      rows.push_back(lattice.lengths(witness, ceiling_of(ceilings, witness)));
  }
  work -= kWorkOfALength * length(rows) * length(lattice.arcs());
  return rows;
}

/// A stage holds a whole number of units, which sums of times cannot express. So the row that grows most with a stage's
/// units says how many it can hold at most, and that becomes a row of its own.
std::vector<Values> ChainSearch::capacity_rows(const Lattice& lattice, const std::vector<Values>& rows) const {
  std::vector<Values> capacities;
  for (const StageId stage : setup_.stage_ids()) {
    const std::vector<bool> pieces =
        mapped(setup_.piece_ids(), [&](PieceId piece) { return setup_.stage_of(piece) == stage; });
    Values units = mapped(lattice.arcs(), [&](const Lattice::Arc& arc) {
      return pieces[arc.stretch->piece] ? arc.stretch->end - arc.stretch->start : 0.0;
    });
    const std::vector<int> greedy = lattice.shortest_path(mapped(units, std::negate()));
    const Values& tightest =
        *std::ranges::max_element(rows, {}, [&](const Values& row) { return length_along(row, greedy); });
    const double most = std::max(lattice.most_units(tightest, pieces), 0) + 1e-9;
    for (double& share : units) share /= most;
    capacities.push_back(std::move(units));
  }
  return capacities;
}

/// Any one row can be kept short by loading the stages that it does not see, but a mean of rows sees them all. This
/// looks for the weights with which the mean's shortest path is longest. It follows a mix of cuts, weighs most the rows
/// that are longest under the mix, and moves the mix towards the mean's shortest path (the Frank-Wolfe method).
Values ChainSearch::blend(const Lattice& lattice, const Ceilings& ceilings, std::vector<Values> rows, int64_t& work) {
  constexpr int kRounds = 120;
  constexpr double kSharpening = 4;
  const int arcs = length(lattice.arcs());
  Values mix(arcs);
  Values under_mix(rows.size());
  std::pair<double, Values> best{-1, {}};
  for (int round = 0; round < kRounds && best.first < 1; ++round) {
    const double longest = std::ranges::max(under_mix);
    Values weights =
        mapped(under_mix, [&](double each) { return std::exp(kSharpening * (round + 4) * (each - longest)); });
    std::ranges::replace_if(weights, [](double weight) { return weight < 1e-3; }, 0);
    const double total = std::reduce(weights.begin(), weights.end());
    Values mean(arcs);
    for (int row = 0; row < length(rows); ++row) {
      for (int arc = 0; weights[row] > 0 && arc < arcs; ++arc) mean[arc] += weights[row] / total * rows[row][arc];
      work -= weights[row] > 0 ? arcs : 0;
    }
    const std::vector<int> path = lattice.shortest_path(mean);
    if (const double shortest = length_along(mean, path); shortest > best.first) best = {shortest, mean};
    const double stride = 2.0 / (round + 2);
    for (double& share : mix) share *= 1 - stride;
    for (const int arc : path) mix[arc] += stride;
    for (int row = 0; row < length(rows); ++row)
      under_mix[row] += stride * (length_along(rows[row], path) - under_mix[row]);
    if (round % 8 != 7 || !std::isfinite(ceilings.front())) continue;

    // The mix of cuts may have a longest path that no single cut has shown.
    std::vector<Terms> mixed(setup_.pieces());
    for (int arc = 0; arc < arcs; ++arc) {
      const Stretch& stretch = *lattice.arcs()[arc].stretch;
      for (int term = 0; mix[arc] > 0 && term < kTerms; ++term)
        mixed[stretch.piece][term] += mix[arc] * stretch.terms[term];
    }
    work -= simulation_work_;
    if (!learn(witnesses_.longest_path(mixed))) continue;
    rows.push_back(lattice.lengths(known_.back(), ceilings.front()));
    under_mix.push_back(known_.back().of(mixed) / ceilings.front());
  }
  return best.second;
}

ChainSearch::Outcome ChainSearch::find_below(const Ceilings& ceilings, int64_t& work) {
  Lattice lattice = lattice_;
  narrow(lattice, ceilings, work);
  if (lattice.arcs().empty()) return {.is_complete = true};
  std::vector<Values> rows = rows_of(lattice, ceilings, work);
  const std::vector<Values> capacities = setup_.chunks > 1 ? capacity_rows(lattice, rows) : std::vector<Values>();
  append(rows, capacities);
  const Values mean = blend(lattice, ceilings, rows, work);
  if (lattice.distances_to_end(mean).front() >= 1) return {.is_complete = true};

  Descent descent(*this, lattice, ceilings, work);
  descent.add_row(mean);
  for (const Values& row : capacities) descent.add_row(row);
  for (const Values& row : rows_of(lattice, ceilings, work)) descent.add_row(row);
  return std::move(descent).run();
}

}  // namespace stagecut
