#include "core/analysis/trainers/trainer_rules.h"

#include <fmt/core.h>

#include <set>

#include "core/analysis/trainers/backbone.h"
#include "core/base/lists.h"
#include "core/graph/queries.h"

namespace stagecut {
namespace {

void add_misfits(const std::vector<Misfit>& misfits, const std::string& rule, const Graph& graph,
                 std::vector<Problem>& problems) {
  constexpr int kMostShown = 8;
  for (const Misfit& misfit : std::span(misfits).first(std::min(length(misfits), kMostShown))) {
    problems.push_back({Severity::Error, Code::TrainerCut, fmt::format("{}, but {}.", rule, misfit.reason),
                        mapped(misfit.nodes, [&](NodeId node) { return graph[node].name; }), misfit.pieces});
  }
}

void check_mindspore_borders(const TrainerTraits& traits, const Graph& graph, const Analysis& analysis,
                             std::vector<Problem>& problems) {
  if (analysis.stages.size() > 1 &&
      std::ranges::none_of(analysis.stages.front().parameters, [&](TensorId id) { return graph[id].needs_gradient; })) {
    problems.push_back({Severity::Error,
                        Code::TrainerFirstStage,
                        fmt::format("{} needs a trainable parameter on stage 0, which has none.", traits.title),
                        {},
                        {PieceId{0}}});
  }
  Problem reshapes{Severity::Error, Code::TrainerBorderReshape};
  for (const Transfer& transfer : analysis.transfers) {
    const NodeId producer = graph[transfer.tensor].producer;
    if (!producer || graph[producer].op != "Reshape") continue;
    intern(reshapes.nodes, graph[producer].name);
    intern(reshapes.pieces, transfer.from_piece);
  }
  if (reshapes.nodes.empty()) return;
  reshapes.message = fmt::format("{} cannot send the result of a Reshape to another stage, as the plan does with {}.",
                                 traits.title, listed(reshapes.nodes));
  problems.push_back(std::move(reshapes));
}

/// MindSpore's rules for labels that the user wrote. Those of an export keep them by construction.
void check_mindspore_labels(const Graph& graph, const Plan& plan, std::vector<Problem>& problems) {
  Problem bare{Severity::Error, Code::TrainerUnlabelled};
  Strings cells;
  for (const NodeId node : graph.nodes.ids()) {
    if (plan.cut.reasons[node] == Reason::Labelled || !owns_a_weight(graph, node)) continue;
    bare.nodes.push_back(graph[node].name);
    cells.push_back(display_name(graph, node));
  }
  if (!cells.empty()) {
    bare.message = fmt::format(
        "MindSpore needs a stage on every cell with trainable parameters, but there is none on {}.", listed(cells));
    problems.push_back(std::move(bare));
  }

  const CutOptions& options = plan.request.cut;
  std::vector<Label> labels = options.labels;
  if (options.label_file)
    append(labels, parse_stated_split(options.label_file.text, graph, plan.request.stages).labels);
  std::set<ScopeId> labelled;
  for (const Label& label : labels) {
    if (const ScopeId scope = graph.find_scope(label.target)) labelled.insert(scope);
  }
  Strings nested;
  for (const ScopeId inner : labelled) {
    ScopeId outer = graph[inner].parent;
    while (outer && !labelled.contains(outer)) outer = graph[outer].parent;
    if (outer) nested.push_back(fmt::format("{} is inside {}", graph[inner].path, graph[outer].path));
  }
  if (!nested.empty()) {
    problems.push_back(
        {Severity::Error, Code::TrainerNestedLabels,
         fmt::format("MindSpore does not let a cell with a stage hold another, but {}.", listed(nested))});
  }
}

}  // namespace

LayerFreedom layer_freedom(Trainer trainer) {
  return {.mtp = trainer == Trainer::Megatron, .norm = trainer == Trainer::TorchTitan || trainer == Trainer::DeepSpeed};
}

std::vector<Problem> cut_objections(const TrainerTraits& traits, const Graph& graph, const Plan& plan,
                                    const Analysis& analysis) {
  std::vector<Problem> problems;
  std::vector<PieceId> empty;
  for (const PieceId piece : analysis.pieces.ids()) {
    if (analysis.pieces[piece].nodes == 0) empty.push_back(piece);
  }
  if (!empty.empty() && traits.trainer != Trainer::Megatron) {
    const Strings names = mapped(empty, [&](PieceId piece) { return piece_name(plan.setup, piece); });
    return {{Severity::Error,
             Code::TrainerEmptyStage,
             fmt::format("{} needs every stage to be used, but nothing runs on {}.", traits.title, listed(names)),
             {},
             empty}};
  }
  if (const auto back = std::ranges::find_if(analysis.transfers, &Transfer::goes_back);
      back != analysis.transfers.end()) {
    return {{Severity::Error,
             Code::TrainerCut,
             fmt::format("{} only sends results forward, but {} goes from {} back to {}.", traits.title,
                         graph[back->tensor].name, piece_name(plan.setup, back->from_piece),
                         piece_name(plan.setup, back->to_piece)),
             {graph[back->reader].name},
             {back->to_piece, back->from_piece}}};
  }
  if (!traits.cuts_inside_layers) {
    add_misfits(layer_form(graph, plan, layer_freedom(traits.trainer)).misfits,
                fmt::format("{} places only whole layers, in order", traits.title), graph, problems);
  } else if (traits.trainer == Trainer::PyTorch) {
    add_misfits(point_form(graph, plan).misfits, "PyTorch cuts only between modules, in the order in which they run",
                graph, problems);
  } else if (traits.trainer == Trainer::MindSpore) {
    add_misfits(cell_form(graph, plan).misfits, "MindSpore places only whole cells", graph, problems);
  }
  if (traits.trainer == Trainer::MindSpore) check_mindspore_borders(traits, graph, analysis, problems);
  return problems;
}

TrainerTraits traits_on(const Graph& graph, TrainerTraits traits) {
  if (!graph.transformer) std::ranges::replace(traits.searches, SearchKind::Megatron, SearchKind::Dp);
  return traits;
}

std::vector<Problem> trainer_problems(const Graph& graph, const Plan& plan, const Analysis& analysis) {
  if (plan.request.trainer == Trainer::None) return {};
  const TrainerTraits& traits = traits_of(plan.request.trainer);
  std::vector<Problem> problems = mapped(review_settings(traits_on(graph, traits), plan).objections,
                                         [](const Objection& objection) { return objection.problem; });
  append(problems, cut_objections(traits, graph, plan, analysis));
  if (traits.trainer == Trainer::MindSpore && plan.cut.origin == CutOrigin::Labels)
    check_mindspore_labels(graph, plan, problems);
  append(problems, known_breakage(traits, graph, plan, analysis));
  return problems;
}

}  // namespace stagecut
