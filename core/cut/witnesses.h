#pragma once

#include "core/cut/stretches.h"

/// Lower bounds that hold for every cut, and are sums over its pieces.
///
/// A schedule fixes which pass waits for which, whatever they take. So the passes and transfers along any path through
/// it add up to no more than the step, and what a stage holds at any moment to no more than its peak. The path or the
/// moment that decides for one cut is a witness against all that are like it there.
namespace stagecut {

enum class Measure : uint8_t { Step, Fullness, Imbalance };

struct Witness {
  Measure measure = Measure::Step;
  std::vector<Terms> weights;  ///< for each piece
  double constant = 0;

  double of(int piece, const Terms& terms) const;
  double of(const std::vector<Terms>& cut) const;
  /// So that it is 1 where this one is `limit`.
  Witness over(double limit) const;
  bool operator==(const Witness&) const = default;
};

class Witnesses {
 public:
  /// `after_s` is a time that follows each stage's gradient sum under any cut.
  Witnesses(const Plan& plan, const Costs& costs, Table<StageId, double> after_s);

  Witness longest_path(const std::vector<Terms>& cut) const;
  Witness fullest_moment(const std::vector<Terms>& cut, StageId stage) const;
  /// The sum of the pieces' squared loads.
  Witness imbalance() const;

 private:
  const Setup& setup_;
  const Calibration& calibration_;
  Table<StageId, double> after_s_;
};

}  // namespace stagecut
