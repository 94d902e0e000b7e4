#include "core/write/results_text.h"

#include <fmt/core.h>

#include <map>

#include "core/accuracy/trust.h"
#include "core/analysis/shares.h"
#include "core/base/lists.h"
#include "core/base/table_text.h"
#include "core/base/units.h"
#include "core/graph/queries.h"
#include "core/ops/registry.h"
#include "core/options/options.h"
#include "core/picture/draw_run.h"
#include "core/picture/summary.h"
#include "core/program/collectives.h"
#include "core/solve/explain.h"
#include "core/solve/launch/opened_launch.h"
#include "core/write/shell_word.h"

namespace stagecut {
namespace results_text {
namespace {

/// Past this many rows, a table says how many more there are.
constexpr int kMostRows = 24;

std::string table(std::vector<Strings> rows, std::string_view alignment) {
  const int hidden = length(rows) - 1 - kMostRows;
  if (hidden <= 1) return format_table(rows, alignment);
  rows.resize(kMostRows + 1);
  return format_table(rows, alignment) + fmt::format("… and {} more, which --json lists\n", hidden);
}

std::string shell_line(const Strings& arguments) {
  return join(mapped(arguments, [](const std::string& word) { return printable(as_shell_word(word)); }), " ");
}

std::string heading(const Solution& solution) {
  const Setup& setup = solution.plan.setup;
  std::string size = counted(setup.stages, "stage");
  if (setup.chunks > 1) size += fmt::format(" of {} chunks", setup.chunks);
  if (setup.replicas > 1) size += fmt::format(" x {} replicas", setup.replicas);
  if (setup.shards > 1) size += fmt::format(" x {} shards", setup.shards);
  return printable(fmt::format("{} on {} x {}: {}, {} of {}, {}{}", solution.graph->name, setup.devices(),
                               setup.cluster.name(), size, counted(setup.micro_batches, "micro-batch"),
                               solution.graph->micro_batch_size,
                               setup.schedule_kind ? name_of(*setup.schedule_kind) : "own schedule",
                               setup.training ? "" : ", inference")) +
         '\n' + printable(fmt::format("{}; times are {}.", cut_origin_text(solution), figures_origin_text(solution))) +
         "\n\n";
}

std::string piece_table(const Solution& solution) {
  const Analysis& analysis = *solution.analysis;
  std::vector<Strings> rows = {
      {"piece", "stage", "layers", "ops", "forward", "backward", "transfers", "load", "saved"}};
  for (const PieceId id : analysis.pieces.ids()) {
    const PieceFigures& piece = analysis.pieces[id];
    const std::string count =
        fmt::format(" ({}{})", piece.layers.size(),
                    piece.recomputed_layers > 0 ? fmt::format(", {} recomputed", piece.recomputed_layers) : "");
    rows.push_back({std::to_string(id.index), std::to_string(piece.stage.index),
                    piece.layers.empty() ? "-" : layers_text(*solution.graph, piece.layers) + count,
                    std::to_string(piece.nodes), format_seconds(piece.forward_s), format_seconds(piece.backward_s),
                    format_seconds(piece.transfer_s), format_seconds(piece.load_s),
                    format_bytes(piece.memory.saved_bytes)});
  }
  if (analysis.pieces.size() > analysis.stages.size()) return format_table(rows, "rrlrrrrrr");
  for (Strings& row : rows) row.erase(row.begin());
  return format_table(rows, "rlrrrrrr");
}

std::string memory_table(const Solution& solution) {
  const Analysis& analysis = *solution.analysis;
  std::vector<Strings> rows = {
      {"stage", "weights", "gradients", "optimizer", "activations", "in flight", "other", "peak", "of usable"}};
  for (const StageId id : analysis.stages.ids()) {
    const Memory& memory = analysis.stages[id].memory;
    rows.push_back({std::to_string(id.index), format_bytes(memory.weights), format_bytes(memory.gradients),
                    format_bytes(memory.optimizer), format_bytes(memory.activations),
                    std::to_string(analysis.timeline.stages[id].peak_in_flight),
                    format_bytes(memory.buffers + memory.temporary), format_bytes(memory.peak()),
                    format_percent(memory.peak() / solution.plan.setup.usable_bytes(id))});
  }
  return format_table(rows, "rrrrrrrrr");
}

const char* sent_remark(const Transfer& sent) {
  if (sent.goes_back()) return "goes back";
  if (sent.parameter) return "shared weight";
  return sent.skips() ? "skip" : "";
}

std::string sent_table(const Solution& solution) {
  std::vector<Strings> rows = {{"transfer", "tensor", "slice", "type", "size", ""}};
  for (const Transfer& sent : solution.analysis->transfers) {
    const char* remark = sent_remark(sent);
    rows.push_back({fmt::format("{} → {}", sent.from_piece, sent.to_piece), (*solution.graph)[sent.tensor].name,
                    shape_text(sent.slice), std::string(name_of(sent.slice.dtype)), format_bytes(sent.bytes), remark});
  }
  return length(rows) > 1 ? table(rows, "llllrl") + '\n' : "";
}

/// The few collectives that take longest. Empty if there are only sends, which sent_table shows.
std::string collective_table(const Solution& solution) {
  constexpr int kShown = 6;
  const auto all = across_stages(collectives_of(solution.plan.setup, *solution.costs, *solution.analysis));
  std::vector<Strings> rows = {
      {"collective", "axis", "phase", "where", "stages", "size", "most times", "in all", "waited for"}};
  for (const auto& [each, stages] : all | std::views::take(kShown)) {
    rows.push_back({each.op, std::string(name_of(each.parallelism)), std::string(pass_name(each.phase)), each.place,
                    as_ranges(indices_of(stages)), format_bytes(each.bytes), std::to_string(each.count),
                    format_seconds(each.total_s), format_seconds(each.exposed_s)});
  }
  const bool only_sends =
      std::ranges::all_of(all, [](const SharedCollective& each) { return each.dearest.op == "Send"; });
  if (only_sends) return "";
  const std::string more =
      length(all) > kShown ? fmt::format("… and {} more, which --json lists\n", length(all) - kShown) : "";
  return format_table(rows, "lllllrrrr") + more + '\n';
}

std::string verdict(const Solution& solution) {
  const Analysis& analysis = *solution.analysis;
  const Setup& setup = solution.plan.setup;
  if (!analysis.timeline.wait_cycle.empty()) return "The step never ends, because the schedule hangs.\n";
  const StepShares shares = share_out_step(setup, analysis);
  std::vector<std::pair<std::string_view, double>> parts = {{"computation", shares.computation_s},
                                                            {"recomputation", shares.recomputation_s}};
  for (const Parallelism kind : kParallelisms) parts.emplace_back(traffic_label(kind), shares.exposure.waited[kind]);
  parts.insert(parts.end(), {{"schedule", shares.schedule_s},
                             {"imbalance", shares.imbalance_s},
                             {"optimizer", shares.optimizer_s},
                             {"in no pass", shares.rest_s}});
  Strings causes;
  for (const auto& [cause, seconds] : parts) {
    if (seconds > 1e-4 * analysis.step_s) causes.push_back(fmt::format("{} {}", cause, format_seconds(seconds)));
  }
  std::vector<Strings> rows = {
      {"Step", fmt::format("{} = {}", format_seconds(analysis.step_s), join(causes, " + "))},
      {"Throughput", throughput_text(analysis.throughput)},
      {"Bubble", fmt::format("{} idle/total, {} idle/busy", format_percent(analysis.bubble_fraction),
                             format_percent(analysis.timeline.idle_over_busy()))},
      {"Bottleneck", fmt::format("{}; lower bound {}", format_seconds(analysis.bottleneck_s),
                                 format_seconds(analysis.lower_bound_s))},
      {"Memory", fmt::format("{}: stage {} peaks at {} of {} usable{}{}", analysis.verdict(), analysis.fullest_stage,
                             format_bytes(analysis.peak_bytes), format_bytes(analysis.usable_bytes),
                             analysis.caveat.empty() ? "" : ", but ", analysis.caveat)},
      {"Limit", what_limits(solution)}};
  if (const auto even = even_split_of(solution); even && analysis.step_s > 0)
    rows.push_back({"Even split", against_even_split(analysis, *even)});
  if (const MeasuredRun* run = solution.run(); run != nullptr && run->step_s > 0)
    rows.push_back({"Measured", fmt::format("{} a step, from {}", format_seconds(run->step_s), run->source)});
  rows.push_back({"Trust", trust_in(solution).text});
  return format_table(rows, "ll");
}

std::string operand_table(const Solution& solution, NodeId id, const StrategyView& view) {
  const Graph& graph = *solution.graph;
  std::vector<Strings> rows = {{"", "tensor", "shape", "slice", "tensor map", "arrives by"}};
  const auto add = [&](std::string_view side, TensorId tensor, const Shape& slice, const TensorMap& map) {
    const auto entry = [](const MapEntry& each) {
      return each.axes.size() == 1 ? std::to_string(each.axes[0]) : format_list(each.axes);
    };
    rows.push_back({std::string(side), graph[tensor].name, shape_text(graph[tensor].type), format_list(slice),
                    fmt::format("[{}]", join(mapped(map, entry), ","))});
    for (const Redistribution& each : solution.costs->flow.redistributions) {
      if (each.tensor != tensor || !contains(each.readers, id) || rows.back().size() > 5) continue;
      rows.back().push_back(
          join(mapped(each.moves, [](const Move& move) { return std::string(name_of(move.motion)); }), ", "));
    }
  };
  for (int i = 0; i < length(view.input_slices); ++i)
    add("in", graph[id].inputs[i], view.input_slices[i], view.notation.input_maps[i]);
  for (int i = 0; i < length(view.output_slices); ++i)
    add("out", graph[id].outputs[i], view.output_slices[i], view.notation.output_maps[i]);
  return table(rows, "llllll");
}

}  // namespace
}  // namespace results_text

std::string fixes_text(const std::vector<Fix>& fixes) {
  std::string text;
  for (const Fix& fix : fixes) {
    const Analysis& analysis = *fix.solution.analysis;
    text += fmt::format("fix [{}] {} (step {}, peak {}): {}\n", name_of(fix.code), printable(fix.title),
                        format_seconds(analysis.step_s), format_bytes(analysis.peak_bytes),
                        results_text::shell_line(fix.options) + replaced_text(fix));
  }
  return text;
}

std::string problems_text(std::span<const Problem> problems) {
  std::string text;
  for (const Problem& problem : problems)
    text += fmt::format("{} [{}] {}\n", name_of(problem.severity), name_of(problem.code), printable(problem.message));
  return text.empty() ? text : '\n' + text;
}

std::string info_text(const Model& model, const Graph& graph, bool with_tensors) {
  std::vector<Strings> rows = {
      {"Model", fmt::format("{} ({})", graph.name, model.format)},
      {"Operators", std::to_string(graph.nodes.size())},
      {"Parameters", fmt::format("{} ({:.0f})", format_count(parameter_count(graph)), parameter_count(graph))},
      {"Matrix products", format_flops(matmul_flops(graph)) + " in one forward pass"},
      {"Layers", graph.layers.empty()
                     ? "none found"
                     : fmt::format("{}: {}", graph.layers.size(), layers_text(graph, indices(length(graph.layers))))}};
  if (const double count = trainable_parameter_count(graph); count != parameter_count(graph))
    rows.insert(rows.begin() + 3, {"Trainable", fmt::format("{} ({:.0f})", format_count(count), count)});
  if (!graph.dims.empty())
    rows.push_back(
        {"Dimensions",
         join(mapped(graph.dims, [](const auto& dim) { return fmt::format("{}={}", dim.first, dim.second); }), " ")});
  std::vector<Strings> tensors = {{"tensor", "kind", "shape", "type"}};
  for (const Tensor& tensor : graph.tensors) {
    if (!with_tensors && tensor.kind != TensorKind::Input && !tensor.is_output) continue;
    tensors.push_back({tensor.name,
                       tensor.is_output
                           ? "output"
                           : std::array{"input", "parameter", "constant", "result"}[static_cast<int>(tensor.kind)],
                       shape_text(tensor.type), std::string(name_of(tensor.type.dtype))});
  }
  for (const auto& [name, shape] : graph.folded) {
    if (with_tensors) tensors.push_back({name, "folded", format_list(shape)});
  }
  std::map<std::string, int> counts;
  for (const Node& node : graph.nodes) ++counts[node.op];
  std::vector<std::pair<std::string, int>> ops(counts.begin(), counts.end());
  std::ranges::stable_sort(ops, std::greater(), [](const auto& op) { return op.second; });
  std::vector<Strings> op_rows = {{"operator", "count"}};
  for (const auto& [op, count] : ops) op_rows.push_back({op, std::to_string(count)});
  return format_table(rows, "ll") + '\n' + results_text::table(op_rows, "lr") + '\n' +
         (with_tensors ? format_table(tensors, "llll") : results_text::table(tensors, "llll")) +
         (model.launch ? '\n' + format_table(setting_rows(model.launch->uses), "lrlll") : "") +
         problems_text(graph.problems);
}

std::string cut_text(const Solution& solution) {
  using namespace results_text;
  return heading(solution) + piece_table(solution) + '\n' + memory_table(solution) + '\n' + sent_table(solution) +
         collective_table(solution) + verdict(solution) + problems_text(solution.analysis->problems);
}

std::string run_text(const MeasuredRun& run) {
  const std::vector<Strings> rows = run_table(run);
  return printable(run_heading(run)) + "\n" + (rows.size() > 1 ? '\n' + format_table(rows, kRunAlignment) : "") +
         problems_text(run.problems);
}

std::string explain_text(const Solution& solution, NodeId node) {
  const Graph& graph = *solution.graph;
  const StrategyView view = view_strategy(solution, node);
  const Amounts& own = solution.costs->amounts(node);
  std::vector<Strings> rows = {{"Node", fmt::format("{} ({})", graph[node].name, graph[node].op)}};
  if (graph[node].scope != kRootScope) rows.push_back({"Scope", graph[graph[node].scope].path});
  rows.insert(
      rows.end(),
      {{"Stage", why_here(solution, node)},
       {"Time", fmt::format("{} forward, {} backward", format_seconds(own.forward_s), format_seconds(own.backward_s))},
       {"Strategy",
        fmt::format("{}, {}", tuples_text(view.notation.tuples), name_of(solution.plan.strategies->sources[node]))},
       {"", strategy_words(solution, node)},
       {"Devices",
        fmt::format("matrix {}, loss divisor {}", format_list(view.notation.device_matrix), view.loss_divisor)}});
  for (const std::string& sentence : gradient_words(solution, node)) rows.push_back({"Gradient", sentence});
  std::vector<Strings> others = {{"", "cost with its edges", "strategy", ""}};
  for (const Alternative& other : alternatives(solution, node))
    others.push_back(
        {other.chosen ? "*" : "", cost_text(solution, other.cost), tuples_text(other.tuples), other.words});
  std::vector<Problem> concerned = solution.analysis->problems;
  std::erase_if(concerned, [&](const Problem& problem) {
    return problem.severity != Severity::Error && !contains(problem.nodes, graph[node].name);
  });
  return format_table(rows, "ll") + '\n' + results_text::operand_table(solution, node, view) + '\n' +
         results_text::table(others, "lrll") + problems_text(concerned);
}

std::string sweep_text(const Sweep& sweep) {
  std::vector<Strings> rows = {{"", "step", "pace", "TFLOP/s", "MFU", "peak", "fits", "plan"}};
  for (const SweptPlan& plan : sweep.plans) {
    rows.push_back({std::to_string(rows.size()), format_seconds(plan.step_s), pace_text(plan.throughput),
                    fmt::format("{:.0f}", plan.throughput.flops_per_device / 1e12), format_percent(plan.throughput.mfu),
                    format_bytes(plan.peak_bytes), std::string(plan.fits_text()),
                    plan.title + (plan.trails.empty() ? "" : "; " + plan.trails)});
  }
  const std::string best =
      sweep.plans.empty()
          ? ""
          : fmt::format("\nThe first is: {}\n", results_text::shell_line(to_arguments(sweep.plans[0].request)));
  return fmt::format("{} evaluated, and {} more ruled out by estimates, which are no bounds.{}\n\n",
                     counted(sweep.evaluated, "plan"), sweep.pruned,
                     sweep.has_every_family ? "" : " Sizes far from the best plans' were left out.") +
         results_text::table(rows, "rrrrrrll") + best;
}

}  // namespace stagecut
