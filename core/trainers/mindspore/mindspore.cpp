#include "core/trainers/mindspore/mindspore.h"

#include <fmt/core.h>

#include <numeric>
#include <set>
#include <utility>

#include "core/base/lists.h"
#include "core/graph/queries.h"

namespace stagecut {
namespace {

std::optional<std::string> unmet_mindspore_batch_rule(ScheduleKind /*kind*/, int stages, int count) {
  return unmet_batch_for_each_stage(stages, count);
}

/// For each node, whether MindSpore forbids a cut just before it: inside a cell with trainable weights, before the
/// first of them, or where the result of a Reshape would cross.
std::vector<bool> closed_to_mindspore(const Graph& graph, const Backbone& backbone) {
  // Each closed range adds 1 where it starts and takes it away after its end. The running sum then counts the ranges
  // that cover a node.
  std::vector<int> changes(graph.nodes.size() + 1);
  const auto close_between = [&](NodeId first, NodeId last) {
    ++changes[first.index + 1];
    --changes[last.index + 1];
  };
  bool before_weights = true;
  for (const NodeId node : backbone.nodes()) {
    if (owns_a_trainable_weight(graph, node)) {
      const Backbone::Extent& cell = backbone[graph[node].scope];
      close_between(backbone.nodes()[cell.first], backbone.nodes()[cell.last]);
      if (before_weights) close_between(NodeId{0}, node);
      before_weights = false;
    }
    if (graph[node].op == "Reshape") graph.for_consumers(node, [&](NodeId consumer) { close_between(node, consumer); });
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return mapped(changes, [](int count) { return count > 0; });
}

std::vector<NodeId> starts_of_cells(const Graph& graph, const Backbone& backbone) {
  const std::vector<bool> closed = closed_to_mindspore(graph, backbone);
  std::vector<NodeId> starts;
  for (int i = 1; i < length(backbone.nodes()); ++i) {
    const NodeId node = backbone.nodes()[i];
    if (backbone.module_starting_at(i) && !closed[node.index]) starts.push_back(node);
  }
  return starts;
}

std::vector<Misfit> cell_misfits(const Graph& graph, const Plan& plan) {
  return cell_form(graph, plan).misfits;
}

std::vector<Problem> border_errors(const TrainerDef& trainer, const PlanView& view) {
  const Graph& graph = view.graph;
  const Analysis& analysis = view.analysis;
  std::vector<Problem> problems;
  if (analysis.stages.size() > 1 &&
      std::ranges::none_of(analysis.stages.front().parameters, [&](TensorId id) { return graph[id].is_trainable(); })) {
    problems.push_back({Severity::Error,
                        Code::TrainerFirstStage,
                        fmt::format("{} needs a trainable parameter on stage 0, which has none.", trainer.title),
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
  if (reshapes.nodes.empty()) return problems;
  reshapes.message = fmt::format("{} cannot send the result of a Reshape to another stage, as the plan does with {}.",
                                 trainer.title, listed(reshapes.nodes));
  problems.push_back(std::move(reshapes));
  return problems;
}

/// Every cell with trainable parameters needs a label, and no labelled cell may hold another.
std::vector<Problem> label_errors(const TrainerDef& /*trainer*/, const PlanView& view) {
  const Graph& graph = view.graph;
  const Plan& plan = view.plan;
  std::vector<Problem> problems;
  Problem bare{Severity::Error, Code::TrainerUnlabelled};
  Strings cells;
  for (const NodeId node : graph.nodes.ids()) {
    if (plan.cut.reasons[node] == Reason::Labelled || !owns_a_trainable_weight(graph, node)) continue;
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
  return problems;
}

std::vector<Problem> mindformers_refusals(const TrainerDef& trainer, const PlanView& view) {
  std::vector<Problem> problems = border_errors(trainer, view);
  const Setup& setup = view.plan.setup;
  const LayerSplit split = layer_form(view.graph, view.plan, trainer.layer_freedom).split;
  const auto object = [&](int piece, std::string_view rule) {
    problems.push_back({Severity::Error,
                        Code::TrainerCut,
                        fmt::format("MindFormers {}, which {} breaks.", rule, piece_name(setup, PieceId{piece})),
                        {},
                        {PieceId{piece}}});
  };
  for (int piece = 1; piece + 1 < length(split.counts); ++piece) {
    if (split.counts[piece] > 0) continue;
    object(piece, "needs a layer on every piece but the first and the last");
    break;
  }
  if (split.mtp_piece && split.counts[*split.mtp_piece] == 0)
    object(*split.mtp_piece, "puts multi-token prediction with the last layer");
  return problems;
}

std::vector<Problem> mindformers_breakage(const TrainerDef& /*trainer*/, const PlanView& view) {
  const Setup& setup = view.plan.setup;
  const bool has_experts = std::ranges::any_of(view.graph.tensors, &Tensor::experts);
  if (!has_experts || setup.sequence_parallel || setup.shards == view.plan.request.search.context_parallel) return {};
  return {{Severity::Warning, Code::TrainerSequenceParallel,
           "MindFormers' legacy models refuse experts under tensor parallelism without --sequence-parallel."}};
}

}  // namespace

void narrow_to_mindformers(TrainerDef& trainer) {
  trainer.title = "MindFormers";
  trainer.searches = {SearchKind::Megatron};
  trainer.pins = false;
  trainer.interleaves_one_stage = false;
  trainer.layer_freedom = {.mtp = true};
  trainer.module_cuts.reset();
  trainer.cut_errors = mindformers_refusals;
  trainer.breakage = mindformers_breakage;
}

TrainerDef mindspore_trainer() {
  return {.name = "mindspore",
          .title = "MindSpore",
          .release = "MindFormers at commit f52743ca27 (2026-01-15)",
          .schedules = {ScheduleKind::GPipe, ScheduleKind::OneFOneB, ScheduleKind::Interleaved},
          .unmet_batch_rule = unmet_mindspore_batch_rule,
          .searches = every_search(),
          .pins = true,
          .sequence_parallel = true,
          .context_parallel = true,
          .expert_parallel = true,
          .zero_levels = {0, 1, 2, 3},
          .recompute = {Recompute::None, Recompute::Selective, Recompute::Full, Recompute::Auto},
          .recompute_count = true,
          .recompute_per_piece = true,
          .features = {Feature::Fp32Gradients},
          .module_cuts = ModuleCuts{"MindSpore places only whole cells", cell_misfits, starts_of_cells},
          .cut_errors = border_errors,
          .label_errors = label_errors,
          .split_forms = {"MindSpore's stage_config or pipeline_stage lines", "MindFormers' offset"},
          .read_split = read_mindformers_offset,
          .read_loose_split = read_cell_stages,
          .launch_forms = {mindformers_form()},
          .exports = {{"mindspore", "MindSpore stage_config", ".py", mindspore_script},
                      {"mindformers", "MindFormers offset", ".yaml", mindformers_config, narrow_to_mindformers}}};
}

}  // namespace stagecut
