#include "core/picture/draw_devices.h"

#include <cmath>
#include <map>
#include <set>

#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/picture/timeline_look.h"

namespace stagecut {
namespace {

constexpr double kCardTitle = 20;
constexpr double kDevicesKey = 20;
constexpr double kNarrowestWire = 12;  // the least gap between cards in which transfers are shown travelling

/// A transfer may take no time. To be seen, it is shown leaving during this last share of the pass that makes it.
constexpr double kLeastJourney = 0.4;

/// The place on a line at a share of its length.
Point along_wire(const std::vector<Point>& wire, double share) {
  const auto leg = [&](int i) { return std::hypot(wire[i].x - wire[i - 1].x, wire[i].y - wire[i - 1].y); };
  double left = 0;
  for (int i = 1; i < length(wire); ++i) left += share * leg(i);
  for (int i = 1; i < length(wire); ++i) {
    if (left < leg(i)) return wire[i - 1] + ((wire[i] - wire[i - 1]) * (left / leg(i)));
    left -= leg(i);
  }
  return wire.back();
}

/// When a stage first has its peak number of micro-batches in flight.
double fullest_moment(const StageTimeline& stage) {
  int held = 0;
  for (const Block& block : stage.blocks) {
    held += change_in_flight(block.action.pass);
    if (held == stage.peak_in_flight) return block.start;
  }
  return 0;
}

/// Stages are columns, and a stage's pieces lie one below the other. So an interleaved schedule reads like lines of
/// text, and a V-shaped one turns back at the last column.
class DevicesPainter {
 public:
  DevicesPainter(const Devices& devices, const Timeline& timeline, Size size, const Palette& palette)
      : devices_(devices), timeline_(timeline), palette_(palette), drawing_{.size = size} {
    Table<StageId, int> pieces(timeline.stages.size());
    for (const StageId stage : devices.stage_of_piece) rows_.add(pieces[stage]++);
    column_width_ = std::min(size.width / pieces.size(), 330.0);
    left_ = (size.width - (column_width_ * pieces.size())) / 2;
    gap_ = column_width_ * 0.3;
    row_height_ = std::max(1.0, (size.height - kCardTitle - kDevicesKey - 4) / std::ranges::max(pieces));
  }

  Drawing paint(std::optional<double> moment) {
    for (const StageId stage : timeline_.stages.ids()) paint_card(stage);
    for (const Link& link : devices_.wires) {
      const std::vector<Point> wire = wire_of(link);
      drawing_.line(wire, {palette_.wire, 1.2});
      drawing_.arrowhead(wire[wire.size() - 2], wire.back(), palette_.wire, std::min(7.0, gap_ / 4));
    }
    for (const StageId stage : timeline_.stages.ids()) paint_pieces(stage, moment);
    if (moment && gap_ >= kNarrowestWire) paint_travellers(*moment);
    paint_key(moment.has_value());
    return std::move(drawing_);
  }

 private:
  Rect card_of(StageId stage) const {
    return {left_ + (stage.index * column_width_) + (gap_ / 2), 1, column_width_ - gap_,
            drawing_.size.height - kDevicesKey - 2};
  }

  /// A piece's part of its card: its layers, and below them its pile.
  Rect shelf_of(PieceId piece) const {
    const Rect card = card_of(devices_.stage_of_piece[piece]);
    const double margin = std::min(6.0, card.width / 10);
    return {card.x + margin, kCardTitle + (rows_[piece] * row_height_) + (row_height_ * 0.08),
            card.width - (2 * margin), row_height_ * 0.84};
  }

  Rect layers_of(PieceId piece) const {
    Rect rect = shelf_of(piece);
    rect.height = std::min(32.0, rect.height * 0.54);
    return rect;
  }

  /// Whether activations pass through the piece from left to right, as they do unless its row runs the other way.
  bool runs_rightwards(PieceId piece) const {
    return std::ranges::none_of(devices_.wires, [&](const Link& link) {
      return (link.from == piece || link.to == piece) && rows_[link.from] == rows_[link.to] &&
             devices_.stage_of_piece[link.to] < devices_.stage_of_piece[link.from];
    });
  }

  std::vector<Point> wire_of(const Link& link) const {
    const auto door = [&](PieceId piece, bool right, double out) {
      const Rect box = layers_of(piece);
      return Point{right ? box.right() + out : box.x - out, box.centre().y};
    };
    const bool leaves_right = runs_rightwards(link.from);
    const bool enters_right = !runs_rightwards(link.to);
    const Point start = door(link.from, leaves_right, 0);
    const Point end = door(link.to, enters_right, 0);
    if (rows_[link.from] == rows_[link.to]) return {start, end};
    const Point out = door(link.from, leaves_right, gap_ * 0.42);
    const Point in = door(link.to, enters_right, gap_ * 0.42);
    const double between_rows = kCardTitle + (std::max(rows_[link.from], rows_[link.to]) * row_height_);
    return {start, out, {out.x, between_rows}, {in.x, between_rows}, in, end};
  }

