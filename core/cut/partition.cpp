#include "core/cut/partition.h"

#include <cmath>

#include "core/base/lists.h"
#include "core/cut/ideals.h"
#include "core/cut/riders.h"

namespace stagecut {
namespace {

constexpr double kInfinite = std::numeric_limits<double>::infinity();
constexpr double kTolerance = 1e-10;  // sums in different orders differ by less
constexpr int kMostIdeals = 150'000;
constexpr int64_t kMostPairs = 60'000'000;
constexpr int kFewPrefixes = 400;
constexpr int kMostPrefixes = 6000;

enum class Aim : uint8_t {
  Even,       ///< the least bottleneck, and among equals the least sum of squared loads
  Narrowest,  ///< the least bottleneck
  Any,        ///< any cut within the bound, which is much quicker to decide
  Relaxed,    ///< any, with empty pieces allowed and no memory limit, which gives a bound
};

/// The dynamic programme over a given list of ideals, for cuts whose bottleneck is at most `bound`.
///
/// A cut is a chain of ideals, each within the next, and a piece is the difference of two neighbours. Level k holds the
/// ideals that can be the first k pieces, each with the least bottleneck with which they can:
///
///   best(k, I) = min over J within I of max(best(k - 1, J), load(I - J))
///
/// That is exact because a piece's weight depends only on its own two ideals. Ideals are sorted by load, so that the
/// bound leaves only a window of each level to look at.
class Programme {
 public:
  Programme(const Partitioning& problem, std::vector<Ideal> ideals, const Progress& progress)
      : problem_(problem), ideals_(std::move(ideals)), progress_(progress) {
    std::ranges::stable_sort(ideals_, {}, [](const Ideal& ideal) { return ideal.weight.load; });
    total_ = ideals_.back().weight.load;
    are_nested_ = std::ranges::adjacent_find(ideals_, [](const Ideal& a, const Ideal& b) { return !a.is_within(b); }) ==
                  ideals_.end();
  }

  bool gave_up() const { return work_ > kMostPairs; }

  Partition run(double bound, Aim aim) {
    const int pieces = problem_.pieces();
    levels_.assign(1, {State{}});
    for (int level = 1; level <= pieces && !levels_.back().empty() && !gave_up(); ++level) {
      progress_.report("Cutting: balancing the pieces", 0);  // how many runs it will take is not known
      // The later pieces can take at most `bound` each, and so can this one.
      const double least = level == pieces ? 0 : total_ - ((pieces - level) * bound) - (kTolerance * total_);
      const double most = levels_.back().back().load + bound;
      std::vector<State> reached;
      auto ideal = std::ranges::lower_bound(ideals_, least, {}, [](const Ideal& each) { return each.weight.load; });
      for (; ideal != ideals_.end() && ideal->weight.load <= most && !gave_up(); ++ideal) {
        const int left = problem_.units() - ideal->size;
        if (level < ideal->first_level || level > ideal->last_level || (left < pieces - level && aim != Aim::Relaxed) ||
            (level == pieces && left > 0))
          continue;
        const State state = best_way_to(static_cast<int>(ideal - ideals_.begin()), level - 1, bound, aim);
        if (state.before >= 0) reached.push_back(state);
      }
      levels_.push_back(std::move(reached));
    }
    return length(levels_) > pieces && !levels_.back().empty() ? trace_back() : Partition{};
  }

  /// For a graph that is too wide for `run`: each boundary goes where the load before it reaches its share.
  Partition in_equal_shares() {
    const int pieces = problem_.pieces();
    levels_.assign(1, {State{}});
    for (int level = 1, at = 0; level <= pieces; ++level) {
      const State before = levels_.back().front();
      const auto suits = [&](const Ideal& ideal) {
        const int left = problem_.units() - ideal.size;
        return level >= ideal.first_level && level <= ideal.last_level && left >= pieces - level &&
               (level < pieces || left == 0);
      };
      int best = -1;
      for (++at; at < length(ideals_) && (best < 0 || ideals_[best].weight.load < total_ * level / pieces); ++at) {
        if (suits(ideals_[at])) best = at;
      }
      if (best < 0) return {};
      at = best;
      const double load = weight_between(problem_, ideals_[before.ideal], ideals_[best]).load;
      levels_.push_back({State{best, 0, 0, std::max(before.bottleneck, load)}});
    }
    return trace_back();
  }

