#include "core/trainers/rules.h"

#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/trainers/settings_review.h"
#include "core/trainers/table.h"

namespace stagecut {
namespace {

void add_misfits(const std::vector<Misfit>& misfits, std::string_view rule, const Graph& graph,
                 std::vector<Problem>& problems) {
  constexpr int kMostShown = 8;
  for (const Misfit& misfit : std::span(misfits).first(std::min(length(misfits), kMostShown))) {
    problems.push_back({Severity::Error, Code::TrainerCut, fmt::format("{}, but {}.", rule, misfit.reason),
                        mapped(misfit.nodes, [&](NodeId node) { return graph[node].name; }), misfit.pieces});
  }
}

bool recomputes_a_tower(const PlanView& view) {
  for (const PieceFigures& piece : view.analysis.pieces) {
    for (const Portion& portion : piece.portions) {
      if (view.costs.flow.segments[portion.segment].is_tower_layer &&
          portion.cost->passes[Pass::Backward].time.recompute_s > 0)
        return true;
    }
  }
  return false;
}

}  // namespace

std::vector<Problem> cut_objections(const TrainerDef& trainer, const PlanView& view) {
  const Graph& graph = view.graph;
  const Plan& plan = view.plan;
  const Analysis& analysis = view.analysis;
  std::vector<PieceId> empty;
  for (const PieceId piece : analysis.pieces.ids()) {
    if (analysis.pieces[piece].nodes == 0) empty.push_back(piece);
  }
  if (!empty.empty() && !trainer.allows_empty_stage) {
    const Strings names = mapped(empty, [&](PieceId piece) { return piece_name(plan.setup, piece); });
    return {{Severity::Error,
             Code::TrainerEmptyStage,
             fmt::format("{} needs every stage to be used, but nothing runs on {}.", trainer.title, listed(names)),
             {},
             empty}};
  }
  if (const auto back = std::ranges::find_if(analysis.transfers, &Transfer::goes_back);
      back != analysis.transfers.end()) {
    return {{Severity::Error,
             Code::TrainerCut,
             fmt::format("{} only sends results forward, but {} goes from {} back to {}.", trainer.title,
                         graph[back->tensor].name, piece_name(plan.setup, back->from_piece),
                         piece_name(plan.setup, back->to_piece)),
             {graph[back->reader].name},
             {back->to_piece, back->from_piece}}};
  }
  std::vector<Problem> problems;
  if (const auto& modules = trainer.module_cuts) {
    add_misfits(modules->misfits(graph, plan), modules->rule, graph, problems);
  } else {
    add_misfits(layer_form(graph, plan, trainer.layer_freedom).misfits,
                fmt::format("{} places only whole layers, in order", trainer.title), graph, problems);
  }
  if (trainer.cut_errors != nullptr) append(problems, trainer.cut_errors(trainer, view));
  return problems;
}

std::vector<Problem> obstacles_for(const TrainerDef& trainer, const PlanView& view) {
  std::vector<Problem> obstacles = mapped(review_settings(trainer, view.graph, view.plan).objections,
                                          [](const Objection& objection) { return objection.problem; });
  append(obstacles, cut_objections(trainer, view));
  return obstacles;
}

std::vector<Problem> known_breakage(const TrainerDef& trainer, const PlanView& view) {
  std::vector<Problem> problems;
  if (trainer.breakage != nullptr) problems = trainer.breakage(trainer, view);
  if (view.plan.setup.shards > 1 && !view.graph.transformer && trainer.searches == std::vector{SearchKind::Megatron}) {
    problems.push_back(
        {Severity::Warning, Code::TrainerOwnSplit,
         fmt::format(
             "{} splits operators over the {} shards in its own way, and these figures are for searched strategies. "
             "Open the model's config.json to plan its split exactly.",
             trainer.title, view.plan.setup.shards)});
  }
  return problems;
}

std::vector<Problem> left_to_the_script(const TrainerDef& trainer, const PlanView& view) {
  std::vector<Problem> problems;
  const auto add = [&](Code code, const std::string& what) {
    problems.push_back({Severity::Warning, code,
                        fmt::format("{}'s settings cannot {}. Do that in the training script, or the run needs more "
                                    "memory than the plan.",
                                    trainer.title, what)});
  };
  const GraphOptions& options = view.plan.request.graph;
  if (options.lora_rank > 0) {
    add(Code::TrainerFrozen, "add LoRA's adapters");
  } else if (!options.frozen.empty()) {
    add(Code::TrainerFrozen, "freeze " + listed(options.frozen));
  }
  if (recomputes_a_tower(view)) add(Code::TrainerModel, "recompute the vision tower's layers");
  return problems;
}

std::vector<Problem> trainer_problems(const PlanView& view) {
  if (view.plan.request.trainer == kNoTrainer) return {};
  const TrainerDef& trainer = trainer_of(view.plan.request);
  std::vector<Problem> problems = obstacles_for(trainer, view);
  if (trainer.label_errors != nullptr && view.plan.cut.origin == CutOrigin::Labels)
    append(problems, trainer.label_errors(trainer, view));
  append(problems, known_breakage(trainer, view));
  return problems;
}

}  // namespace stagecut
