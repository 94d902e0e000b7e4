#include "core/learn/figures.h"

#include <cmath>
#include <numeric>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/graph/queries.h"
#include "core/measured/run.h"

namespace stagecut {
namespace {

Figure plain_figure(double value) {
  return {value, [](double number) { return fmt::format("{:g}", std::round(number * 100) / 100); }};
}
Figure share_figure(double value) {
  return {value, format_percent};
}
Figure time_figure(double value) {
  return {value, format_seconds};
}
Figure size_figure(double value) {
  return {value, format_bytes};
}

/// The bubble of GPipe and 1F1B with equal stages and free transfers. Each stage works for `micro_batches` turns, and
/// waits for `stages` - 1 more while the pipeline fills and drains.
Figure formula_figure(int stages, int micro_batches) {
  return share_figure((stages - 1.0) / (micro_batches + stages - 1));
}

/// The bubble as the zero-bubble papers count it: a stage may start the next step as soon as it is done with this one,
/// so a step lasts as long as the longest span from a stage's first pass to its last.
double overlapped_bubble(const Timeline& timeline) {
  double span = 0;
  for (const StageTimeline& stage : timeline.stages) span = std::max(span, stage.end - stage.start);
  return span > 0 ? std::max(0.0, 1 - (timeline.busy() / timeline.stages.size() / span)) : 0;
}

void add_run_figures(Figures& figures, const std::string& prefix, const BoardRun& run) {
  double total = 0;
  for (const StageId stage : run.chunks.ids()) total += run.held(stage);
  figures[prefix + "step"] = plain_figure(run.timeline.length);
  figures[prefix + "bubble"] = share_figure(run.timeline.idle_over_total());
  figures[prefix + "overlapped_bubble"] = share_figure(overlapped_bubble(run.timeline));
  figures[prefix + "held"] = plain_figure(run.most_held());
  figures[prefix + "held_share"] = share_figure(run.most_held() / run.schedule.micro_batches);
  figures[prefix + "total_held"] = plain_figure(total);
}

void add_measured_figures(Figures& figures, const MeasuredRun& run) {
  figures["measured_step"] = time_figure(run.step_s);
  figures["measured_bubble"] = share_figure(run.timeline.idle_over_total());
  figures["measured_slowest"] = plain_figure(run.slowest_stage().index);
}

}  // namespace

Figures figures_of(const Board& board, const std::vector<BoardRun>& runs) {
  const double work = std::reduce(board.forward.begin(), board.forward.end()) +
                      std::reduce(board.backward.begin(), board.backward.end());
  const double serial = board.times_whole_batch ? work : work * board.micro_batches;
  const double step = runs.front().timeline.length;
  const double rival_step = runs.back().timeline.length;
  Figures figures{{"stages", plain_figure(board.stages())},
                  {"chunks", plain_figure(board.chunks)},
                  {"micro_batches", plain_figure(board.micro_batches)},
                  {"formula", formula_figure(board.stages(), board.micro_batches)},
                  {"transfer", plain_figure(board.transfer)},
                  {"work", plain_figure(work)},
                  {"serial", plain_figure(serial)},
                  {"speedup", plain_figure(step > 0 ? serial / step : 1)},
                  {"gain", share_figure(rival_step > 0 ? 1 - (step / rival_step) : 0)},
                  {"hangs", plain_figure(runs.front().hang.empty() ? 0 : 1)}};
  add_run_figures(figures, "", runs.front());
  add_run_figures(figures, "rival_", runs.back());
  return figures;
}

Figures figures_of(const Board& board) {
  return figures_of(board, run_with_rival(board));
}

Figures figures_of(const Solution& solution) {
  const Analysis& analysis = *solution.analysis;
  const Setup& setup = solution.plan.setup;
  double traffic = 0;
  double shared = 0;
  for (const Transfer& transfer : analysis.transfers) {
    if (transfer.parameter) {
      shared += transfer.bytes;
    } else {
      traffic += transfer.bytes;
    }
  }
  double collectives = 0;
  for (const PieceFigures& piece : analysis.pieces) collectives += piece.communication_s();
  const double mean = std::accumulate(analysis.stages.begin(), analysis.stages.end(), 0.0,
                                      [](double sum, const StageFigures& stage) { return sum + stage.load_s; }) /
                      setup.stages;
  const double parameters = parameter_count(*solution.graph);
  const Memory& fullest = analysis.stages[analysis.fullest_stage].memory;
  Figures figures{
      {"stages", plain_figure(setup.stages)},
      {"replicas", plain_figure(setup.replicas)},
      {"devices", plain_figure(setup.devices())},
      {"hangs", plain_figure(analysis.timeline.wait_cycle.empty() ? 0 : 1)},
      {"activations", size_figure(fullest.activations)},
      {"states", size_figure(fullest.weights + fullest.gradients + fullest.optimizer)},
      {"shards", plain_figure(setup.shards)},
      {"micro_batches", plain_figure(setup.micro_batches)},
      {"formula", formula_figure(setup.stages, setup.micro_batches)},
      {"step", time_figure(analysis.step_s)},
      {"passes", time_figure(analysis.timeline.passes_end)},
      {"bubble", share_figure(analysis.bubble_fraction)},
      {"bottleneck", time_figure(analysis.bottleneck_s)},
      {"slowest", plain_figure(analysis.slowest_stage.index)},
      {"imbalance", share_figure(mean > 0 ? (analysis.stages[analysis.slowest_stage].load_s / mean) - 1 : 0)},
      {"peak", size_figure(analysis.peak_bytes)},
      {"limit", size_figure(analysis.usable_bytes)},
      {"fullness", share_figure(analysis.peak_bytes / analysis.usable_bytes)},
      {"traffic", size_figure(traffic)},
      {"shared", size_figure(shared)},
      {"transfers", plain_figure(length(analysis.transfers))},
      {"collectives", time_figure(collectives)},
      {"parameters", {parameters, format_count}},
      {"errors",
       plain_figure(static_cast<double>(std::ranges::count(analysis.problems, Severity::Error, &Problem::severity)))}};
  if (solution.run() != nullptr) add_measured_figures(figures, *solution.run());
  return figures;
}

const Figure& figure_named(const Figures& figures, const std::string& name) {
  const auto found = figures.find(name);
  if (found == figures.end())
    fail("there is no figure '{}'{}", name,
         did_you_mean(name, mapped(figures, [](const auto& entry) { return entry.first; })));
  return found->second;
}

std::string with_figures(std::string_view text, const Figures& figures) {
  std::string result;
  for (size_t open = text.find('{'); open != std::string_view::npos; open = text.find('{')) {
    const size_t close = text.find('}', open);
    if (close == std::string_view::npos) break;
    result += text.substr(0, open);
    result += figure_named(figures, std::string(text.substr(open + 1, close - open - 1))).text();
    text.remove_prefix(close + 1);
  }
  return result += text;
}

Figures with_start(Figures figures, const Figures& start) {
  for (const auto& [name, figure] : start) figures[name + ".before"] = figure;
  return figures;
}

double parse_value(const Figure& figure, std::string_view text) {
  text = trim(text);
  if (figure.format == format_bytes) return parse_bytes(text);
  using Unit = std::pair<std::string_view, double>;
  std::vector<Unit> units{{"", 1}};
  if (figure.format == format_percent) units.emplace_back("%", 0.01);
  if (figure.format == format_seconds) units = {{"", 1}, {"s", 1}, {"ms", 1e-3}, {"µs", 1e-6}, {"us", 1e-6}};
  for (const auto& [suffix, factor] : units) {
    const auto number = text.ends_with(suffix) ? parse_real(text.substr(0, text.size() - suffix.size())) : std::nullopt;
    if (!number) continue;
    if (figure.format == format_percent && suffix.empty() && *number > 1) fail("write {0} as {0}%", text);
    return *number * factor;
  }
  fail("'{}' is not a value such as {}", text, figure.text());
}

}  // namespace stagecut
