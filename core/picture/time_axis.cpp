#include "core/picture/time_axis.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/units.h"

namespace stagecut {

std::string TimeAxis::text(double time) const {
  return seconds ? format_seconds(time) : fmt::format("{:g}", time);
}

void TimeAxis::draw(Drawing& drawing, const Palette& palette) const {
  const Rect area = plot();
  const double step = tick_step(span(), area.width / 80);
  const bool milli = seconds && to < 2;
  const std::string_view unit = milli ? " ms" : " s";
  for (int i = 0; i < 100; ++i) {
    const double time = (std::ceil(from / step) + i) * step;
    const double x = x_of(time);
    if (x > area.right() + 0.5) break;
    drawing.box({x, area.y - 4, 1, area.height + 4}, palette.tint(palette.rule, 0.7));
    // Adding 0.0 turns a negative zero into "0".
    const std::string label = fmt::format("{:.7g}{}", (milli ? time * 1000 : time) + 0.0, seconds ? unit : "");
    if (x + (text_width(label, {10.5}) / 2) < size.width)
      drawing.text({x, area.y - 12}, label, {palette.muted, {10.5}, Align::Centre});
  }
}

void TimeAxis::draw_cursor(Drawing& drawing, const Palette& palette, double time) const {
  const Rect area = plot();
  const double x = std::clamp(x_of(time), area.x, area.right());
  drawing.box({x, area.y, area.right() - x, area.height}, translucent(palette.paper, 0.78));
  if (time < from || time > to) return;
  drawing.box({x - 1, area.y - 4, 2, area.height + 4}, palette.ink);
  drawing.pill({std::min(x, size.width - 30), area.y - 12}, seconds ? text(time) : fmt::format("{:.1f}", time),
               {palette.paper, {10.5}}, palette.ink, {});
}

}  // namespace stagecut
