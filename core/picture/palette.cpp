#include "core/picture/palette.h"

#include <algorithm>
#include <cmath>

namespace stagecut {

Color mix(Color from, Color to, double share) {
  const double t = share > 0 ? std::min(share, 1.0) : 0;
  const auto channel = [t](int a, int b) { return static_cast<uint8_t>(std::lround(a + ((b - a) * t))); };
  return {channel(from.red, to.red), channel(from.green, to.green), channel(from.blue, to.blue),
          channel(from.alpha, to.alpha)};
}

Color translucent(Color color, double opacity) {
  color.alpha = static_cast<uint8_t>(std::lround(255 * opacity));
  return color;
}

Color ink_on(Color background) {
  // The weights are those of ITU-R BT.601 luma.
  const double lightness = (0.299 * background.red) + (0.587 * background.green) + (0.114 * background.blue);
  return lightness > 140 ? rgb(0x14181F) : rgb(0xFFFFFF);
}

}  // namespace stagecut
