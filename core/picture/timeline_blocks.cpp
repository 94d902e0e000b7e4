#include "core/picture/timeline_blocks.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"

namespace stagecut {
namespace {

constexpr double kPhaseStrip = 3;

StageId stage_at(const Timeline& timeline, const TimeAxis& axis, Point point) {
  const Rect plot = axis.plot();
  if (!plot.contains(point) || timeline.stages.empty()) return {};
  const int row = static_cast<int>((point.y - plot.y) / axis.row_height(timeline.stages.size()));
  return {std::min(timeline.stages.size() - 1, axis.first_row + row)};
}

}  // namespace

std::vector<std::pair<double, double>> bubbles_of(const StageTimeline& stage, double step_end) {
  std::vector<std::pair<double, double>> bubbles;
  double free_from = 0;
  const auto occupy = [&](double start, double end) {
    if (start > free_from) bubbles.emplace_back(free_from, start);
    free_from = std::max(free_from, end);
  };
  for (const Block& block : stage.blocks) occupy(block.start, block.end);
  for (const UpdateBlock& block : stage.update) occupy(block.start, block.end);
  occupy(step_end, step_end);
  return bubbles;
}

std::string update_tip(const UpdateBlock& block, const TimeAxis& axis, StageId stage) {
  return fmt::format("{} on stage {}, once a step\n{} to {} ({})", capitalised(name_of(block.part)), stage,
                     axis.text(block.start), axis.text(block.end), axis.text(block.end - block.start));
}

Rect timeline_row(const Timeline& timeline, const TimeAxis& axis, StageId stage) {
  const Rect plot = axis.plot();
  const double height = axis.row_height(timeline.stages.size());
  const double gap = height >= kLowestRowWithPhases ? kPhaseStrip + 2 : std::min(1.0, height / 4);
  return {plot.x, plot.y + ((stage.index - axis.first_row) * height), plot.width, height - gap};
}

const Block& block_of(const Timeline& timeline, BlockRef ref) {
  return timeline.stages[ref.stage].blocks[ref.position];
}

Rect block_rect(const Timeline& timeline, const TimeAxis& axis, BlockRef ref) {
  const Rect row = timeline_row(timeline, axis, ref.stage);
  const auto x_of = [&](double time) { return std::clamp(axis.x_of(time), row.x, row.right()); };
  const Block& block = block_of(timeline, ref);
  return {x_of(block.start), row.y, x_of(block.end) - x_of(block.start), row.height};
}

BlockRef find_block(const Timeline& timeline, const Action& action) {
  for (const StageId stage : timeline.stages.ids()) {
    const std::vector<Block>& blocks = timeline.stages[stage].blocks;
    if (const auto found = std::ranges::find(blocks, action, &Block::action); found != blocks.end())
      return {stage, static_cast<int>(found - blocks.begin())};
  }
  return {};
}

std::string timeline_tip(const Timeline& timeline, const TimeAxis& axis, Point point) {
  if (const BlockRef block = block_at(timeline, axis, point)) return block_tip(timeline, axis, block);
  const StageId stage = stage_at(timeline, axis, point);
  if (!stage) return "";
  for (const UpdateBlock& block : timeline.stages[stage].update) {
    if (axis.x_of(block.start) <= point.x && point.x <= axis.x_of(block.end) + 1) return update_tip(block, axis, stage);
  }
  for (const auto& [start, end] : bubbles_of(timeline.stages[stage], timeline.length)) {
    if (axis.x_of(start) <= point.x && point.x <= axis.x_of(end))
      return fmt::format("A bubble: stage {} is idle\n{} to {} ({})", stage, axis.text(start), axis.text(end),
                         axis.text(end - start));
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
