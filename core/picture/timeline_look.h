#pragma once

#include "core/picture/drawing.h"
#include "core/schedule/actions.h"

namespace stagecut {

enum class Colouring : uint8_t { Stage, Pass, MicroBatch };

/// What the user has chosen to see of a timeline.
struct TimelineLook {
  Colouring colouring = Colouring::Stage;
  bool critical_path = false;
  bool machine = false;     ///< the picture of the devices, above it
  bool all_stages = false;  ///< however thin their rows get, where a view would otherwise scroll

  bool operator==(const TimelineLook&) const = default;
};

/// The strength for Palette::tint. Passes differ in it under any colouring, so that they differ in greyscale too.
double strength_of(Pass pass);

/// At full strength: blue for what goes forward, green for what comes back, and amber for what can wait.
Color hue_of(Pass pass, const Palette& palette);

Color hue_of(const Action& action, StageId stage, Colouring colouring, const Palette& palette);

/// The key to one kind of pass, with a stripe for each of the first hues that it has among `count` stages or
/// micro-batches. Returns the x at which the next may start.
double draw_pass_key(Drawing& drawing, Point at, Pass pass, const std::string& meaning, Colouring colouring, int count,
                     const Palette& palette, double strength);

/// A pass as it is drawn when the colouring is by pass.
inline Color pass_color(Pass pass, const Palette& palette) {
  return palette.tint(hue_of(pass, palette), strength_of(pass));
}

}  // namespace stagecut
