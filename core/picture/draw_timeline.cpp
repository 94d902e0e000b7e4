#include "core/picture/draw_timeline.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"

namespace stagecut {
namespace {

constexpr double kNarrowestBlock = 3;
constexpr double kWidestMerge = 24;
constexpr double kPhaseStrip = 3;
constexpr int kMostBlockTips = 640;

constexpr double kLowestRowWithPhases = 14;

/// Passes differ in lightness, so that they can be told apart in greyscale.
double strength_of(Pass pass) {
  if (pass == Pass::Forward) return 0.35;
  return pass == Pass::WeightGrad ? 0.65 : 1;
}

const Block& block_of(const Timeline& timeline, BlockRef ref) {
  return timeline.stages[ref.stage].blocks[ref.position];
}

/// A block's label in ever shorter forms: "5F12" (only where its piece is not its stage), "F12", "12" and a smaller
/// "12".
struct BlockLabel {
  static constexpr int kForms = 4;
  std::string_view text;
  Font font;
};

BlockLabel block_label(std::string_view full, bool with_piece, int form) {
  const size_t letter = full.find_first_not_of("0123456789");
  return {full.substr(std::array{with_piece ? 0 : letter, letter, letter + 1, letter + 1}[form]),
          {form < 3 ? 10.0 : 8.0}};
}

std::string update_tip(const UpdateBlock& block, const TimeAxis& axis, StageId stage) {
  return fmt::format("{} on stage {}, once a step\n{} to {} ({})", capitalised(name_of(block.part)), stage,
                     axis.text(block.start), axis.text(block.end), axis.text(block.end - block.start));
}

StageId stage_at(const Timeline& timeline, const TimeAxis& axis, Point point) {
  const Rect plot = axis.plot();
  if (!plot.contains(point) || timeline.stages.empty()) return {};
  return {std::min(timeline.stages.size() - 1,
                   static_cast<int>((point.y - plot.y) / plot.height * timeline.stages.size()))};
}

class TimelinePainter {
 public:
  TimelinePainter(const Timeline& timeline, const TimeAxis& axis, const Palette& palette, BlockRef focus, bool tips)
      : timeline_(timeline),
        axis_(axis),
        palette_(palette),
        focus_(focus),
        tips_(tips),
        plot_(axis.plot()),
        row_height_(plot_.height / std::max(1, timeline.stages.size())),
        drawing_{.size = axis.size} {}

  Drawing paint() {
    axis_.draw(drawing_, palette_);
    choose_labels();
    const int label_every = static_cast<int>(std::ceil(12 / row_height_));
    for (const StageId stage : timeline_.stages.ids()) {
      if (stage.index % label_every == 0)
        drawing_.text({plot_.x - 8, row(stage).centre().y}, fmt::format("Stage {}", stage),
                      {palette_.muted, {11}, Align::Right});
      paint_blocks(stage);
      paint_update(stage);
      if (has_phase_strips()) paint_phases(stage);
      if (tips_ && !tips_on_blocks()) drawing_.box(row(stage), {}).text = row_tip(stage);
    }
    if (focus_) paint_path();
    paint_legend();
    return std::move(drawing_);
  }

 private:
  bool has_phase_strips() const { return row_height_ >= kLowestRowWithPhases; }
  Color phase_color(int phase) const { return std::array{palette_.warning, palette_.rule, palette_.accent}[phase]; }
  double x_of(double time) const { return std::clamp(axis_.x_of(time), plot_.x, plot_.right()); }

  Rect row(StageId stage) const { return timeline_row(timeline_, axis_, stage); }

  bool tips_on_blocks() const { return tips_ && blocks_ <= kMostBlockTips; }

  std::string row_tip(StageId stage) const {
    const StageTimeline& lane = timeline_.stages[stage];
    return fmt::format("Stage {}: busy for {} of {}, with up to {} in flight", stage, axis_.text(lane.busy),
                       axis_.text(timeline_.length), lane.peak_in_flight);
  }

  /// The first form from `form` on that fits a block even for the highest micro-batch, or kForms.
  int fitting_form(Action action, StageId stage, double width, int form) const {
    action.micro_batch = highest_;
    const std::string longest = to_string(action);
    for (; form < BlockLabel::kForms; ++form) {
      const BlockLabel label = block_label(longest, action.piece.index != stage.index, form);
      if (text_width(label.text, label.font) + 1 <= width) break;
    }
    return form;
  }

