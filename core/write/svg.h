#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/picture/drawing.h"

namespace stagecut {

/// A self-contained SVG with real text, and no scripts or bitmaps. A `plan` goes into `<metadata id="stagecut-plan">`.
std::string to_svg(const Drawing& drawing, std::string_view title, Color background, std::string_view plan = {});

/// Shows `count` frames of one size in turn, over `seconds`, again and again. It has SVG's own animation and no
/// scripts, and a program that does not animate shows the last frame.
std::string to_animated_svg(int count, const std::function<Drawing(int)>& frame, double seconds, std::string_view title,
                            Color background);

}  // namespace stagecut
