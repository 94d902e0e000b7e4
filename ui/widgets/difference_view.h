#pragma once

#include <span>

#include "core/launch/difference.h"

class QPlainTextEdit;

namespace stagecut::ui {

/// Replaces the view's text with the lines, marked by sign and by colour.
void show_difference(QPlainTextEdit& view, std::span<const DifferenceLine> lines);

}  // namespace stagecut::ui
