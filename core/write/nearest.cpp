#include "core/write/nearest.h"

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/trainers/rules.h"
#include "core/trainers/settings_review.h"

namespace stagecut {
namespace {

/// How far the cut is changed. These are tried in order, from the least change to the most.
enum class Recut : uint8_t { Keep, ToLayerEdges, Automatic };

std::string counts_text(const Solution& solution) {
  return join(
      mapped(solution.analysis->pieces, [](const PieceFigures& piece) { return std::to_string(piece.layers.size()); }),
      ",");
}

Request with_recut(Request request, const TrainerDef& trainer, const Solution& solution, Recut recut) {
  if (recut == Recut::Keep) return request;
  request.stages = solution.plan.setup.stages;
  if (!request.chunks) request.chunks = solution.plan.setup.chunks;
  request.cut = {.together = request.cut.together};
  if (recut == Recut::Automatic) {
    request.cut.kind = CutKind::Best;
    request.trainer = trainer.name;
    if (request.recompute_layers.size() > 1) request.recompute_layers = {std::ranges::max(request.recompute_layers)};
  } else {
    request.cut.layers = layout_string(layer_form(*solution.graph, solution.plan, trainer.layer_freedom).split);
  }
  return request;
}

/// Changes the settings that the trainer objects to, and the cut as `recut` says. A new cut can raise new objections,
/// such as unequal recomputation, so the settings are reviewed a second time. Nothing if obstacles remain.
std::optional<Solution> attempt(const TrainerDef& trainer, const Solution& solution, Recut recut, Strings& changes,
                                const Progress& progress) {
  Solution next = solution;
  for (const Recut step : {recut, Recut::Keep}) {
    SettingsReview review = review_settings(trainer, *next.graph, next.plan);
    for (const Objection& objection : review.objections) intern(changes, objection.change);
    if (review.nearest.trainer != kNoTrainer) review.nearest.trainer = trainer.name;
    next = revise(next, with_recut(std::move(review.nearest), trainer, next, step), {}, progress);
    if (obstacles_for(trainer, view_of(next)).empty()) return next;
  }
  return std::nullopt;
}

std::string difference_text(const Solution& before, const Solution& after, const Strings& changes) {
  const Analysis& now = *after.analysis;
  const double usable = now.usable_bytes;
  const std::string memory =
      now.fits ? fmt::format("It fits in memory{}, with a peak of {} of {}", now.tight ? " tightly" : "",
                             format_bytes(now.peak_bytes), format_bytes(usable))
               : fmt::format("It does not fit in memory: stage {} needs {} of {}", now.fullest_stage,
                             format_bytes(now.peak_bytes), format_bytes(usable));
  const auto fault = std::ranges::find_if(now.problems, [](const Problem& problem) {
    return problem.severity == Severity::Error && problem.code != Code::OutOfMemory;
  });
  return fmt::format("The nearest plan has {}. Its step takes {} ({}). {}.{}", listed(changes, 8),
                     format_seconds(now.step_s), format_seconds_change(now.step_s - before.analysis->step_s), memory,
                     fault == now.problems.end() ? "" : " It cannot run as it is: " + fault->message);
}

}  // namespace

std::optional<NearestPlan> nearest_plan(const TrainerDef& trainer, const Solution& solution, const Progress& progress) {
  for (const Recut recut : {Recut::Keep, Recut::ToLayerEdges, Recut::Automatic}) {
    if (recut == Recut::Keep && !cut_objections(trainer, view_of(solution)).empty()) continue;
    if (recut == Recut::ToLayerEdges && solution.graph->layers.empty()) continue;
    Strings changes;
    std::optional<Solution> next;
    try {
      next = attempt(trainer, solution, recut, changes, progress);
    } catch (const Error&) {
      continue;  // these settings do not go with this cut, but may with the next
    }
    if (!next) continue;
    if (changes.empty() || next->plan.cut.pieces != solution.plan.cut.pieces) {
      const auto is_layer_cut = layer_form(*next->graph, next->plan, trainer.layer_freedom).misfits.empty();
      changes.push_back(!is_layer_cut ? "its cuts at the edges of modules"
                                      : fmt::format("whole layers, split {}", counts_text(*next)));
    }
    return NearestPlan{*next, difference_text(solution, *next, changes)};
  }
  return std::nullopt;
}

}  // namespace stagecut
