#pragma once

#include <array>
#include <cstdint>

#include "core/base/ids.h"
#include "core/plan/parallelism.h"

namespace stagecut {

/// The default one is transparent.
struct Color {
  uint8_t red = 0;
  uint8_t green = 0;
  uint8_t blue = 0;
  uint8_t alpha = 0;

  explicit operator bool() const { return alpha > 0; }
  bool operator==(const Color&) const = default;
};

constexpr Color rgb(uint32_t hex) {
  return {static_cast<uint8_t>(hex >> 16), static_cast<uint8_t>(hex >> 8), static_cast<uint8_t>(hex), 255};
}

/// `from` at 0 and `to` at 1.
Color mix(Color from, Color to, double share);
Color translucent(Color color, double opacity);

/// Near-black or white, whichever reads better on `background`.
Color ink_on(Color background);

struct Palette {
  Color paper;
  Color panel;  ///< a shade off the paper
  Color ink;
  Color muted;  ///< secondary text
  Color wire;
  Color rule;  ///< frames and grid lines
  Color accent;
  Color danger;
  Color warning;
  Color good;
  Color tied;  ///< a weight that several stages use
  /// Neighbours differ for colour-blind readers too, and none is the red of an error.
  std::array<Color, 8> stages;

  Color stage(StageId id) const { return stages[id.index % stages.size()]; }
  /// Darker than any stage's passes, so that traffic stands apart from computation.
  Color traffic(Parallelism kind) const {
    return std::array{mix(accent, ink, 0.35), mix(good, ink, 0.45), tied, mix(warning, ink, 0.25),
                      ink}[static_cast<int>(kind)];
  }
  Color tint(Color color, double strength) const { return mix(paper, color, strength); }
  Color heat(double share) const { return tint(mix(rgb(0xF5B942), rgb(0xD9480F), share), 0.06 + (0.8 * share)); }
};

inline constexpr Palette kLightPalette{.paper = rgb(0xFFFFFF),
                                       .panel = rgb(0xF4F5F7),
                                       .ink = rgb(0x1C2330),
                                       .muted = rgb(0x5B6575),
                                       .wire = rgb(0x7C8696),
                                       .rule = rgb(0xD9DDE3),
                                       .accent = rgb(0x1A66D6),
                                       .danger = rgb(0xC92A2A),
                                       .warning = rgb(0xA86200),
                                       .good = rgb(0x1B7F4B),
                                       .tied = rgb(0x8B2FC9),
                                       .stages = {rgb(0x3274B5), rgb(0xD98E04), rgb(0x11967A), rgb(0xBB6699),
                                                  rgb(0x45A9D6), rgb(0x8F8F2A), rgb(0x6C5BB8), rgb(0xA8704A)}};

inline constexpr Palette kDarkPalette{.paper = rgb(0x181B21),
                                      .panel = rgb(0x22262E),
                                      .ink = rgb(0xE6E9EF),
                                      .muted = rgb(0xA0A9B8),
                                      .wire = rgb(0x808A9A),
                                      .rule = rgb(0x383E49),
                                      .accent = rgb(0x6CA8FF),
                                      .danger = rgb(0xFF7B72),
                                      .warning = rgb(0xE8B04B),
                                      .good = rgb(0x56C98B),
                                      .tied = rgb(0xCF9BFF),
                                      .stages = {rgb(0x5A9BDC), rgb(0xE5A733), rgb(0x35B89A), rgb(0xD488B6),
                                                 rgb(0x74C7EC), rgb(0xB3B350), rgb(0x9788E0), rgb(0xC7926C)}};

}  // namespace stagecut
