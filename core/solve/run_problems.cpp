#include "core/solve/run_problems.h"

#include <cmath>
#include <map>

#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/graph/queries.h"
#include "core/measured/summarise.h"
#include "core/plan/choice_names.h"
#include "core/solve/calibrate.h"

namespace stagecut {
namespace {

std::optional<Problem> order_difference(const MeasuredRun& run, const Setup& setup) {
  if (run.logged_chunks > 0 && run.logged_chunks != setup.chunks) {
    return Problem{Severity::Warning, Code::OrderDiffers,
                   fmt::format("The measured run had {} on each stage, and the plan has {}.",
                               counted(run.logged_chunks, "chunk"), setup.chunks)};
  }
  if (run.timeline.stages.empty() || run.stage_of_piece.size() != setup.pieces() || run.stages.size() != setup.stages ||
      run.micro_batches != setup.micro_batches || setup.schedule_kind == ScheduleKind::Auto)
    return std::nullopt;
  const Schedule ran = schedule_of(run);
  if (ran == *setup.schedule) return std::nullopt;
  const Workload workload = workload_of(run);
  const double lost_s = simulate(ran, workload).length - simulate(*setup.schedule, workload).length;
  const std::optional<NamedSchedule> named = builtin_schedule_of(run);
  return Problem{Severity::Warning, Code::OrderDiffers,
                 fmt::format("The measured run's order is {}, and not the plan's. With the measured times, the plan's "
                             "order would take {} {}.",
                             named ? name_of(named->kind) : "its own", format_seconds(std::abs(lost_s)),
                             lost_s >= 0 ? "less" : "more")};
}

Problem furthest_off(const Graph& graph, const Calibration& calibration) {
  struct Miss {
    double factor;
    std::string place;
  };
  std::vector<Miss> misses = {{calibration.transfers, "transfers"}, {calibration.update, "the update"}};
  const auto add = [&](PassScale scale, const std::string& place) {
    append(misses, std::array{Miss{scale.forward, "the forward pass of " + place},
                              Miss{scale.backward, "the backward pass of " + place}});
  };
  std::map<PassScale, std::vector<int>> alike;
  for (int layer = 0; layer < std::min(length(calibration.layers), length(graph.layers)); ++layer)
    alike[calibration.layers[layer]].push_back(layer);
  for (const auto& [scale, layers] : alike) add(scale, layers_text(graph, layers));
  add(calibration.before, "what comes before the layers");
  add(calibration.after, "what comes after the layers");
  const Miss worst = std::ranges::max(
      misses, {}, [&](const Miss& miss) { return std::abs(std::log(miss.factor * calibration.slowness)); });
  std::string text = fmt::format("Times are calibrated to {:.3g} times the estimates.", calibration.slowness);
  for (const auto& [stage, slowness] : calibration.stages)
    text += fmt::format(" Stage {}'s devices take {:.3g} times that.", stage, slowness);
  if (worst.factor != 1)
    text += fmt::format(" Furthest off was {}, at {:.3g} times.", worst.place, worst.factor * calibration.slowness);
  if (calibration.rest_s > 0)
    text += fmt::format(" {} of each step is in no pass, transfer or update.", format_seconds(calibration.rest_s));
  if (calibration.activations != 1 || calibration.extra_bytes > 0)
    text += fmt::format(" Activations take {:.3g} times the estimate, and each device {} more.",
                        calibration.activations, format_bytes(calibration.extra_bytes));
  double most_on_one = calibration.last_stage_bytes;
  for (const auto& [stage, bytes] : calibration.stage_bytes) most_on_one = std::max(most_on_one, bytes);
  if (most_on_one > 0) text += fmt::format(" Single stages take up to {} beyond that.", format_bytes(most_on_one));
  const auto is_far = [](double factor) { return factor <= kLeastCorrection || factor >= kMostCorrection; };
  const bool is_doubtful = is_far(calibration.slowness) || is_far(calibration.activations);
  if (is_doubtful)
    text += " That is very far off, so check that the run is of this model, these settings and this hardware.";
  return {is_doubtful ? Severity::Warning : Severity::Note, Code::PredictionOff, text};
}

}  // namespace

std::vector<Problem> run_problems(const MeasuredRun* run, const Graph& graph, const Request& request,
                                  const Setup& setup) {
  std::vector<Problem> problems;
  if (run != nullptr) {
    problems = run->problems;
    for (Problem& problem : problems)
      std::erase_if(problem.pieces, [&](PieceId piece) { return piece.index >= setup.pieces(); });
    if (auto difference = order_difference(*run, setup)) problems.push_back(*std::move(difference));
  }
  if (!request.calibration) return problems;
  problems.push_back(furthest_off(graph, *request.calibration));
  if (request.calibration->split_is_assumed) {
    problems.push_back({Severity::Warning, Code::RunIncomplete,
                        "No trace holds the layer split, so the run is taken to have had an even one. If it had not, "
                        "give --measured-layers."});
  }
  return problems;
}

}  // namespace stagecut