  /// Writes the first of `forms` that fits the rectangle, if any does. They go from the longest to the shortest.
  void label(const Rect& rect, const Strings& forms, Color color, Font font) {
    font.size = std::min(font.size, rect.height - 2);
    const auto fits = [&](const std::string& form) { return text_width(form, font) + 2 <= rect.width; };
    if (const auto form = std::ranges::find_if(forms, fits); form != forms.end() && font.size >= 7)
      drawing_.text(rect.centre(), *form, {color, font, Align::Centre});
  }

  void paint_card(StageId stage) {
    const Rect card = card_of(stage);
    drawing_.box(card, palette_.panel, {palette_.rule}, 5);
    label({card.x, card.y + 2, card.width, kCardTitle - 2},
          {fmt::format("{} {}", devices_.noun, stage), std::to_string(stage.index)}, palette_.ink, {12, true});
  }

  void paint_pieces(StageId stage, std::optional<double> moment) {
    const StageTimeline& row = timeline_.stages[stage];
    const std::vector<Action> held = held_at(row, moment ? *moment : fullest_moment(row));
    const auto next = std::ranges::upper_bound(row.blocks, moment.value_or(HUGE_VAL), {}, &Block::end);
    for (const PieceId piece : devices_.stage_of_piece.ids()) {
      if (devices_.stage_of_piece[piece] != stage) continue;
      const bool runs = next != row.blocks.end() && next->start <= *moment && next->action.piece == piece;
      paint_layers(piece, runs ? std::optional(next->action) : std::nullopt);
      std::vector<Action> pile = held;
      std::erase_if(pile, [&](const Action& action) { return action.piece != piece; });
      paint_pile(piece, pile);
    }
  }

  void paint_layers(PieceId piece, std::optional<Action> running) {
    const Rect box = layers_of(piece);
    const std::string& name = devices_.contents[piece];
    const std::string brief = name.substr(name.rfind(' ') + 1);
    const Color fill = running ? pass_color(running->pass, palette_) : palette_.paper;
    drawing_.box(box, fill, {running ? palette_.ink : palette_.wire}, 3).text =
        fmt::format("Piece {}: {}", piece, name);
    if (!running) return label(box, {name, brief}, palette_.ink, {12});
    const std::string pass = short_name(*running);
    label(box, {fmt::format("{}: {}", name, pass), fmt::format("{}: {}", brief, pass), pass}, ink_on(fill), {12, true});
  }

  /// A piece's saved activations, as a cell for each micro-batch, stacked in courses like bricks. The cells are as
  /// large as they can be while the highest pile of the whole step still fits, so their size is the same at every
  /// moment.
  void paint_pile(PieceId piece, const std::vector<Action>& pile) {
    const Rect shelf = shelf_of(piece);
    const double height = shelf.bottom() - layers_of(piece).bottom() - 2;
    const int most = std::max(1, std::ranges::max(timeline_.stages, {}, &StageTimeline::peak_in_flight).peak_in_flight);
    const auto side_with = [&](int courses) {
      return std::min({22.0, height / courses, shelf.width / static_cast<double>(ceil_divide(most, courses))});
    };
    int courses = 1;
    while (courses < most && height / (courses + 1) > side_with(courses) && side_with(courses) < 22) ++courses;
    const double side = side_with(courses);
    if (side < 3) {
      const double share = 1.0 * length(pile) / most;  // too many for cells, so they are one bar
      drawing_.box({shelf.x, shelf.bottom() - (height * share), shelf.width, std::max(0.0, height * share)},
                   saved_color());
      return;
    }
    const int across = std::max(1, static_cast<int>((shelf.width / side) + 1e-6));
    const double floor = std::min(shelf.bottom(), layers_of(piece).bottom() + 5 + (courses * side));
    for (int i = 0; i < length(pile); ++i) {
      const int course = i / across;
      const double size = side > 4 ? side - 1.5 : side;
      const Rect cell{shelf.x + ((i % across) * side), floor - (course * side) - size, size, size};
      drawing_.box(cell, saved_color());
      label(cell.grown(1), {std::to_string(pile[i].micro_batch)}, ink_on(saved_color()), {11});
    }
  }

  Color saved_color() const { return palette_.muted; }