  /// All blocks get the form that suits the narrowest, so that the chart reads alike everywhere.
  void choose_labels() {
    std::vector<std::pair<const Block*, StageId>> firsts;  // the first micro-batch's blocks, with their stages
    for (const StageId stage : timeline_.stages.ids()) {
      blocks_ += length(timeline_.stages[stage].blocks);
      for (const Block& block : timeline_.stages[stage].blocks) {
        highest_ = std::max(highest_, block.action.micro_batch);
        if (block.action.micro_batch == 0) firsts.emplace_back(&block, stage);
      }
    }
    pieces_.resize(timeline_.stages.size());
    for (const auto& [block, stage] : firsts) {
      intern(pieces_[stage], block->action.piece);
      const int form = fitting_form(block->action, stage, axis_.x_of(block->end) - axis_.x_of(block->start) - 1, 0);
      longest_form_ = std::max(longest_form_, std::min(form, 2));
    }
  }

  void paint_blocks(StageId stage) {
    const std::vector<Block>& blocks = timeline_.stages[stage].blocks;
    const Rect lane = row(stage);
    const double per_pixel = axis_.span() / plot_.width;
    const auto narrow = [&](const Block& block) { return block.end - block.start < kNarrowestBlock * per_pixel; };
    auto block = std::ranges::lower_bound(blocks, axis_.from, {}, &Block::end);
    while (block != blocks.end() && block->start <= axis_.to) {
      if (!narrow(*block)) {
        paint_block({stage, static_cast<int>(block++ - blocks.begin())}, lane);
        continue;
      }
      const double start = block->start;
      double end = start;
      double weighted = 0;
      for (; block != blocks.end() && narrow(*block) && block->start - end < per_pixel &&
             end - start < kWidestMerge * per_pixel;
           ++block) {
        end = block->end;
        weighted += (block->end - block->start) * strength_of(block->action.pass);
      }
      if (end > start)
        drawing_.box({x_of(start), lane.y, std::max(x_of(end) - x_of(start), 1.0), lane.height},
                     palette_.tint(palette_.stage(stage), weighted / (end - start)));
    }
  }

  Color update_color(UpdatePart part) const {
    if (part == UpdatePart::Rest) return palette_.tint(palette_.muted, 0.35);
    if (part == UpdatePart::Optimizer) return palette_.tint(palette_.muted, 0.7);
    return palette_.traffic(part == UpdatePart::TiedSum ? Parallelism::Pipeline : Parallelism::Replica);
  }

  void paint_update(StageId stage) {
    const Rect lane = row(stage);
    for (const UpdateBlock& block : timeline_.stages[stage].update) {
      if (block.end < axis_.from || block.start > axis_.to) continue;
      const Rect rect{x_of(block.start), lane.y, std::max(x_of(block.end) - x_of(block.start), 1.0), lane.height};
      const Color fill = update_color(block.part);
      drawing_.box(rect, fill).text = tips_on_blocks() ? update_tip(block, axis_, stage) : "";
      const std::string name(name_of(block.part));
      if (rect.height >= 10 && text_width(name, {10}) + 4 <= rect.width)
        drawing_.text(rect.centre(), name, {ink_on(fill), {10}, Align::Centre});
      intern(update_parts_, block.part == UpdatePart::Gather ? UpdatePart::Reduction : block.part);
    }
  }

  void paint_block(BlockRef ref, const Rect& lane) {
    const Block& block = block_of(timeline_, ref);
    const StageId stage = ref.stage;
    const Rect rect{x_of(block.start), lane.y, x_of(block.end) - x_of(block.start) - 1, lane.height};
    if (rect.width <= 0) return;
    const bool faded = focus_ && block.action.micro_batch != block_of(timeline_, focus_).action.micro_batch;
    const Color fill = palette_.tint(palette_.stage(stage), strength_of(block.action.pass) * (faded ? 0.3 : 1));
    drawing_.box(rect, fill).text = tips_on_blocks() ? block_tip(timeline_, axis_, ref) : "";
    if (const int chunk = index_of(pieces_[stage], block.action.piece); chunk > 0) {
      const double share = static_cast<double>(chunk) / (length(pieces_[stage]) - 1);
      drawing_.box({rect.x, rect.y, rect.width, std::min(rect.height / 5, 5.0)},
                   mix(fill, palette_.ink, share * (faded ? 0.2 : 0.8)));
    }
    if (rect.height < 10 || rect.width < 6) return;
    const int form = fitting_form(block.action, stage, rect.width, longest_form_);
    if (form == BlockLabel::kForms) return;
    const std::string full = to_string(block.action);
    const BlockLabel label = block_label(full, block.action.piece.index != stage.index, form);
    drawing_.text(rect.centre(), std::string(label.text),
                  {faded ? palette_.wire : ink_on(fill), label.font, Align::Centre});
  }

