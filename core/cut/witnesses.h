#pragma once

#include "core/cut/stretches.h"

/// Lower bounds that hold for every cut, and are sums over its pieces.
///
/// A schedule fixes which pass waits for which, whatever they take. So the passes and transfers along any path through
/// it add up to no more than the step, and what a stage holds at any moment to no more than its peak. The path or the
/// moment that decides for one cut is a witness against all that are like it there.
namespace stagecut {

enum class Measure : uint8_t { Step, Fullness, Imbalance };

/// A linear function of a cut's terms that is at most the cut's `measure`, whatever the cut.
struct Witness {
  Measure measure = Measure::Step;
  std::vector<Terms> weights;  ///< for each piece
  double constant = 0;

  /// One piece's part of the sum. The constant counts with piece 0.
  double of(int piece, const Terms& terms) const;
  double of(const std::vector<Terms>& cut) const;
  /// This witness divided by `limit`, so that it is 1 where this one is `limit`.
  Witness over(double limit) const;
  bool operator==(const Witness&) const = default;
};

class Witnesses {
 public:
  /// `after_s` is a time that follows each stage's gradient sum under any cut.
  Witnesses(const Plan& plan, const Costs& costs, Table<StageId, double> after_s);

  /// Simulates `cut`, and counts how often each piece's passes and transfers lie on its critical path. The gradient sum
  /// of the stage that is last to have it, and the longest update, follow.
  Witness longest_path(const std::vector<Terms>& cut) const;
  /// Finds the pass during which `stage` is fullest under `cut`, and counts what each piece holds then, as a share of
  /// the stage's usable memory.
  Witness fullest_moment(const std::vector<Terms>& cut, StageId stage) const;
  /// The sum of the pieces' squared loads.
  Witness imbalance() const;

 private:
  const Setup& setup_;
  const Calibration& calibration_;
  Table<StageId, double> after_s_;
};

}  // namespace stagecut
