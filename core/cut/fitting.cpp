#include "core/cut/fitting.h"

#include <cmath>

#include "core/base/lists.h"
#include "core/cut/ideals.h"

namespace stagecut {
namespace {

constexpr int kMostPlaces = 400;  // at which a piece may end
constexpr int64_t kBranchesToProve = 2'000'000;
constexpr int64_t kBranchesToFind = 100'000;

/// Depth first, with a stack of its own. `chosen_` holds the pieces of the beginning that is being tried.
class FitSearch {
 public:
  FitSearch(Trials& trials, const Setup& setup, const Partitioning& bounds, std::optional<Trial> known,
            int64_t most_branches)
      : trials_(trials),
        setup_(setup),
        bounds_(bounds),
        places_(prefix_ideals(bounds, kMostPlaces)),
        in_flight_(in_flight_under(*setup.schedule)),
        held_(setup.stages),
        best_(std::move(known)),
        most_branches_(most_branches) {
    std::ranges::stable_sort(places_, {}, &Ideal::size);
  }

  NarrowestFit run() && {
    trials_.start_search();
    // One piece after another, with the choices that are still to try for each.
    std::vector<std::vector<Choice>> untried = {choices_after(0)};
    while (!untried.empty() && !gave_up()) {
      if (length(chosen_) == length(untried)) take_back();
      if (untried.back().empty()) {
        untried.pop_back();
        continue;
      }
      const Choice choice = untried.back().back();
      untried.back().pop_back();
      if (!take(choice)) continue;
      if (length(chosen_) < bounds_.pieces()) {
        untried.push_back(choices_after(choice.end));
      } else {
        try_chosen();
      }
    }
    return {std::move(best_), untried.empty() && covers_every_cut()};
  }

 private:
  struct Choice {
    int end = 0;  ///< among the places
    Weight weight;
    double bottleneck = 0;  ///< of this piece and those before it
  };

  /// Lower bounds on what a stage's pieces so far hold.
  struct Held {
    Values fixed_bytes;
    Values saved_bytes;
  };

  bool gave_up() const { return branches_ > most_branches_ || trials_.is_out_of_work(); }
  double to_beat() const { return best_ ? best_->bottleneck_s * (1 - 1e-9) : HUGE_VAL; }
  StageId next_stage() const { return setup_.stage_of(PieceId{length(chosen_)}); }

  /// Only if the units are a chain and every place is listed are the cuts along the order all the cuts that there are.
  bool covers_every_cut() const { return length(places_) > bounds_.units() && is_chain(bounds_.successors); }

  /// The ends for the next piece. The one nearest to an even share of what is left comes last, and is tried first.
  std::vector<Choice> choices_after(int start) {
    const int level = length(chosen_) + 1;
    const int later_pieces = bounds_.pieces() - level;
    const double total = places_.back().weight.load;
    std::vector<Choice> choices;
    for (int end = later_pieces == 0 ? length(places_) - 1 : start + 1; end < length(places_); ++end, ++branches_) {
      const Ideal& ideal = places_[end];
      if (bounds_.units() - ideal.size < later_pieces || ideal.weight.load - places_[start].weight.load > to_beat())
        break;
      const bool leaves_too_much = later_pieces > 0 && total - ideal.weight.load > later_pieces * to_beat();
      if (level < ideal.first_level || level > ideal.last_level || leaves_too_much) continue;
      const Weight weight = weight_between(bounds_, places_[start], ideal);
      choices.push_back({end, weight, std::max(weight.load, chosen_.empty() ? 0 : chosen_.back().bottleneck)});
    }
    const double even = (total - places_[start].weight.load) / (later_pieces + 1);
    std::ranges::stable_sort(choices, std::greater(),
                             [&](const Choice& each) { return std::abs(each.weight.load - even); });
    return choices;
  }

  /// Adds the next piece, and says whether it is worth going on from there.
  bool take(const Choice& choice) {
    const StageId stage = next_stage();
    Held& held = held_[stage];
    held.fixed_bytes.push_back(choice.weight.fixed_bytes);
    held.saved_bytes.push_back(choice.weight.saved_bytes);
    chosen_.push_back(choice);
    const double least_bytes =
        std::reduce(held.fixed_bytes.begin(), held.fixed_bytes.end()) + in_flight_[stage].least_bytes(held.saved_bytes);
    return choice.bottleneck < to_beat() && least_bytes <= setup_.usable_bytes(stage);
  }

  void take_back() {
    chosen_.pop_back();
    held_[next_stage()].fixed_bytes.pop_back();
    held_[next_stage()].saved_bytes.pop_back();
  }

  void try_chosen() {
    std::vector<int> piece_of;
    for (int piece = 0; piece < length(chosen_); ++piece) piece_of.resize(places_[chosen_[piece].end].size, piece);
    Trial trial = trials_.attempt(std::move(piece_of));
    if (trial.fits() && trial.bottleneck_s < to_beat()) best_ = std::move(trial);
  }

  Trials& trials_;
  const Setup& setup_;
  const Partitioning& bounds_;
  std::vector<Ideal> places_;  ///< beginnings of the order, by size
  Table<StageId, InFlight> in_flight_;
  Table<StageId, Held> held_;
  std::vector<Choice> chosen_;
  std::optional<Trial> best_;
  int64_t most_branches_;
  int64_t branches_ = 0;
};

}  // namespace

NarrowestFit narrowest_fit(Trials& trials, const Setup& setup, const Partitioning& bounds, std::optional<Trial> known) {
  return FitSearch(trials, setup, bounds, std::move(known), kBranchesToProve).run();
}

std::optional<Trial> some_fit(Trials& trials, const Setup& setup, const Partitioning& bounds) {
  return FitSearch(trials, setup, bounds, std::nullopt, kBranchesToFind).run().trial;
}

}  // namespace stagecut
