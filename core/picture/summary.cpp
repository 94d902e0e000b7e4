#include "core/picture/summary.h"

#include "core/analysis/checks.h"
#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/graph/queries.h"
#include "core/measured/run.h"
#include "core/options/options.h"
#include "core/solve/explain.h"

namespace stagecut {
namespace {

std::string why_too_full(const Solution& solution) {
  const Analysis& analysis = *solution.analysis;
  const Memory& memory = analysis.stages[analysis.fullest_stage].memory;
  const Setup& setup = solution.plan.setup;
  const auto over = std::ranges::count_if(setup.stage_ids(), [&](StageId stage) {
    return analysis.stages[stage].memory.peak() > setup.usable_bytes(stage);
  });
  const double state = memory.weights + memory.gradients + memory.optimizer;
  std::string cause = fmt::format("{} is weights and their state", format_bytes(state));
  if (memory.activations > state) {
    cause = fmt::format("{} is the activations of {} in flight", format_bytes(memory.activations),
                        counted(analysis.timeline.stages[analysis.fullest_stage].peak_in_flight, "micro-batch"));
  }
  if (const double rest = memory.buffers + memory.temporary; rest > std::max(state, memory.activations))
    cause = fmt::format("{} is buffers and temporaries", format_bytes(rest));
  return fmt::format("Memory runs out on {}. Stage {} needs {} of {}, and {}.", counted(over, "stage"),
                     analysis.fullest_stage, format_bytes(analysis.peak_bytes), format_bytes(analysis.usable_bytes),
                     cause);
}

double traffic_bytes(const Analysis& analysis) {
  double bytes = 0;
  for (const Transfer& transfer : analysis.transfers) bytes += transfer.parameter ? 0 : transfer.bytes;
  return bytes;
}

std::string transfer_remark(const Transfer& transfer) {
  if (transfer.goes_back()) return "goes backward";
  if (transfer.parameter) return "shared weight: only its gradient is summed, once a step";
  if (transfer.skips()) {
    const PieceId first = transfer.from_piece.next();
    const PieceId last = transfer.to_piece.previous();
    return first == last ? fmt::format("skips over {}", first) : fmt::format("skips over {}-{}", first, last);
  }
  return transfer.returns_gradient ? "" : "no gradient";
}

}  // namespace

std::string model_text(const Graph& graph) {
  Strings parts{counted(graph.nodes.size(), "operator")};
  if (const double count = parameter_count(graph); count > 0) parts.push_back(format_count(count) + " parameters");
  if (!graph.layers.empty()) parts.push_back(counted(length(graph.layers), "layer"));
  return join(parts, ", ");
}

std::string setup_text(const Solution& solution) {
  const Setup& setup = solution.plan.setup;
  std::string text = counted(setup.stages, "stage");
  if (setup.chunks > 1) text += fmt::format(" of {} chunks", setup.chunks);
  if (setup.replicas > 1) text += fmt::format(" × {} replicas", setup.replicas);
  if (setup.shards > 1) text += fmt::format(" × {} shards", setup.shards);
  if (const int ranks = solution.plan.request.search.expert_parallel; ranks > 1)
    text += fmt::format(", experts over {},", ranks);
  const std::string hardware = hardware_name(solution);
  return fmt::format("{} on {}{}, {}, {}", text, counted(setup.devices(), "device"),
                     hardware.empty() ? "" : " (" + hardware + ")", counted(setup.micro_batches, "micro-batch"),
                     setup.schedule_kind ? name_of(*setup.schedule_kind) : "own schedule");
}

double batch_of(const Solution& solution) {
  return static_cast<double>(samples_in_step(*solution.graph, solution.plan.setup));
}

std::string format_rate(double count) {
  return count < 1000 ? fmt::format("{:.3g}", count) : format_count(count);
}

std::string pace_text(const Throughput& throughput) {
  return fmt::format("{} {}/s", format_rate(throughput.tokens_per_s.value_or(throughput.samples_per_s)),
                     throughput.tokens_per_s ? "tokens" : "samples");
}

std::string throughput_text(const Throughput& throughput) {
  if (throughput.flops_per_device == 0) return pace_text(throughput);
  return fmt::format("{}, {}/s for each device, MFU {}", pace_text(throughput),
                     format_flops(throughput.flops_per_device), format_percent(throughput.mfu));
}

Color verdict_color(const Analysis& analysis, const Palette& palette) {
  if (!analysis.fits) return palette.danger;
  return analysis.tight || !analysis.caveat.empty() ? palette.warning : palette.good;
}

std::string hardware_name(const Solution& solution) {
  const bool self_contained =
      solution.model->hints.memory_bytes && solution.costs->measured_nodes == solution.graph->nodes.size();
  return self_contained ? "" : solution.plan.setup.cluster.name();
}

std::string ranks_text(const Setup& setup, StageId stage) {
  const RankId first = setup.rank_of(stage, 0, 0);
  const RankId last = setup.rank_of(stage, setup.replicas - 1, setup.shards - 1);
  return first == last ? std::to_string(first.index) : fmt::format("{}-{}", first, last);
}

Strings limits_text(const Solution& solution) {
  Strings sentences{what_limits(solution)};
  if (const MeasuredRun* run = solution.run(); run != nullptr && !run->losses.empty()) {
    const auto finding = std::ranges::find(run->problems, run->losses.front().cause, &Problem::code);
    if (finding != run->problems.end())
      sentences = {fmt::format("The measured step took {}. {}", format_seconds(run->step_s), finding->message),
                   "In this plan: " + sentences.front()};
  }
  if (!solution.analysis->fits) sentences.insert(sentences.begin(), why_too_full(solution));
  const std::vector<Problem>& problems = solution.analysis->problems;
  const auto fatal = std::ranges::find_if(problems, [](const Problem& problem) {
    return problem.severity == Severity::Error && problem.code != Code::OutOfMemory && problem.code != Code::Deadlock;
  });
  if (fatal != problems.end()) sentences.insert(sentences.begin(), "It cannot run as it is. " + fatal->message);
  return sentences;
}

std::string outcome_text(const Solution& solution) {
  const Analysis& analysis = *solution.analysis;
  std::string_view remark = analysis.tight ? ", which is tight" : "";
  if (!analysis.fits) remark = ", which does not fit";
  return fmt::format("step {}, peak {}{}", format_seconds(analysis.step_s), format_bytes(analysis.peak_bytes), remark);
}

std::string ProblemGroup::rest_text(std::span<const Problem> problems, const Setup& setup) const {
  std::vector<StageId> stages;
  for (const int index : std::span(members).subspan(leaders().size())) {
    for (const PieceId piece : problems[index].pieces) {
      if (piece && piece.index < setup.pieces()) stages.push_back(setup.stage_of(piece));
    }
  }
  sort_unique(stages);
  const int rest = length(members) - length(leaders());
  const bool is_capped = length(members) > kMostOfOneKind;  // its last member then stands for all that follow
  return fmt::format("{}{} more of this kind{}", is_capped ? "At least " : "", rest,
                     stages.empty() ? ""
                                    : fmt::format(", on {} {}", stages.size() == 1 ? "stage" : "stages",
                                                  as_ranges(indices_of(stages))));
}

std::vector<ProblemGroup> group_problems(std::span<const Problem> problems) {
  std::vector<Code> codes;
  std::vector<ProblemGroup> groups;
  for (int i = 0; i < length(problems); ++i) {
    const int group = intern(codes, problems[i].code);
    groups.resize(codes.size());
    groups[group].members.push_back(i);
  }
  return groups;
}

Color severity_color(Severity severity, const Palette& palette) {
  return std::array{palette.danger, palette.warning, palette.muted}[static_cast<int>(severity)];
}

std::vector<Strings> transfer_table(const Solution& solution) {
  const Graph& graph = *solution.graph;
  const bool chunks = solution.plan.setup.chunks > 1;
  std::vector<Strings> rows{
      {chunks ? "Pieces" : "Stages", "Tensor", "Read by", "Slice", "Size", "Time", "Tag", "Remark"}};
  for (const Transfer& transfer : solution.analysis->transfers) {
    rows.push_back({fmt::format("{} → {}", transfer.from_piece, transfer.to_piece), graph[transfer.tensor].name,
                    transfer.reader ? display_name(graph, transfer.reader) : "",
                    fmt::format("{} {}", name_of(transfer.slice.dtype), shape_text(transfer.slice)),
                    format_bytes(transfer.bytes),
                    transfer.parameter ? "" : format_seconds(transfer.forward_s + transfer.backward_s),
                    std::to_string(transfer.tag), transfer_remark(transfer)});
  }
  return rows;
}

std::vector<Strings> comparison_table(const Solution& solution, const Solution& baseline) {
  const Analysis& now = *solution.analysis;
  const Analysis& was = *baseline.analysis;
  std::vector<Strings> rows{{"Figure", "Baseline", "This plan", "Change"}};
  const auto add = [&](const char* name, double before, double after, std::string (*format)(double)) {
    const std::string change = (after > before ? "+" : "−") + format(std::abs(after - before));
    rows.push_back({name, format(before), format(after), after == before ? "none" : change});
  };
  const auto add_share = [&](const char* name, double before, double after) {
    add(name, before, after, format_percent);
    rows.back().back() = replace_all(rows.back().back(), "%", " points");
  };
  const auto hangs = [](const Analysis& analysis) { return !analysis.timeline.wait_cycle.empty(); };
  const auto step = [&](const Analysis& analysis) {
    return hangs(analysis) ? "hangs" : format_seconds(analysis.step_s);
  };
  if (hangs(was) || hangs(now)) {
    rows.push_back({"Step", step(was), step(now), ""});
    return rows;
  }
  add("Step", was.step_s, now.step_s, format_seconds);
  if (batch_of(baseline) != batch_of(solution)) {
    add("Samples a step", batch_of(baseline), batch_of(solution), format_count);
    add("Samples a second", was.throughput.samples_per_s, now.throughput.samples_per_s, format_rate);
  }
  if (was.throughput.mfu > 0 && now.throughput.mfu > 0) add_share("MFU", was.throughput.mfu, now.throughput.mfu);
  add("Slowest stage", was.stages[was.slowest_stage].load_s, now.stages[now.slowest_stage].load_s, format_seconds);
  add_share("Bubble", was.bubble_fraction, now.bubble_fraction);
  add("Peak memory", was.peak_bytes, now.peak_bytes, format_bytes);
  add("Sent per micro-batch", traffic_bytes(was), traffic_bytes(now), format_bytes);
  return rows;
}

}  // namespace stagecut