  /// A stage warms up until its first backward pass, and cools down after its last forward pass.
  void paint_phases(StageId stage) {
    const std::vector<Block>& blocks = timeline_.stages[stage].blocks;
    const auto forward = [](const Block& block) { return block.action.pass == Pass::Forward; };
    const auto first_backward = std::ranges::find_if_not(blocks, forward);
    const auto last_forward = std::find_if(blocks.rbegin(), blocks.rend(), forward);
    if (first_backward == blocks.end() || last_forward == blocks.rend()) return;
    const std::array times{blocks.front().start, first_backward->start,
                           std::max(first_backward->start, last_forward->end), blocks.back().end};
    for (int phase = 0; phase < 3; ++phase) {
      const double width = x_of(times[phase + 1]) - x_of(times[phase]);
      if (width > 0)
        drawing_.box({x_of(times[phase]), row(stage).bottom() + 1, width, 2},
                     palette_.tint(phase_color(phase), phase == 1 ? 1 : 0.6));
    }
    has_phases_ = true;
  }

  Rect rect_of(BlockRef ref) const {
    const Block& block = block_of(timeline_, ref);
    return {x_of(block.start), row(ref.stage).y, x_of(block.end) - x_of(block.start), row(ref.stage).height};
  }

  void paint_path() {
    const Block& chosen = block_of(timeline_, focus_);
    std::vector<std::pair<double, StageId>> visits;
    for (const StageId stage : timeline_.stages.ids()) {
      for (const Block& block : timeline_.stages[stage].blocks) {
        if (block.action.micro_batch == chosen.action.micro_batch && block.action.pass != Pass::WeightGrad)
          visits.emplace_back((block.start + block.end) / 2, stage);
      }
    }
    std::ranges::sort(visits);
    for (int i = 1; i < length(visits); ++i) {
      const auto point = [&](int at) { return Point{axis_.x_of(visits[at].first), row(visits[at].second).centre().y}; };
      if (plot_.contains(point(i - 1)) && plot_.contains(point(i)))
        drawing_.line({point(i - 1), point(i)}, {translucent(palette_.ink, 0.45), 1.2});
    }
    drawing_.box(rect_of(focus_), {}, {palette_.ink, 2});
    if (chosen.waited_for) drawing_.box(rect_of(chosen.waited_for), {}, {palette_.danger, 2, true});
  }

  void paint_legend() {
    Point at{plot_.x, plot_.bottom() + (TimeAxis::kBottom / 2)};
    for (const Pass pass : {Pass::Forward, Pass::Backward, Pass::InputGrad, Pass::WeightGrad}) {
      if (timeline_.stages.empty() || !std::ranges::any_of(timeline_.stages.back().blocks, [&](const Block& block) {
            return block.action.pass == pass;
          }))
        continue;
      at.x = drawing_.legend(at, palette_.tint(palette_.stage(StageId{0}), strength_of(pass)),
                             std::string(name_of(pass)), palette_.muted);
    }
    if (!pieces_.empty() && pieces_.front().size() > 1) {
      const double x = std::exchange(
          at.x, drawing_.legend(at, palette_.tint(palette_.stage(StageId{0}), 0.35), "later chunk", palette_.muted));
      drawing_.box({x, at.y - 4.5, 9, 3}, palette_.ink);
    }
    for (const UpdatePart part : update_parts_) {
      if (plot_.right() - at.x > 320)
        at.x = drawing_.legend(at, update_color(part), std::string(name_of(part)), palette_.muted);
    }
    // The bubble matters more than the key to the phases.
    for (int phase = 0; phase < 3 && has_phases_ && plot_.right() - at.x > 540 - (phase * 110); ++phase) {
      drawing_.box({at.x, at.y - 1, 14, 2}, palette_.tint(phase_color(phase), phase == 1 ? 1 : 0.6));
      at.x += 30 + drawing_.text({at.x + 18, at.y}, std::array{"warm-up", "steady state", "cool-down"}[phase],
                                 {palette_.muted, {11}});
    }
    const bool hangs = !timeline_.wait_cycle.empty();
    std::string bubble = fmt::format("bubble: {} of the step", format_percent(timeline_.idle_over_total()));
    if (plot_.right() - at.x > 275)
      bubble += fmt::format(", {} of the busy time", format_percent(timeline_.idle_over_busy()));
    if (hangs) bubble = "the schedule hangs here";
    drawing_.text({plot_.right(), at.y}, elided(bubble, {11}, plot_.right() - at.x),
                  {hangs ? palette_.danger : palette_.ink, {11}, Align::Right});
  }

