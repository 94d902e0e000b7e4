#pragma once

#include "core/analysis/shares.h"
#include "core/picture/drawing.h"
#include "core/solve/solve.h"

namespace stagecut {

struct BarMarks {
  StageId selected;
  const Solution* before = nullptr;  ///< ticks show where each bar ended then
  std::optional<double> moment_s;    ///< memory is shown at this moment of the step, not at its peak
};

/// A row for each stage with its load, split into forward, backward and transfers, and its memory, split by use and set
/// against the limit. A measured run's figures lie under them. A row's tag is its stage.
Drawing draw_stage_bars(const Solution& solution, double width, const Palette& palette, const BarMarks& marks = {});

/// One bar that splits the step into computation, each kind of traffic that it waits for, and each cause of idle time.
Drawing draw_step_parts(const Analysis& analysis, const StepShares& parts, double width, const Palette& palette);

}  // namespace stagecut
