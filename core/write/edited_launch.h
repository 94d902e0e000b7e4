#pragma once

#include "core/solve/solve.h"

namespace stagecut {

struct EditedLaunch {
  std::string text;
  std::vector<Problem>
      /// Errors if the text does not state the plan's sizes and split; warnings and notes for whatever else differs.
      problems;
};

/// The launch that the solution's model was opened with, changed only where it says something else than the plan. The
/// result is opened and solved again to check that. Throws an Error if this kind of launch cannot be written.
EditedLaunch edited_launch(const Solution& solution, const Progress& progress);

}  // namespace stagecut