 private:
  struct State {
    int ideal = 0;
    int before = -1;  ///< in the level above
    double load = 0;  ///< the ideal's
    double bottleneck = 0;
    double squares = 0;
  };

  /// The best state for the ideal at `index`, with `piece` as its last piece. Its `before` is -1 if there is none. The
  /// level above is tried from its heaviest ideal down, so the piece only grows, until it is over the limit.
  State best_way_to(int index, int piece, double bound, Aim aim) {
    const bool evenly = aim == Aim::Even;
    const double capacity_bytes =
        aim == Aim::Relaxed ? kInfinite : problem_.capacity_bytes * problem_.device(piece).room;
    const auto is_too_large = [&](const Weight& weight) {
      return weight.fixed_bytes + (problem_.in_flight[piece] * weight.saved_bytes) > capacity_bytes;
    };
    const Ideal& lower = ideals_[index];
    const std::vector<State>& above = levels_.back();
    State best{.ideal = index, .load = lower.weight.load, .bottleneck = bound, .squares = kInfinite};
    const double slack = evenly ? 1 + kTolerance : 1 - kTolerance;
    auto from = std::ranges::upper_bound(above, best.load * (1 + kTolerance), {}, &State::load);
    for (double limit = bound; from != above.begin(); ++work_) {
      --from;
      if (best.load - from->load > limit) break;
      const Ideal& upper = ideals_[from->ideal];
      // Among nested ideals, those before it leave the piece even more.
      if (are_nested_ && is_too_large(lower.weight - upper.weight)) break;
      if (from->bottleneck > limit) continue;
      if ((upper.size == lower.size && aim != Aim::Relaxed) || !upper.is_within(lower)) continue;
      Weight weight = weight_between(problem_, upper, lower);
      weight.load *= problem_.device(piece).slowness;
      work_ += length(upper.open_ties);
      if (weight.load > limit || is_too_large(weight)) continue;
      const double bottleneck = std::max(from->bottleneck, weight.load);
      const double squares = from->squares + (weight.load * weight.load);
      if (evenly && bottleneck * slack >= best.bottleneck && squares >= best.squares * (1 - kTolerance)) continue;
      best = {index, static_cast<int>(from - above.begin()), best.load, bottleneck, squares};
      if (aim == Aim::Any || aim == Aim::Relaxed) break;
      limit = std::min(bound, bottleneck * slack);
    }
    return best;
  }

  Partition trace_back() const {
    Partition partition{std::vector<int>(problem_.units()), levels_.back().front().bottleneck};
    std::vector<const Ideal*> chain(problem_.pieces());
    for (int level = problem_.pieces(), at = 0; level > 0; --level) {
      const State& state = levels_[level][at];
      chain[level - 1] = &ideals_[state.ideal];
      at = state.before;
    }
    for (int unit = 0; unit < problem_.units(); ++unit) {
      partition.piece_of[unit] = static_cast<int>(
          std::ranges::partition_point(chain, [&](const Ideal* ideal) { return !ideal->has(unit); }) - chain.begin());
    }
    return partition;
  }