  const Timeline& timeline_;
  const TimeAxis& axis_;
  const Palette& palette_;
  BlockRef focus_;
  bool tips_;
  Rect plot_;
  double row_height_;
  Table<StageId, std::vector<PieceId>> pieces_;  ///< of each stage, in the order in which they first run
  std::vector<UpdatePart> update_parts_;         ///< one of each colour that is in view
  int blocks_ = 0;
  int highest_ = 0;  ///< micro-batch
  int longest_form_ = 0;
  bool has_phases_ = false;
  Drawing drawing_;
};

}  // namespace

double timeline_height(int stages) {
  return TimeAxis::kTop + TimeAxis::kBottom + std::min(26.0 * stages, std::max(480.0, 4.0 * stages));
}

Drawing draw_timeline(const Timeline& timeline, const TimeAxis& axis, const Palette& palette, BlockRef focus) {
  return TimelinePainter(timeline, axis, palette, focus, false).paint();
}

Drawing draw_timeline_with_tips(const Timeline& timeline, const TimeAxis& axis, const Palette& palette) {
  return TimelinePainter(timeline, axis, palette, {}, true).paint();
}

Rect timeline_row(const Timeline& timeline, const TimeAxis& axis, StageId stage) {
  const Rect plot = axis.plot();
  const double height = plot.height / std::max(1, timeline.stages.size());
  const double gap = height >= kLowestRowWithPhases ? kPhaseStrip + 2 : std::min(1.0, height / 4);
  return {plot.x, plot.y + (stage.index * height), plot.width, height - gap};
}

std::string timeline_tip(const Timeline& timeline, const TimeAxis& axis, Point point) {
  if (const BlockRef block = block_at(timeline, axis, point)) return block_tip(timeline, axis, block);
  const StageId stage = stage_at(timeline, axis, point);
  if (!stage) return "";
  for (const UpdateBlock& block : timeline.stages[stage].update) {
    if (axis.x_of(block.start) <= point.x && point.x <= axis.x_of(block.end) + 1) return update_tip(block, axis, stage);
  }
  return "";
}

BlockRef block_at(const Timeline& timeline, const TimeAxis& axis, Point point) {
  const StageId stage = stage_at(timeline, axis, point);
  if (!stage) return {};
  const std::vector<Block>& blocks = timeline.stages[stage].blocks;
  const auto block = std::ranges::lower_bound(blocks, axis.time_at(point.x), {}, &Block::end);
  if (block == blocks.end() || block->start > axis.time_at(point.x)) return {};
  return {stage, static_cast<int>(block - blocks.begin())};
}

std::string block_tip(const Timeline& timeline, const TimeAxis& axis, BlockRef ref) {
  const Block& block = block_of(timeline, ref);
  std::string tip = fmt::format("{}: {} of micro-batch {} on stage {}\n{} to {} ({})", to_string(block.action),
                                name_of(block.action.pass), block.action.micro_batch, ref.stage, axis.text(block.start),
                                axis.text(block.end), axis.text(block.end - block.start));
  if (!block.waited_for) return tip;
  const double idle_since = ref.position > 0 ? block_of(timeline, {ref.stage, ref.position - 1}).end : 0;
  return tip + fmt::format("\nWaited {} for {} on stage {}", axis.text(block.start - idle_since),
                           to_string(block_of(timeline, block.waited_for).action), block.waited_for.stage);
}

}  // namespace stagecut
