#include "core/picture/draw_timeline.h"

#include <cmath>
#include <set>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/picture/draw_waits.h"
#include "core/picture/timeline_blocks.h"

namespace stagecut {
namespace {

constexpr double kNarrowestBlock = 3;  ///< pixels; narrower blocks are merged with their neighbours
constexpr double kWidestMerge = 24;    ///< pixels, after which a merged box takes no more blocks
constexpr int kMostBlockTips = 640;    ///< beyond this, a file gets one tooltip for each row instead

/// A block's label has four forms, from the longest: 0 is "5F12" (piece, pass and micro-batch, with the piece only if
/// its number is not its stage's), 1 is "F12", 2 is "12", and 3 is "12" in a smaller font.
struct BlockLabel {
  static constexpr int kForms = 4;
  std::string_view text;
  Font font;
};

BlockLabel block_label(std::string_view full, bool with_piece, int form) {
  const size_t letter = full.find_first_not_of("0123456789");
  if (form == 0 && with_piece) return {full, {10}};
  if (form <= 1) return {full.substr(letter), {10}};
  return {full.substr(letter + 1), {form == 2 ? 10.0 : 8.0}};
}

class TimelinePainter {
 public:
  TimelinePainter(const Timeline& timeline, const TimeAxis& axis, const Palette& palette, const TimelineLook& look,
                  BlockRef focus, bool tips)
      : timeline_(timeline),
        axis_(axis),
        palette_(palette),
        look_(look),
        focus_(focus),
        tips_(tips),
        plot_(axis.plot()),
        row_height_(axis.row_height(timeline.stages.size())),
        drawing_{.size = axis.size} {}

  Drawing paint() {
    axis_.draw(drawing_, palette_);
    choose_labels();
    const std::vector<BlockRef> path = look_.critical_path ? step_critical_path(timeline_) : std::vector<BlockRef>();
    for (const BlockRef ref : path) critical_.insert(block_of(timeline_, ref).action);
    const int label_every = static_cast<int>(std::ceil(11 / row_height_));
    for (const StageId stage : axis_.stages_in_view(timeline_.stages.size())) {
      if (stage.index % label_every == 0)
        drawing_.text({plot_.x - 8, row(stage).centre().y}, fmt::format("Stage {}", stage),
                      {palette_.muted, {row_height_ > 30 ? 13.0 : 11.0}, Align::Right});
      if (!hangs()) paint_bubbles(stage);
      paint_blocks(stage);
      paint_update(stage);
      if (has_phase_strips() && !hangs()) paint_phases(stage);
      if (tips_ && !tips_on_blocks()) drawing_.box(row(stage), {}).text = row_tip(stage);
    }
    draw_critical_path(drawing_, timeline_, axis_, palette_, path);
    if (focus_) draw_micro_batch_path(drawing_, timeline_, axis_, palette_, focus_);
    draw_wait_cycle(drawing_, timeline_, axis_, palette_);
    paint_legend();
    return std::move(drawing_);
  }

 private:
  bool has_chunks() const { return !pieces_.empty() && pieces_.front().size() > 1; }
  bool hangs() const { return !timeline_.wait_cycle.empty(); }
  Color bubble_color() const { return palette_.tint(palette_.danger, 0.06); }
  Pen bubble_pen() const { return {palette_.tint(palette_.danger, 0.3)}; }
  bool has_phase_strips() const { return row_height_ >= kLowestRowWithPhases; }
  /// Phase 0 is the warm-up, 1 the steady state and 2 the cool-down.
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

  void paint_bubbles(StageId stage) {
    const Rect lane = row(stage);
    for (const auto& [start, end] : bubbles_of(timeline_.stages[stage], timeline_.length)) {
      const Rect rect{x_of(start), lane.y, x_of(end) - x_of(start) - 1, lane.height};
      if (rect.width < 2) continue;
      // An outline sets it apart from a pale pass of any hue. Round corners are slow to paint, so the many small
      // bubbles have square ones.
      constexpr double kNarrowestRounded = 24;
      const double radius = std::min({8.0, (rect.width / 2) - 1, (rect.height / 2) - 1});
      if (radius < 3) {
        drawing_.box(rect, bubble_color());
        continue;
      }
      drawing_.box(rect.grown(-1), bubble_color(), bubble_pen(), rect.width >= kNarrowestRounded ? radius : 0);
      if (rect.height >= 12 && rect.width >= 44)
        drawing_.text(rect.centre(), "bubble", {palette_.tint(palette_.danger, 0.75), {10}, Align::Centre});
    }
  }

