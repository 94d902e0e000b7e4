#include "core/analysis/checks.h"

#include <fmt/core.h>

#include <map>

#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/graph/queries.h"
#include "core/schedule/causes.h"

namespace stagecut {
namespace {

class Checker {
 public:
  Checker(const Graph& graph, const Plan& plan, const Analysis& analysis)
      : graph_(graph), plan_(plan), setup_(plan.setup), analysis_(analysis) {}

  std::vector<Problem> run() && {
    check_transfers();
    check_pieces();
    check_groups();
    check_memory();
    check_margin();
    check_precision();
    check_hardware();
    check_memory_unit();
    check_schedule();
    check_effects();
    for (auto& [code, pieces] : unlisted_pieces_) sort_unique(pieces);
    for (const auto& [kind, count] : counts_) {
      if (count > kMostOfOneKind)
        problems_.push_back({kind.first,
                             kind.second,
                             fmt::format("There are {} more like these.", count - kMostOfOneKind),
                             {},
                             unlisted_pieces_[kind.second]});
    }
    return std::move(problems_);
  }

 private:
  void add(Severity severity, Code code, std::string message, Strings nodes = {}, std::vector<PieceId> pieces = {}) {
    if (++counts_[{severity, code}] > kMostOfOneKind) {
      append(unlisted_pieces_[code], pieces);
      return;
    }
    problems_.push_back({severity, code, std::move(message), std::move(nodes), std::move(pieces)});
  }

  std::string name(PieceId piece) const { return piece_name(setup_, piece); }

  std::string names(const std::vector<PieceId>& pieces) const {
    if (pieces.size() == 1) return name(pieces[0]);
    return fmt::format("{} {}", setup_.pieces() == setup_.stages ? "stages" : "pieces", as_ranges(indices_of(pieces)));
  }

  void check_transfers() {
    std::map<TensorId, std::vector<const Transfer*>> far;  // shared parameters and skips
    for (const Transfer& transfer : analysis_.transfers) {
      if (transfer.parameter || transfer.skips()) far[transfer.tensor].push_back(&transfer);
      if (!transfer.goes_back()) continue;
      const std::string& maker = graph_[graph_[transfer.tensor].producer].name;
      const std::string& reader = graph_[transfer.reader].name;
      add(Severity::Error, Code::BackwardEdge,
          fmt::format(
              "{} on {} needs the result of {} on the later {}. Data can only flow forward, so move one of them.",
              reader, name(transfer.to_piece), maker, name(transfer.from_piece)),
          {maker, reader}, {transfer.to_piece, transfer.from_piece});
    }
    for (const auto& [id, transfers] : far) note_far_tensor(graph_[id], transfers);
  }

  void note_far_tensor(const Tensor& tensor, const std::vector<const Transfer*>& transfers) {
    const Transfer& first = *transfers.front();
    std::vector<PieceId> pieces = mapped(transfers, [](const Transfer* transfer) { return transfer->to_piece; });
    const std::string route = fmt::format("{} ({})", tensor.name, format_bytes(first.bytes));
    const std::string targets = names(pieces);
    Strings nodes = mapped(transfers, [&](const Transfer* transfer) { return graph_[transfer->reader].name; });
    nodes.insert(nodes.begin(), graph_[tensor.producer ? tensor.producer : tensor.consumers.front()].name);
    pieces.insert(pieces.begin(), first.from_piece);
    if (first.parameter) {
      add(Severity::Note, Code::SharedParameter,
          fmt::format("{} belongs to {} and is also used on {}. Each stage holds a copy{}.", route,
                      name(first.from_piece), targets,
                      first.returns_gradient ? ", and their gradients are summed once a step" : ""),
          nodes, pieces);
    } else {
      add(Severity::Note, Code::SkipsStages,
          fmt::format("{} goes straight from {} to {}, past those between.", route, name(first.from_piece), targets),
          nodes, pieces);
    }
  }

  void check_pieces() {
    for (const PieceId piece : setup_.piece_ids()) {
      if (analysis_.pieces[piece].nodes > 0) continue;
      add(setup_.habits.runs_empty_pieces ? Severity::Warning : Severity::Error, Code::EmptyStage,
          fmt::format("Nothing runs on {}. Give it some of the graph, or use fewer than {}.", name(piece),
                      counted(setup_.pieces(), setup_.chunks == 1 ? "stage" : "piece")),
          {}, {piece});
    }
    const auto has_weights = [](const StageFigures& stage) { return !stage.parameters.empty(); };
    if (!setup_.training || std::ranges::none_of(analysis_.stages, has_weights)) return;
    for (const StageId index : setup_.stage_ids()) {
      const StageFigures& stage = analysis_.stages[index];
      if (has_weights(stage) || analysis_.pieces[stage.pieces.front()].nodes == 0) continue;
      add(Severity::Warning, Code::NoParameters,
          fmt::format("Stage {} holds no parameters, and some trainers cannot start an optimizer without any.", index),
          {}, stage.pieces);
    }
  }

  void check_groups() {
    std::map<std::string_view, NodeId> first_of;
    for (const NodeId id : graph_.nodes.ids()) {
      const std::string& group = graph_[id].notes.group;
      if (group.empty()) continue;
      const NodeId first = first_of.emplace(group, id).first->second;
      const PieceId here = analysis_.placement.home(id);
      const PieceId there = analysis_.placement.home(first);
      if (here == there) continue;
      add(Severity::Error, Code::SplitGroup,
          fmt::format("{} is on {} and {} is on {}, but the group '{}' must stay together.", graph_[first].name,
                      name(there), graph_[id].name, name(here), group),
          {graph_[first].name, graph_[id].name}, {there, here});
    }
  }

