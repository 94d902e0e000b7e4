#include "core/picture/draw_stages.h"

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/measured/run.h"
#include "core/picture/draw_memory.h"

namespace stagecut {
namespace {

constexpr double kBarRow = 20;
constexpr double kMeasuredRow = 13;
constexpr double kBarFigure = 56;
constexpr double kBarLabel = 28;

struct Share {
  std::string name;
  double value = 0;
  Color color;
};

std::vector<Share> time_shares(const Analysis& analysis, StageId stage, const Palette& palette) {
  const Color color = palette.stage(stage);
  std::vector<Share> shares{
      {"forward", 0, palette.tint(color, 0.45)}, {"backward", 0, color}, {"transfers", 0, palette.ink}};
  for (const PieceId piece : analysis.stages[stage].pieces) {
    shares[0].value += analysis.pieces[piece].forward_s;
    shares[1].value += analysis.pieces[piece].backward_s;
    shares[2].value += analysis.pieces[piece].transfer_s;
  }
  return shares;
}

std::vector<Share> memory_shares(const Memory& memory, const Palette& palette) {
  return {{"weights", memory.weights, palette.tint(palette.muted, 0.9)},
          {"gradients", memory.gradients, palette.tint(palette.muted, 0.6)},
          {"optimizer", memory.optimizer, palette.tint(palette.muted, 0.3)},
          {"activations", memory.activations, mix(palette.accent, palette.ink, 0.25)},
          {"buffers", memory.buffers + memory.temporary, palette.tint(palette.accent, 0.45)}};
}

Memory memory_shown(const Analysis& analysis, StageId stage, std::optional<double> moment_s) {
  Memory memory = analysis.stages[stage].memory;
  if (!moment_s) return memory;
  memory.temporary = 0;
  memory.activations = std::max(0.0, memory_at(memory_curve(analysis, stage), *moment_s) - memory.fixed());
  return memory;
}

void draw_shares(Drawing& drawing, const Rect& track, const std::vector<Share>& shares, double full) {
  double x = track.x;
  for (const Share& share : shares) {
    const double width = full > 0 ? share.value / full * track.width : 0;
    if (width > 0.05) drawing.box({x, track.y, width, track.height}, share.color);
    x += std::max(width, 0.0);
  }
}

/// Returns the y below it.
double draw_share_legend(Drawing& drawing, const Rect& area, const std::vector<Share>& shares, const Palette& palette) {
  Point at{area.x, area.y + 8};
  for (const Share& share : shares) {
    if (at.x > area.x && at.x + 13 + text_width(share.name, {11}) > area.right()) at = {area.x, at.y + 16};
    at.x = drawing.legend(at, share.color, share.name, palette.muted);
  }
  return at.y + 10;
}

std::string limit_legend(const Cluster& cluster) {
  return cluster.is_uniform() ? "; the dashed line is the limit, " + format_bytes(cluster.most_usable_bytes())
                              : "; the dashed line is each stage's limit";
}

std::string shares_tip(std::string tip, const std::vector<Share>& shares, std::string (*format)(double)) {
  for (const Share& share : shares) tip += fmt::format("\n{}: {}", share.name, format(share.value));
  return tip;
}

/// What a run says of one stage. Each is 0 if it is not known.
struct MeasuredBars {
  double load_s = 0;
  double peak_bytes = 0;
  bool ran_out = false;
};

/// Empty unless the plan has a measured run with as many stages.
Table<StageId, MeasuredBars> measured_bars(const Solution& solution) {
  const MeasuredRun* run = solution.run();
  const Setup& setup = solution.plan.setup;
  Table<StageId, MeasuredBars> bars;
  if (run == nullptr || run->stages.size() != setup.stages) return bars;
  // A run that does not tell micro-batches apart gives its load for a whole step.
  const int summed_passes = run->micro_batches > 0 ? 1 : setup.micro_batches;
  for (const StageId stage : setup.stage_ids())
    bars.add({run->load_s(stage) / summed_passes, run->stages[stage].peak_bytes, run->stages[stage].ran_out});
  return bars;
}

/// A thin bar that fills `share` of the track, and its figure, which ends at `figure_x`.
void draw_measured_bar(Drawing& drawing, const Rect& track, double share, double figure_x, const std::string& figure,
                       Color color) {
  if (share <= 0) return;
  drawing.box({track.x, track.y, track.width * share, track.height}, color);
  drawing.text({figure_x, track.centre().y + 2}, figure, {color, {10}, Align::Right});
}

/// Below the legends, for the marks that are not always there.
void add_mark_legend(Drawing& drawing, Size sample, const std::string& meaning, const Palette& palette) {
  const double middle = drawing.size.height + 6;
  drawing.box({kBarLabel + ((9 - sample.width) / 2), middle - (sample.height / 2), sample.width, sample.height},
              palette.ink);
  drawing.text({kBarLabel + 13, middle}, meaning, {palette.muted, {11}});
  drawing.size.height += 16;
}

}  // namespace

Drawing draw_stage_bars(const Solution& solution, double width, const Palette& palette, const BarMarks& marks) {
  const Solution* before = marks.before;
  const Analysis& analysis = *solution.analysis;
  const Setup& setup = solution.plan.setup;
  const double most_usable = setup.cluster.most_usable_bytes();
  const Analysis& earlier =
      before != nullptr && before->analysis->stages.size() == analysis.stages.size() ? *before->analysis : analysis;
  double longest =
      std::max({analysis.stages[analysis.slowest_stage].load_s, earlier.stages[earlier.slowest_stage].load_s, 1e-300});
  // The memory axis reaches to the limit, unless that is so far off that the bars would be slivers.
  double fullest = std::max({analysis.highest_peak_bytes(), earlier.highest_peak_bytes(),
                             most_usable < 20 * analysis.peak_bytes ? most_usable : 0, 1.0});
  const Table<StageId, MeasuredBars> measured = measured_bars(solution);
  for (const MeasuredBars& ran : measured) {
    longest = std::max(longest, ran.load_s);
    fullest = std::max(fullest, ran.peak_bytes);
  }
  const double row = measured.empty() ? kBarRow : kBarRow + kMeasuredRow;
  const double column = (width - kBarLabel - 6) / 2;
  const double bar = std::max(column - kBarFigure - 8, 10.0);
  const double right = kBarLabel + column + 4;

  Drawing drawing;
  drawing.text({kBarLabel, 10}, elided("Time per micro-batch", {11}, column), {palette.muted, {11}});
  drawing.text({right, 10},
               elided(std::string(marks.moment_s ? "Memory now" : "Peak memory") +
                          (column > 300 && most_usable <= fullest ? limit_legend(setup.cluster) : ""),
                      {11}, column),
               {palette.muted, {11}});
  double y = 22;
  for (StageId stage{0}; stage.index < analysis.stages.size(); stage = stage.next(), y += row) {
    const StageFigures& figures = analysis.stages[stage];
    const double limit = setup.usable_bytes(stage);
    const double middle = y + (kBarRow / 2);
    const auto times = time_shares(analysis, stage, palette);
    const Memory memory = memory_shown(analysis, stage, marks.moment_s);
    const auto sizes = memory_shares(memory, palette);
    const Color back = stage == marks.selected ? palette.tint(palette.accent, 0.14) : Color{};
    drawing.box({0, y, right, row}, back).text =
        shares_tip(fmt::format("Stage {}: {}", stage, format_seconds(figures.load_s)), times, format_seconds);
    drawing.marks.back().tag = stage.index;
    drawing.box({right, y, width - right, row}, back).text =
        shares_tip(fmt::format("Stage {}: {}", stage, format_bytes(memory.peak()) + " of " + format_bytes(limit)),
                   sizes, format_bytes);
    drawing.marks.back().tag = stage.index;
    drawing.text({kBarLabel - 7, middle}, std::to_string(stage.index), {palette.ink, {11, true}, Align::Right});

    draw_shares(drawing, {kBarLabel, y + 4, bar, 12}, times, longest);
    drawing.text({kBarLabel + column - 6, middle}, format_seconds(figures.load_s),
                 {palette.ink, {11, stage == analysis.slowest_stage}, Align::Right});
    const bool over = memory.peak() > limit;
    if (limit <= fullest) drawing.box({right, y + 4, bar * limit / fullest, 12}, palette.tint(palette.rule, 0.45));
    draw_shares(drawing, {right, y + 4, bar, 12}, sizes, fullest);
    drawing.text({right + column - 6, middle}, format_bytes(memory.peak()),
                 {over ? palette.danger : palette.ink, {11, over}, Align::Right});
    if (const double x = right + (bar * limit / fullest); limit <= fullest)
      drawing.line({{x, y}, {x, y + row}}, {palette.danger, 1, true});
    if (!measured.empty()) {
      const auto [load_s, peak_bytes, ran_out] = measured[stage];
      draw_measured_bar(drawing, {kBarLabel, y + kBarRow - 1, bar, 4}, load_s / longest, kBarLabel + column - 6,
                        format_seconds(load_s), palette.ink);
      draw_measured_bar(drawing, {right, y + kBarRow - 1, bar, 4}, peak_bytes / fullest, right + column - 6,
                        ran_out ? "ran out" : format_bytes(peak_bytes), ran_out ? palette.danger : palette.ink);
    }
    if (&earlier == &analysis) continue;
    for (const double x : {kBarLabel + (bar * earlier.stages[stage].load_s / longest),
                           right + (bar * earlier.stages[stage].memory.peak() / fullest)}) {
      drawing.box({x - 0.5, y + 2, 1, 16}, palette.ink);
    }
  }
  const double bottom = std::max(
      draw_share_legend(drawing, {kBarLabel, y + 4, column - 14}, time_shares(analysis, StageId{0}, palette), palette),
      draw_share_legend(drawing, {right, y + 4, column - 6}, memory_shares({}, palette), palette));
  drawing.size = {width, bottom};
  if (&earlier != &analysis && column > 200) add_mark_legend(drawing, {1, 12}, "baseline", palette);
  if (!measured.empty()) add_mark_legend(drawing, {9, 4}, "measured", palette);
  return drawing;
}

Drawing draw_step_parts(const Analysis& analysis, const StepShares& parts, double width, const Palette& palette) {
  if (!analysis.timeline.wait_cycle.empty() || analysis.step_s <= 0) return {};
  std::vector<Share> shares{{"computation", parts.computation_s, palette.tint(palette.good, 0.9)},
                            {"recomputation", parts.recomputation_s, palette.tint(palette.good, 0.45)}};
  for (const Parallelism kind : kParallelisms)
    shares.push_back({std::string(traffic_label(kind)), parts.exposure.waited[kind], palette.traffic(kind)});
  append(shares, std::vector<Share>{{"schedule's bubble", parts.schedule_s, palette.tint(palette.muted, 0.25)},
                                    {"imbalance", parts.imbalance_s, palette.tint(palette.warning, 0.45)},
                                    {"optimizer", parts.optimizer_s, palette.tint(palette.muted, 0.7)},
                                    {"in no pass", parts.rest_s, palette.tint(palette.muted, 0.45)}});
  constexpr double kLeastShareShown = 5e-4;  // of the step
  std::erase_if(shares, [&](const Share& share) { return share.value < analysis.step_s * kLeastShareShown; });
  double total = 0;
  for (Share& share : shares) {
    share.name += " " + format_seconds(share.value);
    total += share.value;
  }
  Drawing drawing;
  draw_shares(drawing, {0, 0, width, 12}, shares, total);
  drawing.size = {width, draw_share_legend(drawing, {0, 17, width}, shares, palette)};
  return drawing;
}

}  // namespace stagecut