  /// Pointing at a block fades the other micro-batches, and the critical path fades what is off it. After a schedule
  /// has hung, what is left never runs.
  bool is_faded(const Block& block) const {
    if (focus_) return block.action.micro_batch != block_of(timeline_, focus_).action.micro_batch;
    if (hangs()) return block.start >= timeline_.passes_end;
    return !critical_.empty() && !critical_.contains(block.action);
  }

  Color color_of(const Block& block, StageId stage) const {
    return palette_.tint(hue_of(block.action, stage, look_.colouring, palette_),
                         strength_of(block.action.pass) * (is_faded(block) ? 0.3 : 1));
  }

  /// Surveys the blocks before any is painted. All get the form of label that suits the narrowest, so that the chart
  /// reads alike everywhere. Only the smallest font is left to the blocks that need it.
  void choose_labels() {
    std::vector<std::pair<const Block*, StageId>> firsts;  // the first micro-batch's blocks, with their stages
    for (const StageId stage : timeline_.stages.ids()) {
      blocks_ += length(timeline_.stages[stage].blocks);
      for (const Block& block : timeline_.stages[stage].blocks) {
        has_pass_[block.action.pass] = true;
        highest_ = std::max(highest_, block.action.micro_batch);
        if (block.action.micro_batch == 0) firsts.emplace_back(&block, stage);
      }
    }
    pieces_.resize(timeline_.stages.size());
    double narrowest = plot_.width;
    for (const auto& [block, stage] : firsts) {
      intern(pieces_[stage], block->action.piece);
      const double width = axis_.x_of(block->end) - axis_.x_of(block->start) - 1;
      longest_form_ = std::max(longest_form_, std::min(fitting_form(block->action, stage, width, 0), 2));
      narrowest = std::min(narrowest, width);
    }
    // Where all blocks are large, so is their text.
    const double digits = highest_ < 10 ? 2 : 3;
    label_scale_ =
        std::clamp(std::min(row_height_ / 24, narrowest / (7.5 * (digits + (has_chunks() ? 1 : 0)))), 1.0, 1.6);
  }

