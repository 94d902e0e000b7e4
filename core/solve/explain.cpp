#include "core/solve/explain.h"

#include <cmath>

#include "core/analysis/shares.h"
#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/graph/queries.h"
#include "core/options/options.h"

namespace stagecut {
namespace {

/// The nodes from the one that set the piece down to `node`, each inheriting from the one before.
Strings inheritance_path(const Graph& graph, const Cut& cut, NodeId node) {
  Strings path = {graph[node].name};
  while (cut.reasons[node] == Reason::Inherited) {
    NodeId source;
    graph.for_producers(node, [&](NodeId producer) {
      if (!source && cut.pieces[producer] == cut.pieces[node]) source = producer;
    });
    if (!source) break;
    node = source;
    path.push_back(graph[node].name);
  }
  std::ranges::reverse(path);
  return path;
}

/// The forward and backward time of a stage's nodes outside the layers, and of the model's average layer.
std::pair<double, double> outside_and_layer_s(const Solution& solution, StageId stage) {
  const Graph& graph = *solution.graph;
  double outside_s = 0;
  double layers_s = 0;
  for (const PieceFigures& piece : solution.analysis->pieces) {
    double all_s = 0;
    double in_layers_s = 0;
    for (const Portion& portion : piece.portions) {
      const bool is_layer = solution.costs->flow.segments[portion.segment].layer >= 0;
      for (const Amounts& amounts : portion.cost->operations) {
        all_s += amounts.forward_s + amounts.backward_s;
        if (is_layer) in_layers_s += amounts.forward_s + amounts.backward_s;
      }
    }
    // The piece's own time also has what its operations share, and any calibration.
    const double factor = all_s > 0 ? (piece.forward_s + piece.backward_s) / all_s : 0;
    layers_s += factor * in_layers_s;
    if (piece.stage == stage) outside_s += factor * (all_s - in_layers_s);
  }
  return {outside_s, graph.layers.empty() ? 0 : layers_s / length(graph.layers)};
}

/// The first cause that is large enough to name. The thresholds are judgements, and choose only the wording.
std::string why_slowest(const Solution& solution) {
  const Analysis& analysis = *solution.analysis;
  const StageFigures& stage = analysis.stages[analysis.slowest_stage];
  double transfer_s = 0;
  double recompute_s = 0;
  int layers = 0;
  for (const PieceId piece : stage.pieces) {
    transfer_s += analysis.pieces[piece].transfer_s;
    recompute_s += analysis.pieces[piece].recompute_s();
    layers += length(analysis.pieces[piece].layers);
  }
  const auto [outside_s, layer_s] = outside_and_layer_s(solution, analysis.slowest_stage);
  const double mean_layers = static_cast<double>(solution.graph->layers.size()) / analysis.stages.size();
  if (transfer_s > 0.3 * stage.load_s)
    return fmt::format("its transfers take {} of its load", format_percent(transfer_s / stage.load_s));
  if (layer_s > 0 && outside_s >= 0.25 * layer_s && outside_s >= (layers - mean_layers) * layer_s) {
    const bool is_last = contains(stage.pieces, analysis.pieces.ids().back());
    return fmt::format(
        "{} costs as much as {:.1f} layers",
        is_last ? "the head"
                : (stage.pieces[0] == PieceId{0} ? "what comes before the layers" : "what lies between its layers"),
        outside_s / layer_s);
  }
  if (layers > mean_layers)
    return fmt::format("it has {}, against {:.3g} on average", counted(layers, "layer"), mean_layers);
  if (recompute_s > 0.05 * stage.load_s)
    return fmt::format("recomputation takes {} of its load", format_percent(recompute_s / stage.load_s));
  return fmt::format("it takes {} for each micro-batch", format_seconds(stage.load_s));
}

std::string balance_text(const Solution& solution) {
  const Analysis& analysis = *solution.analysis;
  const Setup& setup = solution.plan.setup;
  if (setup.stages == 1) return "One stage does all the work.";
  double total_s = 0;
  for (const StageFigures& stage : analysis.stages) total_s += stage.load_s;
  const double excess = (analysis.stages[analysis.slowest_stage].load_s * setup.stages / std::max(total_s, 1e-300)) - 1;
  constexpr double kBalanced = 0.02;
  if (excess < kBalanced) {
    return fmt::format(
        "The stages are balanced to within {}; filling and draining the pipeline with {} leaves it idle {} of the "
        "time.",
        format_percent(std::max(excess, 0.0)), counted(setup.micro_batches, "micro-batch"),
        format_percent(analysis.bubble_fraction));
  }
  return fmt::format("Stage {} is slowest, {} above the mean: {}.", analysis.slowest_stage, format_percent(excess),
                     why_slowest(solution));
}

/// Names the traffic that the step waits for most, unless that is too little to matter.
std::string dearest_traffic_text(const Solution& solution) {
  constexpr double kWorthNaming = 0.1;
  const Analysis& analysis = *solution.analysis;
  const Exposure exposure = longest_exposures(solution.plan.setup, analysis);
  const Parallelism dearest =
      std::ranges::max(kParallelisms, {}, [&](Parallelism kind) { return exposure.waited[kind]; });
  const double seconds = exposure.waited[dearest];
  if (seconds <= kWorthNaming * analysis.step_s) return "";
  const bool is_far = exposure.between_nodes[dearest] > seconds / 2;
  const bool says_between = dearest == Parallelism::Replica || dearest == Parallelism::Pipeline;
  std::string words(traffic_words(dearest));
  if (is_far) words += says_between ? " on different nodes" : " between nodes";
  return fmt::format("{} is {} of the step.", capitalised(words), format_percent(seconds / analysis.step_s));
}

/// Says so if the devices mostly wait for their hosts.
std::string host_text(const Solution& solution) {
  constexpr double kWorthNaming = 0.1;
  const Analysis& analysis = *solution.analysis;
  const Setup& setup = solution.plan.setup;
  double stall_s = 0;
  for (const PieceFigures& piece : analysis.pieces)
    stall_s += piece.passes[Pass::Forward].stall_s + piece.passes[Pass::Backward].stall_s;
  const double share = stall_s * setup.micro_batches / setup.stages / analysis.step_s;
  // A measured run does not tell why its passes took as long as they did.
  if (!(share > kWorthNaming) || solution.plan.request.calibration) return "";
  return fmt::format(
      "For {} of the step the devices wait for their hosts to launch kernels, so larger micro-batches would help.",
      format_percent(share));
}

}  // namespace

std::string why_here(const Solution& solution, NodeId node) {
  const Graph& graph = *solution.graph;
  const Plan& plan = solution.plan;
  const auto pieces = solution.analysis->placement.pieces_of(node);
  const std::string place = piece_name(plan.setup, pieces.front());
  switch (plan.cut.reasons[node]) {
    case Reason::Labelled: return fmt::format("Labelled: a label puts it on {}.", place);
    case Reason::Layers: return fmt::format("Stated: your layer split puts it on {}.", place);
    case Reason::Moved: return fmt::format("Moved: your edit of the cut puts it on {}.", place);
    case Reason::Automatic:
      return fmt::format("Automatic: the cut '{}' puts it on {}.",
                         name_of(plan.request.cut.kind.value_or(CutKind::Best)), place);
    case Reason::Copied:
      return fmt::format(
          "Copied: {}, so it runs wherever its result is used: on {}.",
          graph[node].derived ? "it depends only on weights and constants" : "it has no labelled ancestor",
          listed(mapped(pieces, [&](PieceId piece) { return piece_name(plan.setup, piece); })));
    case Reason::Inherited: break;
  }
  constexpr int kShown = 6;
  Strings path = inheritance_path(graph, plan.cut, node);
  if (const int hidden = length(path) - kShown; hidden > 1) {
    path.erase(path.begin() + 2, path.begin() + 2 + hidden);
    path.insert(path.begin() + 2, fmt::format("({} more)", hidden));
  }
  return fmt::format("Inherited: it follows {} on {}, by {}.", path.front(), place, join(path, " → "));
}

std::string cut_origin_text(const Solution& solution) {
  const Plan& plan = solution.plan;
  const CutOptions& options = plan.request.cut;
  switch (plan.cut.origin) {
    case CutOrigin::Edited: return "Your cut, edited by hand";
    case CutOrigin::Layers:
      return options.label_file ? "Your cut, from " + options.label_file.name
                                : "Your cut, from the layer split " + options.layers;
    case CutOrigin::Labels:
      if (options.label_file) return "Your cut, from " + options.label_file.name;
      return options.labels.empty() ? "Your cut, from the model's labels" : "Your cut, from labels";
    case CutOrigin::Automatic: break;
  }
  const bool locked = !plan.cut.locked.empty() || !options.labels.empty() || !options.together.empty();
  if (plan.cut.is_stale) return "Automatic cut, made before the last changes";
  const CutKind kind = options.kind.value_or(CutKind::Best);
  std::string proof = plan.cut.proved ? ", proved" : "";
  if (const Analysis& analysis = *solution.analysis;
      kind == CutKind::Best && !plan.cut.proved && analysis.step_bound_s > 0)
    proof = fmt::format(", within {} of its bound",
                        format_percent(std::max((analysis.step_s / analysis.step_bound_s) - 1, 0.001)));
  return fmt::format("Automatic cut ({}{}{})", name_of(kind), proof, locked ? ", with your locks" : "");
}

std::string figures_origin_text(const Solution& solution) {
  const Request& request = solution.plan.request;
  if (request.calibration)
    return request.measured.step_s && !request.measured.run ? "calibrated by a measured step"
                                                            : "calibrated by a measured run";
  const int measured = solution.costs->measured_nodes;
  const int all = solution.graph->nodes.size();
  if (measured == 0 || measured == all) return measured == 0 ? "estimated" : "measured";
  return fmt::format("measured for {} of {} operators, estimated for the rest", measured, all);
}

std::string what_limits(const Solution& solution) {
  if (!solution.analysis->timeline.wait_cycle.empty()) return "The schedule hangs.";
  Strings sentences = {dearest_traffic_text(solution), host_text(solution), balance_text(solution)};
  std::erase(sentences, "");
  return join(sentences, " ");
}

std::optional<EvenSplit> even_split_of(const Solution& solution) {
  if (solution.graph->layers.empty() || solution.plan.setup.pieces() == 1) return std::nullopt;
  Solution unlocked = solution;
  unlocked.plan.cut.locked.clear();
  Request request = solution.plan.request;
  request.cut = {.kind = CutKind::Even};
  try {
    const Solution even = revise(unlocked, request, {.cut = true});
    if (even.analysis->step_s <= 0) return std::nullopt;
    return EvenSplit{even.analysis->step_s, even.analysis->fits};
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string against_even_split(const Analysis& analysis, const EvenSplit& even) {
  const double gain = 1 - (analysis.step_s / even.step_s);
  const std::string_view remark = analysis.fits && !even.fits ? ", which does not fit" : "";
  if (std::abs(gain) < 5e-4) return fmt::format("It is as fast as the even split{}.", remark);
  return fmt::format("Its step is {} {} than the even split's {}{}.", format_percent(std::abs(gain)),
                     gain > 0 ? "shorter" : "longer", format_seconds(even.step_s), remark);
}

}  // namespace stagecut
