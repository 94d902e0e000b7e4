#include <cmath>
#include <numeric>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/graph/queries.h"
#include "core/learn/lesson.h"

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

const Figure& figure_named(const Figures& figures, const std::string& name) {
  const auto found = figures.find(name);
  if (found == figures.end())
    fail("there is no figure '{}'{}", name,
         did_you_mean(name, mapped(figures, [](const auto& entry) { return entry.first; })));
  return found->second;
}

/// The bubble of GPipe and 1F1B with equal stages and free transfers.
Figure formula_figure(int stages, int micro_batches) {
  return share_figure((stages - 1.0) / (micro_batches + stages - 1));
}

}  // namespace

Figures figures_of(const Board& board) {
  Figures figures{{"stages", plain_figure(board.stages())},
                  {"micro_batches", plain_figure(board.micro_batches)},
                  {"formula", formula_figure(board.stages(), board.micro_batches)},
                  {"transfer", plain_figure(board.transfer)},
                  {"work", plain_figure(std::reduce(board.forward.begin(), board.forward.end()) +
                                        std::reduce(board.backward.begin(), board.backward.end()))}};
  for (const auto& [prefix, kind] :
       {std::pair<std::string, ScheduleKind>{"", board.schedule}, {"rival_", board.rival.value_or(board.schedule)}}) {
    const Timeline timeline = run_board(board, kind);
    const double held = std::ranges::max(timeline.stages, {}, &StageTimeline::peak_in_flight).peak_in_flight;
    figures[prefix + "step"] = plain_figure(timeline.length);
    figures[prefix + "bubble"] = share_figure(timeline.idle_over_total());
    figures[prefix + "held"] = plain_figure(held / default_chunks(kind));
  }
  const double step = figures["step"].value;
  const double rival_step = figures["rival_step"].value;
  figures["serial"] = plain_figure(figures["work"].value * board.micro_batches);
  figures["speedup"] = plain_figure(step > 0 ? figures["serial"].value / step : 1);
  figures["gain"] = share_figure(rival_step > 0 ? 1 - (step / rival_step) : 0);
  return figures;
}

Figures figures_of(const Solution& solution) {
  const Analysis& analysis = *solution.analysis;
  const Setup& setup = solution.plan.setup;
  double traffic = 0;
  double shared = 0;
  for (const Transfer& transfer : analysis.transfers) (transfer.parameter ? shared : traffic) += transfer.bytes;
  double collectives = 0;
  for (const PieceFigures& piece : analysis.pieces) collectives += piece.communication_s();
  const double mean = std::accumulate(analysis.stages.begin(), analysis.stages.end(), 0.0,
                                      [](double sum, const StageFigures& stage) { return sum + stage.load_s; }) /
                      setup.stages;
  const double parameters = parameter_count(*solution.graph);
  return {
      {"stages", plain_figure(setup.stages)},
      {"shards", plain_figure(setup.shards)},
      {"micro_batches", plain_figure(setup.micro_batches)},
      {"formula", formula_figure(setup.stages, setup.micro_batches)},
      {"step", time_figure(analysis.step_s)},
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
}

std::string with_figures(std::string_view text, const Figures& figures) {
  std::string result;
  for (size_t open = text.find('{'); open != std::string_view::npos; open = text.find('{')) {
    const size_t close = text.find('}', open);
    if (close == std::string_view::npos) break;
    result += text.substr(0, open);
    const Figure& figure = figure_named(figures, std::string(text.substr(open + 1, close - open - 1)));
    result += figure.format(figure.value);
    text.remove_prefix(close + 1);
  }
  return result += text;
}

Figures with_goals(Figures figures, const Task& task) {
  for (const Task::Goal& goal : task.goals) {
    const auto format = figure_named(figures, goal.figure).format;
    figures[goal.figure + ".least"] = {goal.least, format};
    figures[goal.figure + ".most"] = {goal.most, format};
  }
  return figures;
}

bool is_done(const Task& task, const Figures& figures) {
  return std::ranges::all_of(task.goals, [&](const Task::Goal& goal) {
    const double value = figure_named(figures, goal.figure).value;
    return value >= goal.least && value <= goal.most;
  });
}

}  // namespace stagecut