  void paint_blocks(StageId stage) {
    const std::vector<Block>& blocks = timeline_.stages[stage].blocks;
    const Rect lane = row(stage);
    const double per_pixel = axis_.span() / plot_.width;
    const auto narrow = [&](const Block& block) { return block.end - block.start < kNarrowestBlock * per_pixel; };
    auto block = std::ranges::lower_bound(blocks, axis_.from, {}, &Block::end);
    while (block != blocks.end() && block->start <= axis_.to) {
      if (!narrow(*block)) {
        paint_block({stage, static_cast<int>(block - blocks.begin())}, lane);
        ++block;
        continue;
      }
      // Narrow blocks that are less than a pixel apart become one box, whose colour is the mean of theirs, weighted by
      // duration. The gaps between them are too thin to see, so their share of the time is taken off the box's height.
      const double start = block->start;
      double end = start;
      double busy = 0;
      Color mean = color_of(*block, stage);
      for (; block != blocks.end() && narrow(*block) && block->start - end < per_pixel &&
             end - start < kWidestMerge * per_pixel;
           ++block) {
        end = block->end;
        busy += block->end - block->start;
        if (busy > 0) mean = mix(mean, color_of(*block, stage), (block->end - block->start) / busy);
      }
      if (end <= start) continue;
      const double width = std::max(x_of(end) - x_of(start), 1.0);
      const double idle = std::round(lane.height * (1 - (busy / (end - start))));
      if (idle > 0) drawing_.box({x_of(start), lane.y, width, idle}, bubble_pen().color);
      drawing_.box({x_of(start), lane.y + idle, width, lane.height - idle}, mean);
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
    const bool faded = is_faded(block);
    const Color fill = color_of(block, stage);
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
                  {faded ? palette_.wire : ink_on(fill), {label.font.size * label_scale_}, Align::Centre});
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

  void paint_legend() {
    Point at{plot_.x, plot_.bottom() + (TimeAxis::kBottom / 2)};
    const int hues = look_.colouring == Colouring::Stage ? timeline_.stages.size() : highest_ + 1;
    for (const Pass pass : kPasses) {
      if (has_pass_[pass])
        at.x = draw_pass_key(drawing_, at, pass, std::string(name_of(pass)), look_.colouring, hues, palette_,
                             strength_of(pass));
    }
    if (look_.colouring == Colouring::MicroBatch)
      at.x += 12 + drawing_.text(at, "a hue for each micro-batch", {palette_.muted, {11}});
    if (has_chunks()) {
      drawing_.box({at.x, at.y - 4.5, 9, 9}, palette_.rule);
      drawing_.box({at.x, at.y - 4.5, 9, 3}, palette_.ink);
      at.x = drawing_.legend(at, {}, "later chunk", palette_.muted);
    }
    if (!critical_.empty()) {
      drawing_.box({at.x, at.y - 4.5, 9, 9}, {}, {palette_.ink, 2});
      at.x = drawing_.legend(at, {}, "critical path", palette_.muted);
    }
    for (const UpdatePart part : update_parts_) {
      if (plot_.right() - at.x > 320)
        at.x = drawing_.legend(at, update_color(part), std::string(name_of(part)), palette_.muted);
    }
    // The key to the phases is drawn only while it leaves room for the bubble's, which matters more.
    for (int phase = 0; phase < 3 && has_phases_ && plot_.right() - at.x > 470 - (phase * 95); ++phase) {
      drawing_.box({at.x, at.y - 1, 14, 2}, palette_.tint(phase_color(phase), phase == 1 ? 1 : 0.6));
      at.x += 30 + drawing_.text({at.x + 18, at.y}, std::array{"warm-up", "steady state", "cool-down"}[phase],
                                 {palette_.muted, {11}});
    }
    paint_bubble_key(at);
  }

  /// At the right end of the legend, in the room that is left after `at`.
  void paint_bubble_key(Point at) {
    const double room = plot_.right() - at.x - 13;
    std::string words = fmt::format("bubble: {} of the step", format_percent(timeline_.idle_over_total()));
    if (room > 275) words += fmt::format(", {} of the busy time", format_percent(timeline_.idle_over_busy()));
    if (hangs()) words = "the schedule hangs here";
    const double width = drawing_.text({plot_.right(), at.y}, elided(words, {11}, room),
                                       {hangs() ? palette_.danger : palette_.ink, {11}, Align::Right});
    if (!hangs() && room > 40)
      drawing_.box({plot_.right() - width - 13, at.y - 4.5, 9, 9}, bubble_color(), bubble_pen(), 4);
  }

  const Timeline& timeline_;
  const TimeAxis& axis_;
  const Palette& palette_;
  TimelineLook look_;
  BlockRef focus_;
  bool tips_;
  Rect plot_;
  double row_height_;
  Table<StageId, std::vector<PieceId>> pieces_;  ///< of each stage, in the order in which they first run
  std::vector<UpdatePart> update_parts_;         ///< one of each colour that is in view
  std::set<Action> critical_;
  PerPass<bool> has_pass_;
  double label_scale_ = 1;
  int blocks_ = 0;
  int highest_ = 0;       ///< the highest micro-batch number
  int longest_form_ = 0;  ///< of BlockLabel, that any block may use
  bool has_phases_ = false;
  Drawing drawing_;
};

}  // namespace

double timeline_height(int stages) {
  return TimeAxis::kTop + TimeAxis::kBottom + std::min(26.0 * stages, std::max(480.0, 4.0 * stages));
}

Drawing draw_timeline(const Timeline& timeline, const TimeAxis& axis, const Palette& palette, const TimelineLook& look,
                      BlockRef focus) {
  return TimelinePainter(timeline, axis, palette, look, focus, false).paint();
}

Drawing draw_timeline_with_tips(const Timeline& timeline, const TimeAxis& axis, const Palette& palette) {
  return TimelinePainter(timeline, axis, palette, {}, {}, true).paint();
}

}  // namespace stagecut