  const Partitioning& problem_;
  std::vector<Ideal> ideals_;  ///< by load
  const Progress& progress_;
  double total_ = 0;
  bool are_nested_ = false;
  std::vector<std::vector<State>> levels_;  ///< each by load
  int64_t work_ = 0;
};

double total_load(const Partitioning& problem) {
  double total = 0;
  for (const Weight& weight : problem.weights) total += weight.load;
  for (const Tie& tie : problem.ties) total += tie.first.load;
  return total;
}

/// No bottleneck is below the heaviest unit, or below the total load shared out in proportion to the devices' speeds.
double simple_bound(const Partitioning& problem) {
  double speed = 0;
  for (int piece = 0; piece < problem.pieces(); ++piece) speed += 1 / problem.device(piece).slowness;
  return std::max(total_load(problem) / speed, std::ranges::max(problem.weights, {}, &Weight::load).load);
}

/// The bound under which only a cut better than `best` is found. Without one it is huge, but finite even times the
/// pieces.
double bound_below(const Partition& best, const Partitioning& problem) {
  return best ? best.bottleneck * (1 - kTolerance) : std::numeric_limits<double>::max() / (problem.pieces() + 1);
}

/// Over every ideal that a cut better than `best` could use. Nothing if there are too many.
std::optional<Programme> programme_below(const Partition& best, const Partitioning& problem, const Progress& progress) {
  const double total = total_load(problem);
  const double bound = bound_below(best, problem);
  // The first k pieces hold at most k x bound, and leave at most (pieces - k) x bound.
  const auto can_be_boundary = [&](double load) {
    return !best || load >= total * (1 - kTolerance) ||
           total - load <= ((problem.pieces() - std::ceil(load / bound)) * bound) + (kTolerance * total);
  };
  auto ideals = all_ideals(problem, can_be_boundary, kMostIdeals);
  return ideals ? std::optional<Programme>(std::in_place, problem, *std::move(ideals), progress) : std::nullopt;
}

/// The best cut with its boundaries among about `places` beginnings of the order. A tight bound leaves few pairs of
/// them to try, so the bound starts tight and is loosened until a cut is found, but never past the `best` that is
/// known. The steps by which it is loosened affect only the work.
Partition along_prefixes(const Partitioning& problem, int places, Partition best, const Progress& progress) {
  Programme programme(problem, prefix_ideals(problem, places), progress);
  for (const double loosening : {1.01, 1.03, 1.06, 1.1, 1.2, 1.4, 2.0, 4.0, kInfinite}) {
    const double loose = loosening == kInfinite ? bound_below({}, problem) : loosening * simple_bound(problem);
    const double bound = std::min(loose, best.bottleneck * (1 + kTolerance));
    // Whether a bound allows any cut is much quicker to tell than which is best.
    const Partition some = programme.run(bound, Aim::Any);
    const Partition found = some ? programme.run(bound, Aim::Even) : some;
    if (some) best = found ? found : some;
    if (some || programme.gave_up()) break;
  }
  if (!best && programme.gave_up()) best = programme.in_equal_shares();
  best.lower_bound = simple_bound(problem);
  return best;
}

int rough_places(const Partitioning& problem) {
  return std::max(kFewPrefixes, 2 * problem.pieces());
}

}  // namespace

bool has_rough_partition(const Partitioning& problem, const Progress& progress) {
  Programme programme(problem, prefix_ideals(problem, rough_places(problem)), progress);
  return static_cast<bool>(programme.run(bound_below({}, problem), Aim::Any));
}

Partition partition_roughly(const Partitioning& problem, const Progress& progress) {
  return along_prefixes(problem, rough_places(problem), {}, progress);
}

Partition partition_in_order(const Partitioning& problem, const Progress& progress) {
  // A few places give a bound for all of them.
  const int few = std::max(kFewPrefixes, 8 * problem.pieces());
  Partition best = along_prefixes(problem, few, {}, progress);
  if (problem.units() <= few || !best) return best;
  return along_prefixes(problem, std::max(kMostPrefixes, few), std::move(best), progress);
}

Partition partition_exactly(const Partitioning& problem, const Progress& progress) {
  Partition best = partition_in_order(problem, progress);
  best.is_proved = best && best.bottleneck <= best.lower_bound * (1 + kTolerance);
  if (best.is_proved) return best;
  const auto improve = [&](Programme& programme, const std::vector<int>& unit_of) {
    for (const Aim aim : {Aim::Any, Aim::Narrowest}) {
      const Partition better = programme.run(bound_below(best, problem), aim);
      if (!better || programme.gave_up()) break;
      best = {mapped(unit_of, [&](int unit) { return better.piece_of[unit]; }), better.bottleneck, best.lower_bound};
    }
  };
  const auto proved = [&] {
    return Partition{best.piece_of, best.bottleneck, best ? best.bottleneck : best.lower_bound, true};
  };

  // The problem without riders has far fewer ideals, so it goes first. Moving a rider away from its neighbour can help
  // in only two ways: it frees memory, or it keeps a piece from being empty. The relaxed run drops both rules, so if
  // even that finds nothing better, the cut is proved.
  if (const WithoutRiders merged = merge_riders(problem); merged.problem.units() < problem.units()) {
    auto programme = programme_below(best, merged.problem, progress);
    if (!programme) return best;
    improve(*programme, merged.unit_of);
    if (!programme->run(bound_below(best, problem), Aim::Relaxed) && !programme->gave_up()) return proved();
  }
  auto programme = programme_below(best, problem, progress);
  if (programme) improve(*programme, indices(problem.units()));
  return programme && !programme->gave_up() ? proved() : best;
}

}  // namespace stagecut
