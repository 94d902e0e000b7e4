#include <ranges>

#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/picture/graph_layers.h"
#include "core/picture/scene/captions.h"

namespace stagecut {
namespace {

constexpr double kHandleHeight = 20;
constexpr double kHeaderLine = 14.5;
constexpr double kHeaderLeft = 14;
constexpr double kHeaderRoom = kGutterWidth - kHeaderLeft - 8;

/// The pieces in view, and one more on each side, since a dragged boundary may bring it into view.
auto bands_in_view(const GraphShot& shot) {
  const int first = std::max(0, shot.scene.band_at(shot.view().y).index - 1);
  const int end = std::min(shot.scene.bands, shot.scene.band_at(shot.view().bottom()).index + 2);
  return ids<PieceId>(end) | std::views::drop(first);
}

Rect band_on_screen(const GraphShot& shot, PieceId piece) {
  const double top = std::clamp(shot.boundary_y(piece.index - 1), -20.0, shot.size.height + 20);
  const double bottom = std::clamp(shot.boundary_y(piece.index), top, shot.size.height + 20);
  return {0, top, shot.size.width, bottom - top};
}

/// A band's background on the screen. The first and the last reach to the edges of the view.
Rect stripe_of(const GraphShot& shot, PieceId piece, double width) {
  const Rect band = band_on_screen(shot, piece);
  const double top = piece.index == 0 ? std::min(band.y, 0.0) : band.y;
  const double bottom = piece.index + 1 == shot.scene.bands ? std::max(band.bottom(), shot.size.height) : band.bottom();
  return {0, top, width, bottom - top};
}

Color band_color(const GraphShot& shot, PieceId piece) {
  return shot.palette.stage(shot.solution.plan.setup.stage_of(piece));
}

/// Whether a boundary's handle is drawn. The active one always is; another only if both of its bands are tall enough
/// for the handle and one line of header.
bool shows_handle(const GraphShot& shot, int boundary) {
  if (boundary < 0 || boundary + 1 >= shot.scene.bands) return false;
  if (boundary == shot.active_boundary) return true;
  const double y = shot.boundary_y(boundary);
  return std::min(y - shot.boundary_y(boundary - 1), shot.boundary_y(boundary + 1) - y) >=
         kHandleHeight + kHeaderLine + 2;
}

/// The piece's time and its stage's peak memory: "41.0 ms  61.2 GiB".
void draw_band_figures(Drawing& drawing, const GraphShot& shot, PieceId piece, Point at) {
  const Analysis& analysis = *shot.solution.analysis;
  const double peak = analysis.stages[analysis.pieces[piece].stage].memory.peak();
  const bool over = peak > shot.solution.plan.setup.usable_bytes(analysis.pieces[piece].stage);
  at.x += 10 + drawing.text(at, format_seconds(analysis.pieces[piece].load_s), {shot.palette.ink, kDetailFont});
  const Font font{kDetailFont.size, over};
  std::string memory = format_bytes(peak);
  if (over && at.x + text_width(memory + ", too much", font) < kGutterWidth) memory += ", too much";
  if (at.x + text_width(memory, font) < kGutterWidth)
    drawing.text(at, memory, {over ? shot.palette.danger : shot.palette.ink, font});
}

/// A band's title, contents and figures in the gutter. The header slides down to stay in view for as long as its band
/// does, and has as many lines as there is room for.
void draw_band_header(Drawing& drawing, const GraphShot& shot, PieceId piece) {
  const auto clearance = [&](int boundary) { return shows_handle(shot, boundary) ? (kHandleHeight / 2) + 1 : 0; };
  const double top = shot.boundary_y(piece.index - 1) + clearance(piece.index - 1);
  const double bottom = shot.boundary_y(piece.index) - clearance(piece.index);
  const int room = static_cast<int>(std::min((bottom - top) / kHeaderLine, 5.0));
  if (room < 1) return;

  const std::string contents = piece_contents(shot.solution, *shot.scene.outline, piece);
  Strings middle = room > 2 ? wrapped(contents, kDetailFont, kHeaderRoom, room - 2) : Strings();
  const double height = kHeaderLine * std::min(room, length(middle) + 2);
  const double margin = std::min(piece.index == 0 ? 12.0 : 5.0, (bottom - top - height) / 2);
  Point at{kHeaderLeft, std::min(std::max(top, 0.0) + margin, bottom - margin - height) + (kHeaderLine / 2)};

  const TextStyle soft{shot.palette.muted, kDetailFont};
  const double used = 8 + drawing.text(at, band_title(shot.solution.plan.setup, piece), {shot.palette.ink, {13, true}});
  if (room == 1) return draw_band_figures(drawing, shot, piece, at + Point{used, 0});
  if (room == 2) drawing.text(at + Point{used, 0}, elided_left(contents, kDetailFont, kHeaderRoom - used), soft);
  for (std::string& line : middle) {
    at.y += kHeaderLine;
    drawing.text(at, std::move(line), soft);
  }
  draw_band_figures(drawing, shot, piece, at + Point{0, kHeaderLine});
}

/// The micro-batch that a piece is working on travels down its band, or in the backward pass up.
void draw_traveller(Drawing& drawing, const GraphShot& shot, PieceId piece) {
  const StageId stage = shot.solution.plan.setup.stage_of(piece);
  const std::vector<Block>& blocks = shot.solution.analysis->timeline.stages[stage].blocks;
  const auto block = std::ranges::upper_bound(blocks, *shot.moment_s, {}, &Block::end);
  const Rect band = band_on_screen(shot, piece);
  if (block == blocks.end() || block->start > *shot.moment_s || block->action.piece != piece) {
    drawing.box(band, translucent(shot.palette.paper, 0.6));
    return;
  }
  const double done = (*shot.moment_s - block->start) / (block->end - block->start);
  const bool forward = block->action.pass == Pass::Forward;
  const bool travels = block->action.pass != Pass::WeightGrad;
  const double along = forward ? done : 1 - done;
  const Color fill = shot.palette.tint(shot.palette.stage(stage), forward ? 0.35 : 1);
  const Point at{std::max(kGutterWidth + 30, shot.camera.to_screen(shot.scene.band(piece).rect).x - 34),
                 band.y + 11 + ((band.height - 22) * (travels ? along : 0.5))};
  const std::string name = to_string(block->action);
  drawing.pill(at, name.substr(name.find_first_not_of("0123456789")), {ink_on(fill), {15, true}}, fill,
               {shot.palette.stage(stage), 1.5});
}

/// Stands in for a handle that has no room, beside the gutter, to show that the line can still be dragged.
void draw_small_grip(Drawing& drawing, const GraphShot& shot, int boundary) {
  constexpr double kGripHeight = 8;
  const double y = shot.boundary_y(boundary);
  if (!shot.interactive || y - shot.boundary_y(boundary - 1) < kGripHeight + 2) return;
  drawing.box({kGutterWidth - 4, y - (kGripHeight / 2), 26, kGripHeight}, shot.palette.paper, {shot.palette.wire},
              kGripHeight / 2);
  drawing.line({{kGutterWidth + 3, y}, {kGutterWidth + 15, y}}, {shot.palette.wire});
}

void draw_boundary(Drawing& drawing, const GraphShot& shot, int boundary) {
  const Palette& palette = shot.palette;
  const double y = shot.boundary_y(boundary);
  if (y < -kHandleHeight || y > shot.size.height + kHandleHeight) return;
  const bool active = boundary == shot.active_boundary;
  const Color color = active ? palette.accent : palette.wire;
  if (active) drawing.line({{0, y}, {shot.size.width, y}}, {color, 2});
  const Rect handle = handle_rect(shot, boundary);
  if (handle.width == 0) return draw_small_grip(drawing, shot, boundary);
  Mark& frame = drawing.box(handle, palette.paper, {color, active ? 1.5 : 1}, kHandleHeight / 2);
  if (!shot.interactive) frame.text = crossing_tip(shot.solution, boundary);
  for (int i = -1; i <= 1 && shot.interactive; ++i)
    drawing.line({{handle.x + 9, y + (3 * i)}, {handle.x + 18, y + (3 * i)}}, {color});
  drawing.text(handle.centre() + Point{2, 0},
               elided(crossing_text(*shot.solution.analysis, boundary), kDetailFont, handle.width - 40),
               {palette.ink, kDetailFont, Align::Centre});
  const bool locked = shot.solution.plan.cut.locked.contains(boundary);
  if (locked || (shot.interactive && active))
    drawing.padlock({handle.right() - 11, y}, locked ? palette.accent : palette.rule);
}

void draw_stripes(Drawing& drawing, const GraphShot& shot, double width, double strength) {
  for (const PieceId piece : bands_in_view(shot)) {
    const Rect band = stripe_of(shot, piece, width);
    drawing.box(band, shot.palette.tint(band_color(shot, piece), strength));
    if (piece.index > 0 && band.height > 4)
      drawing.box({0, band.y - 0.5, width, 1}, mix(shot.palette.rule, shot.palette.wire, 0.5));
  }
}

}  // namespace

Rect handle_rect(const GraphShot& shot, int boundary) {
  const double y = shot.boundary_y(boundary);
  if (!shows_handle(shot, boundary)) return {0, y, 0, 0};
  return {9, y - (kHandleHeight / 2), kGutterWidth - 14, kHandleHeight};
}

void draw_bands(Drawing& drawing, const GraphShot& shot) {
  draw_stripes(drawing, shot, shot.size.width, 0.07);
}

void draw_travellers(Drawing& drawing, const GraphShot& shot) {
  for (const PieceId piece : bands_in_view(shot)) draw_traveller(drawing, shot, piece);
}

void draw_gutter(Drawing& drawing, const GraphShot& shot) {
  draw_stripes(drawing, shot, kGutterWidth, 0.14);
  for (const PieceId piece : bands_in_view(shot)) {
    drawing.box(stripe_of(shot, piece, 4), band_color(shot, piece));
    if (!shot.interactive)
      drawing.box(stripe_of(shot, piece, kGutterWidth), {}).text = band_tip(shot.solution, *shot.scene.outline, piece);
    draw_band_header(drawing, shot, piece);
  }
  for (const PieceId piece : bands_in_view(shot)) {
    if (piece.index + 1 < shot.scene.bands && piece.index != shot.active_boundary)
      draw_boundary(drawing, shot, piece.index);
  }
  if (shot.active_boundary >= 0 && shot.active_boundary + 1 < shot.scene.bands)
    draw_boundary(drawing, shot, shot.active_boundary);
}

}  // namespace stagecut
