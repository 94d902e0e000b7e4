#pragma once

#include "ui/inspector/sheet.h"

namespace stagecut::ui {

/// A stage's memory at its peak: by use, by layer and by tensor.
void describe_memory(Sheet& sheet, const Solution& solution, const Outline& outline, StageId stage);

}  // namespace stagecut::ui
