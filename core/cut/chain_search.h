#pragma once

#include <cmath>

#include "core/cut/blend.h"
#include "core/cut/trials.h"

namespace stagecut {

/// What a cut must stay strictly below.
struct Ceilings {
  double step_s = HUGE_VAL;
  double fullness = HUGE_VAL;
  double imbalance = HUGE_VAL;
};

/// The member of a Trial or of Ceilings that holds this measure.
template <class Figures>
auto& figure_of(Figures& figures, Measure measure) {
  if (measure == Measure::Step) return figures.step_s;
  return measure == Measure::Fullness ? figures.fullness : figures.imbalance;
}

/// Finds a cut of a chain that is below some ceilings, or shows that there is none, by branch and bound.
///
/// Each witness must stay below its ceiling, which is a limit on the length of a path through the lattice. That first
/// removes arcs. Then the pieces are chosen from the first on, and a beginning is given up when some witness is over
/// its ceiling however the cut goes on. A whole cut is simulated, which either gives a new witness against it, or sends
/// it to the full analysis. Witnesses are kept from one search to the next.
class ChainSearch {
 public:
  struct Outcome {
    std::optional<Trial> found;
    bool is_complete = false;  ///< the work did not run out, so if no cut was found, there is none
    double least_step_s = 0;   ///< a lower bound on the step of the cuts that are below the ceilings
  };

  ChainSearch(Trials& trials, const Setup& setup, Witnesses witnesses, std::vector<Stretch> stretches);

  /// Drops what no cut below these ceilings can use. Later searches must be for no higher ones.
  void lower_to(const Ceilings& ceilings);

  /// The first cut that it meets whose analysis is below all the ceilings. `work` is counted in additions, and what is
  /// used is taken off it.
  Outcome find_below(const Ceilings& ceilings, int64_t& work);

 private:
  class Descent;

  /// Keeps a witness for later searches, unless it is known or there are too many.
  void learn(Witness witness);
  void learn_from_even_cut();
  /// Drops the arcs that some known witness rules out, in rounds, until a round drops no more than a tenth of them.
  void narrow(Lattice& lattice, const Ceilings& ceilings, int64_t& work) const;
  /// The known witnesses that have a ceiling, as shares of it.
  std::vector<Witness> known_under(const Ceilings& ceilings) const;
  Accuser longest_path_under(double step_s, int64_t& work) const;

  Trials& trials_;
  const Setup& setup_;
  Witnesses witnesses_;
  std::vector<Stretch> stretches_;
  Lattice lattice_;
  std::vector<Witness> known_;
  int64_t simulation_work_;  ///< of simulating one cut, in additions
};

}  // namespace stagecut
