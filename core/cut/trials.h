#pragma once

#include <vector>

#include "core/analysis/figures.h"
#include "core/base/progress.h"
#include "core/cut/units.h"

namespace stagecut {

/// A cut of the units, and what the analysis says of it.
struct Trial {
  std::vector<int> piece_of;
  std::vector<int> recompute_layers;
  double step_s = 0;
  double bottleneck_s = 0;
  double excess_bytes = 0;  ///< over all stages
  double peak_bytes = 0;
  double fullness = 0;   ///< of the fullest stage, as a share of its memory
  double imbalance = 0;  ///< the sum of the pieces' squared times
  bool finishes = true;  ///< its schedule does not hang
  Values strain;         ///< for each piece: its stage's fullness while the cut does not fit, and else its time

  bool fits() const { return excess_bytes == 0; }
  /// It is nearer to fitting, or else has the shorter step.
  bool improves_on(const Trial& other) const {
    return excess_bytes != other.excess_bytes ? excess_bytes < other.excess_bytes : step_s < other.step_s * (1 - 1e-9);
  }
};

/// Analyses cuts of one plan's units, and counts the work that this takes, so that searches end alike on any machine.
class Trials {
 public:
  /// `plan.cut` has all but the pieces. With `alike_recomputation`, every piece recomputes as many layers.
  Trials(const Graph& graph, Plan plan, const Costs& costs, const Units& units, bool alike_recomputation,
         const Progress& progress);

  /// Analyses the cut that gives each unit this piece. Under `--recompute auto` it first chooses what to recompute.
  Trial attempt(std::vector<int> piece_of);
  /// The trial as a cut of the graph's nodes.
  Cut cut_of(const Trial& trial);

  /// Each search may do the same amount of work.
  void start_search() { work_ = 0; }
  bool is_out_of_work() const;
  /// A rough count of the additions that one attempt takes, for searches that keep their own account.
  int64_t work_of_an_attempt() const;

 private:
  void adopt(const std::vector<int>& piece_of);

  const Graph& graph_;
  Plan plan_;
  const Costs& costs_;
  const Units& units_;
  bool alike_recomputation_;
  const Progress& progress_;
  FragmentCache cache_;
  int64_t work_ = 0;
};

}  // namespace stagecut
