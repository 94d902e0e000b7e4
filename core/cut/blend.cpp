#include "core/cut/blend.h"

#include "core/base/lists.h"
#include "core/cut/matrix_game.h"

namespace stagecut {
namespace {

constexpr int kMostRounds = 400;
constexpr int kRoundsUnused = 15;  ///< after which a cut or a witness leaves the game
/// The game's own answer swings from round to round, so cuts are sought under a mix in which the best blend so far has
/// this weight. The figure is a judgement. It affects how soon the blend settles, and not whether its bound is true.
constexpr double kSteadiness = 0.8;

using CutTerms = std::vector<Terms>;

void add_share(CutTerms& sum, const CutTerms& terms, double share) {
  for (size_t piece = 0; share > 0 && piece < sum.size(); ++piece) {
    for (int term = 0; term < kTerms; ++term) sum[piece][term] += share * terms[piece][term];
  }
}

void add_share(Blend& sum, const Witness& witness, double step_share, double share) {
  add_share(sum.mean.weights, witness.weights, share);
  sum.mean.constant += share * witness.constant;
  sum.step_share += share * step_share;
}

class Blender {
 public:
  Blender(const Lattice& lattice, std::vector<Witness> witnesses, int64_t& work)
      : lattice_(lattice), pieces_(length(witnesses.front().weights)), given_(std::move(witnesses)), work_(work) {}

  Blend run(const Accuser& accuse, double tolerance) && {
    start();
    for (; round_ < kMostRounds && best_.shortest < 1 && work_ > 0; ++round_) {
      const GameSolution game = solve_game(matrix_);
      work_ -= game.work;
      const auto [answer, mix] = mixes_of(game);
      drop_the_unused();
      // No blend's shortest path is longer than this.
      const double most = add_witnesses_against(mix, game.value, accuse);
      if (most < 1 && most - best_.shortest < tolerance * (1 - most)) break;
      Blend steady = empty_blend();
      add_share(steady, best_.mean, best_.step_share, kSteadiness);
      add_share(steady, answer.mean, answer.step_share, 1 - kSteadiness);
      // If the steadied cut is no better reply to the game's answer than the known cuts, the best reply is added too.
      const CutTerms& reply = add_shortest_cut(steady);
      if (answer.mean.of(reply) > game.value - kGain) add_shortest_cut(answer);
    }
    return std::move(best_);
  }

 private:
  static constexpr double kGain = 1e-7;  ///< the least by which a reply must beat the game's value to count

  template <class Value>
  struct Player {
    Value value;
    int last_used = 0;  ///< round
  };

  Blend empty_blend() const { return {{.weights = CutTerms(pieces_)}}; }
  static double step_share_of(const Witness& witness) { return witness.measure == Measure::Step ? 1 : 0; }

  /// Starts the game with the plain mean of the step's witnesses, or of all witnesses if none is of the step.
  void start() {
    const bool has_step = std::ranges::count(given_, Measure::Step, &Witness::measure) > 0;
    for (const Witness& witness : given_) {
      if (witness.measure == Measure::Step || !has_step) add_witness(witness);
    }
    Blend even = empty_blend();
    for (const auto& [witness, last_used] : rows_)
      add_share(even, witness, step_share_of(witness), 1.0 / length(rows_));
    best_.shortest = -1;
    add_shortest_cut(even);
  }

  /// The game's mix of witnesses and its mix of cuts. Marks the members of both as used in this round.
  std::pair<Blend, CutTerms> mixes_of(const GameSolution& game) {
    std::pair<Blend, CutTerms> mixes{empty_blend(), pieces_};
    for (int i = 0; i < length(rows_); ++i) {
      add_share(mixes.first, rows_[i].value, step_share_of(rows_[i].value), game.rows[i]);
      if (game.rows[i] > 0) rows_[i].last_used = round_;
    }
    for (int i = 0; i < length(cuts_); ++i) {
      add_share(mixes.second, cuts_[i].value, game.columns[i]);
      if (game.columns[i] > 0) cuts_[i].last_used = round_;
    }
    return mixes;
  }

  void drop_the_unused() {
    for (int i = length(rows_) - 1; i >= 0; --i) {
      if (round_ - rows_[i].last_used < kRoundsUnused) continue;
      rows_.erase(rows_.begin() + i);
      matrix_.erase(matrix_.begin() + i);
    }
    for (int i = length(cuts_) - 1; i >= 0; --i) {
      if (round_ - cuts_[i].last_used < kRoundsUnused) continue;
      cuts_.erase(cuts_.begin() + i);
      for (Values& row : matrix_) row.erase(row.begin() + i);
    }
  }

  /// Adds the witnesses that beat the game's `value` on this mix of cuts: the largest of those that were given, and the
  /// one that `accuse` makes. Returns the largest value that any witness has on the mix.
  double add_witnesses_against(const CutTerms& mix, double value, const Accuser& accuse) {
    const Values lengths = mapped(given_, [&](const Witness& witness) { return witness.of(mix); });
    const auto longest = std::ranges::max_element(lengths);
    if (*longest > value + kGain) add_witness(given_[longest - lengths.begin()]);
    const double known = std::max(value, *longest);
    const std::optional<Witness> found = accuse(mix);
    const double accused = found ? found->of(mix) : 0;
    if (found && accused > known + kGain) add_witness(*found);
    work_ -= int64_t{kTerms} * pieces_ * (length(given_) + (2 * length(rows_)) + (2 * length(cuts_))) / 2;
    return std::max(known, accused);
  }

  void add_witness(const Witness& witness) {
    rows_.push_back({witness, round_});
    matrix_.push_back(mapped(cuts_, [&](const auto& cut) { return witness.of(cut.value); }));
  }

  /// Adds the shortest path under `blend` to the game's cuts, and keeps the blend if it is the best so far.
  const CutTerms& add_shortest_cut(Blend blend) {
    cuts_.push_back({lattice_.terms_along(lattice_.shortest_path(lattice_.lengths(blend.mean, 1))), round_});
    const CutTerms& cut = cuts_.back().value;
    for (int i = 0; i < length(rows_); ++i) matrix_[i].push_back(rows_[i].value.of(cut));
    work_ -= kWorkOfALength * length(lattice_.arcs());
    blend.shortest = blend.mean.of(cut);
    if (blend.shortest > best_.shortest) best_ = std::move(blend);
    return cut;
  }

  const Lattice& lattice_;
  int pieces_;
  std::vector<Witness> given_;
  int64_t& work_;
  std::vector<Player<Witness>> rows_;
  std::vector<Player<CutTerms>> cuts_;
  std::vector<Values> matrix_;  ///< the value of each row's witness on each cut
  int round_ = 0;
  Blend best_;
};

}  // namespace

Blend blend_witnesses(const Lattice& lattice, std::vector<Witness> witnesses, const Accuser& accuse, double tolerance,
                      int64_t& work) {
  return Blender(lattice, std::move(witnesses), work).run(accuse, tolerance);
}

}  // namespace stagecut