  void check_margin() {
    if (!analysis_.tight) return;
    const StageId stage = analysis_.fullest_stage;
    const StageDevice& device = setup_.cluster.stages[stage];
    add(Severity::Warning, Code::TightMemory,
        fmt::format("Stage {} allocates {} of {}, which leaves {} for the allocator's waste, the driver and NCCL. "
                    "Measured runs needed up to {} for those, so it may still run out.",
                    stage, format_bytes(analysis_.peak_bytes), format_bytes(device.memory_bytes),
                    format_bytes(device.memory_bytes - analysis_.peak_bytes),
                    format_bytes(device.memory_bytes - device.roomy_bytes)),
        {}, analysis_.stages[stage].pieces);
  }

  void check_precision() {
    if (plan_.request.graph.precision != Precision::Fp8) return;
    for (const Hardware& hardware : setup_.cluster.kinds) {
      if (!hardware.has_fp8())
        add(Severity::Error, Code::NoFp8, fmt::format("The plan asks for FP8, which {} does not have.", hardware.name));
    }
  }

  /// A data sheet's figure that is thousands of times any device's was probably given in bytes or FLOP/s.
  void check_hardware() {
    constexpr double kUnheardOf = 1e7;
    for (const HardwareField& field : hardware_fields()) {
      const double figure = setup_.cluster.first().*field.member / field.unit;
      if (field.unit >= 1e9 && figure >= kUnheardOf)
        add(Severity::Warning, Code::OddHardware,
            fmt::format("The hardware's {} is {:g}, far beyond any device's. Check that it is in the unit that its "
                        "name says.",
                        field.key, figure));
    }
  }

  /// nvidia-smi gives memory in MiB, and no device has a million of those. Such a number cannot be refused, because
  /// plan files save sizes in plain bytes, and a toy model may be meant to fit in so few.
  void check_memory_unit() {
    constexpr double kMiB = 0x1p20;
    const auto& sizes = plan_.request.memory_bytes;
    const auto tiny = std::ranges::find_if(sizes, [](double bytes) { return bytes < kMiB; });
    if (tiny != sizes.end() && analysis_.peak_bytes >= kMiB)
      add(Severity::Warning, Code::OddHardware,
          fmt::format("A device's memory is only {0} bytes. If you meant MiB, write --memory {0}MiB.", *tiny));
  }

  void check_memory() {
    for (const StageId index : setup_.stage_ids()) {
      const Memory& memory = analysis_.stages[index].memory;
      if (memory.peak() <= setup_.usable_bytes(index)) continue;
      const int in_flight = analysis_.timeline.stages[index].peak_in_flight;
      std::vector<std::pair<double, std::string>> parts = {
          {memory.weights, "weights"},
          {memory.gradients, "gradients"},
          {memory.optimizer, "optimizer state"},
          {memory.activations, fmt::format("activations ({} in flight)", in_flight)},
          {memory.buffers + memory.temporary, "buffers and temporaries"}};
      std::ranges::stable_sort(parts, std::greater(), [](const auto& part) { return part.first; });
      std::erase_if(parts, [&](const auto& part) { return part.first < 0.01 * memory.peak(); });
      add(Severity::Error, Code::OutOfMemory,
          fmt::format("Stage {} needs {}, which is {} more than the usable {}: {}.", index, format_bytes(memory.peak()),
                      format_bytes(memory.peak() - setup_.usable_bytes(index)),
                      format_bytes(setup_.usable_bytes(index)),
                      listed(mapped(parts,
                                    [](const auto& part) {
                                      return fmt::format("{} of {}", format_bytes(part.first), part.second);
                                    }),
                             5)),
          {}, analysis_.stages[index].pieces);
    }
  }

  void check_schedule() {
    const auto& cycle = analysis_.timeline.wait_cycle;
    if (!cycle.empty()) {
      add(Severity::Error, Code::Deadlock, describe_deadlock(*setup_.schedule, analysis_.timeline), {},
          mapped(cycle, [](const Action& action) { return action.piece; }));
    }
    if (setup_.micro_batches < setup_.stages) {
      add(Severity::Warning, Code::FewMicroBatches,
          fmt::format("With {} on {} the pipeline never fills: it idles {} of the time, and some trainers refuse to "
                      "start. Use at least {}.",
                      counted(setup_.micro_batches, "micro-batch"), counted(setup_.stages, "stage"),
                      format_percent(analysis_.bubble_fraction), setup_.stages));
    }
  }

  /// Finds options that change nothing in this plan. They are no errors, since the next edit may give them a use.
  void check_effects() {
    const Request& request = plan_.request;
    if (request.routing_skew > 1 && request.search.expert_parallel == 1) {
      add(Severity::Warning, Code::UnusedOption,
          "The routing skew has no effect, because without expert parallelism every rank has all the experts.");
    }
    if (request.round_size && !setup_.round_size) {
      add(Severity::Warning, Code::UnusedOption,
          "The round size has no effect, because only the interleaved schedule with chunks takes one.");
    }
    if (graph_.layers.empty() && (request.recompute == Recompute::Full || request.recompute == Recompute::Auto ||
                                  !request.recompute_layers.empty())) {
      add(Severity::Warning, Code::NoLayers,
          "Nothing is recomputed, because the model has no repeated layers to recompute.");
    }
  }

  const Graph& graph_;
  const Plan& plan_;
  const Setup& setup_;
  const Analysis& analysis_;
  std::vector<Problem> problems_;
  std::map<std::pair<Severity, Code>, int> counts_;
  std::map<Code, std::vector<PieceId>> unlisted_pieces_;
};

}  // namespace

std::vector<Problem> check_plan(const Graph& graph, const Plan& plan, const Analysis& analysis) {
  return Checker(graph, plan, analysis).run();
}

}  // namespace stagecut