  /// On each wire, what has left one piece and has not yet been taken up by the other.
  void paint_travellers(double moment) {
    std::set<Action> taken;
    std::map<std::pair<PieceId, bool>, std::vector<const Block*>> sent;  // by their maker, and whether they go forward
    // One piece may split its backward pass where its neighbour does not, so both forms are matched as Backward.
    const auto whole = [](Action action) {
      if (action.pass == Pass::InputGrad) action.pass = Pass::Backward;
      return action;
    };
    for (const StageTimeline& row : timeline_.stages) {
      for (const Block& block : row.blocks) {
        if (block.start > moment || block.action.pass == Pass::WeightGrad) continue;
        taken.insert(whole(block.action));
        sent[{block.action.piece, block.action.pass == Pass::Forward}].push_back(&block);
      }
    }
    for (const Link& link : devices_.wires) {
      for (const bool forward : {true, false}) {
        std::vector<const Block*> open = sent[{forward ? link.from : link.to, forward}];
        std::erase_if(open, [&](const Block* block) {
          return taken.contains(whole({forward ? link.to : link.from, block->action.pass, block->action.micro_batch}));
        });
        // The oldest is painted last, so that it lies on top of those that queue behind it.
        open.resize(std::min(length(open), 8));
        for (int place = length(open) - 1; place >= 0; --place) paint_traveller(link, *open[place], moment);
      }
    }
  }

  void paint_traveller(const Link& link, const Block& maker, double moment) {
    const bool forward = maker.action.pass == Pass::Forward;
    const double delay = forward ? link.forward_delay : link.backward_delay;
    const double journey = std::max(delay, kLeastJourney * (maker.end - maker.start));
    const double still_to_go = maker.end + delay - moment;
    if (still_to_go > journey) return;
    const double share = still_to_go > 0 ? 1 - (still_to_go / journey) : 1;
    const Color fill = hue_of(maker.action.pass, palette_);
    const Point centre = along_wire(wire_of(link), forward ? share : 1 - share);
    drawing_.pill(centre + Point{0, forward ? -6.0 : 6.0}, std::to_string(maker.action.micro_batch),
                  {ink_on(fill), {10, true}}, fill, {palette_.paper});
  }

  void paint_key(bool playing) {
    Point at{card_of(StageId{0}).x, drawing_.size.height - (kDevicesKey / 2) + 1};
    at.x = drawing_.legend(at, saved_color(), playing ? "saved activations" : "saved activations, at their most",
                           palette_.muted);
    if (!playing) return;
    at.x = drawing_.legend(at, hue_of(Pass::Forward, palette_), "activation", palette_.muted);
    drawing_.legend(at, hue_of(Pass::Backward, palette_), "gradient", palette_.muted);
  }

  const Devices& devices_;
  const Timeline& timeline_;
  const Palette& palette_;
  Drawing drawing_;
  Table<PieceId, int> rows_;  ///< each piece's place among its stage's
  double left_ = 0;
  double column_width_ = 0;
  double gap_ = 0;  ///< between cards
  double row_height_ = 0;
};

}  // namespace

Devices devices_of(const Solution& solution) {
  const Setup& setup = solution.plan.setup;
  Devices devices{.noun = setup.devices() > setup.stages ? "Stage" : "Device",
                  .stage_of_piece = setup.schedule->stage_of_piece};
  for (const PieceId piece : setup.piece_ids()) {
    const auto& layers = solution.analysis->pieces[piece].layers;
    devices.contents.add(layers.empty() ? fmt::format("Piece {}", piece) : layers_text(*solution.graph, layers));
  }
  for (const Link& link : solution.analysis->workload.links) {
    if (link.to == link.from.next()) devices.wires.push_back(link);
  }
  return devices;
}

double devices_height(const Devices& devices) {
  const auto rows = static_cast<double>(std::ranges::count(devices.stage_of_piece, StageId{0}));
  return kCardTitle + kDevicesKey + std::min(24 + (46 * rows), 260.0);
}

Drawing draw_devices(const Devices& devices, const Timeline& timeline, Size size, const Palette& palette,
                     std::optional<double> moment) {
  return DevicesPainter(devices, timeline, size, palette).paint(moment);
}

std::vector<Action> held_at(const StageTimeline& stage, double time) {
  std::vector<Action> held;
  std::vector<Action> freed;
  for (const Block& block : stage.blocks) {
    if (block.start > time) break;
    const auto [piece, pass, micro_batch] = block.action;
    if (pass == Pass::Forward) held.push_back(block.action);
    const bool frees = pass == Pass::Backward || pass == Pass::WeightGrad;
    if (frees && block.end <= time) freed.push_back({piece, Pass::Forward, micro_batch});
  }
  std::ranges::sort(freed);
  std::erase_if(held, [&](const Action& action) { return std::ranges::binary_search(freed, action); });
  return held;
}

}  // namespace stagecut
