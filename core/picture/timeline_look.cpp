#include "core/picture/timeline_look.h"

namespace stagecut {

double strength_of(Pass pass) {
  if (pass == Pass::Forward) return 0.35;
  return pass == Pass::WeightGrad ? 0.65 : 1;
}

Color hue_of(Pass pass, const Palette& palette) {
  if (pass == Pass::Forward) return palette.stages[0];
  return palette.stages[pass == Pass::WeightGrad ? 1 : 2];
}

Color hue_of(const Action& action, StageId stage, Colouring colouring, const Palette& palette) {
  switch (colouring) {
    case Colouring::Stage: return palette.stage(stage);
    case Colouring::Pass: return hue_of(action.pass, palette);
    case Colouring::MicroBatch: return palette.stages[action.micro_batch % palette.stages.size()];
  }
  return {};
}

double draw_pass_key(Drawing& drawing, Point at, Pass pass, const std::string& meaning, Colouring colouring, int count,
                     const Palette& palette, double strength) {
  const int stripes = colouring == Colouring::Pass ? 1 : std::clamp(count, 1, 4);
  const double width = stripes == 1 ? 9 : 5;
  for (int i = 0; i < stripes; ++i) {
    const Color hue = hue_of({.pass = pass, .micro_batch = i}, StageId{i}, colouring, palette);
    drawing.box({at.x + (i * width), at.y - 4.5, width, 9}, palette.tint(hue, strength));
  }
  const double x = at.x + (stripes * width) + 4;
  return x + 12 + drawing.text({x, at.y}, meaning, {palette.muted, {11}});
}

}  // namespace stagecut
