#include "core/program/listing.h"

#include <map>
#include <unordered_map>

#include "core/base/lists.h"
#include "core/rewrite/builder.h"

namespace stagecut {
namespace {

class Lister {
 public:
  Lister(const Setup& setup, const Flow& flow, const Analysis& analysis, const Program& program)
      : setup_(setup),
        flow_(flow),
        analysis_(analysis),
        program_(program),
        machine_(machine_of(setup, setup.cluster.stages[program.stage].kind)) {}

  Listing run() && {
    for (const TensorId id : analysis_.stages[program_.stage].parameters)
      listing_.parameters.push_back({flow_.graph[id].name, flow_.slice(Flow::held(id)).shape});
    for (const PieceProgram& piece : program_.pieces) {
      for (const ProgramPart& part : piece.parts) add_part(part, piece.piece, Pass::Forward, listing_.forward);
    }
    for (const PieceProgram& piece : program_.pieces | std::views::reverse) {
      for (const ProgramPart& part : piece.parts | std::views::reverse)
        add_part(part, piece.piece, Pass::Backward, listing_.backward);
    }
    for (const ProgramPart& part : program_.updates) {
      for (const Step& step : part.routine.steps) add_step(part, step, PieceId{}, listing_.update);
    }
    return std::move(listing_);
  }

 private:
  void add_part(const ProgramPart& part, PieceId piece, Pass pass, std::vector<ListedStep>& steps) {
    for (const Step& step : part.routine.steps) {
      // Two pieces of one stage hand a tensor over without a message.
      const bool stays = step.exchange && step.exchange->stages == std::vector{program_.stage};
      if (runs_in(step.phase, pass) && !stays) add_step(part, step, piece, steps);
    }
  }

  void add_step(const ProgramPart& part, const Step& step, PieceId piece, std::vector<ListedStep>& steps) {
    const std::vector<BufferId>& tensors = step.outputs.empty() ? step.inputs : step.outputs;
    ListedStep listed{.phase = step.phase,
                      .op = step.op,
                      .name = unique(step_name(part, step)),
                      .result = tensors.empty() ? Type{} : part.routine.buffers[tensors.front()].type,
                      .inputs = mapped(step.inputs, [&](BufferId id) { return name_of_buffer(part, id); }),
                      .node = part.nodes[step.operation],
                      .piece = piece,
                      .layer = part.layer,
                      .seconds = seconds_of(step)};
    for (const BufferId id : step.outputs)
      listed.outputs.push_back(name_result(part, id, result_name(listed.name, length(listed.outputs))));
    if (step.is_traffic()) describe_traffic(step, listed);
    steps.push_back(std::move(listed));
  }

  double seconds_of(const Step& step) const {
    if (!step.exchange || step.exchange->stages.empty()) return step_s(machine_, step);
    const Exchange& exchange = *step.exchange;
    if (step.kind == StepKind::Collective) return stage_sum_s(setup_, exchange.stages, exchange.bytes);
    for (const Transfer& transfer : analysis_.transfers) {
      const auto ends = std::minmax({setup_.stage_of(transfer.from_piece), setup_.stage_of(transfer.to_piece)});
      if (transfer.tag == exchange.tag && ends == std::minmax({program_.stage, exchange.stages.front()}))
        return transfer.forward_s;
    }
    return 0;
  }

  void describe_traffic(const Step& step, ListedStep& listed) const {
    const std::vector<RankId> partners = partners_in(setup_, *step.exchange, program_.rank);
    listed.parallelism = step.exchange->parallelism;
    listed.timing = step.timing;
    listed.bytes = step.exchange->bytes;
    listed.tag = step.exchange->tag;
    if (step.kind == StepKind::Collective) {
      listed.group = partners;
    } else {
      listed.peer = partners.front();
    }
  }

  /// An operator has its node's name. Other steps are "node/Op", or "tensor/Op" if they only carry one.
  std::string step_name(const ProgramPart& part, const Step& step) const {
    const Node& node = flow_.graph[part.nodes[step.operation]];
    const bool is_view = step.op == "Reshape" && flow_.forms[part.nodes[step.operation]].def->family == Family::Reshape;
    if (step.op == node.op || is_view) return step.phase == Phase::Forward ? node.name : node.name + "/again";
    const bool carries =
        step.phase == Phase::Update || (step.exchange && (step.exchange->bucketed || !step.exchange->stages.empty()));
    if (!carries) return node.name + '/' + step.op;
    const BufferId carried = step.inputs.empty() ? step.outputs.front() : step.inputs.front();
    return flow_.tensor(part.routine.buffers[carried].version).name + '/' + step.op;
  }

  std::string unique(const std::string& name) {
    const int count = ++name_counts_[name];
    return count == 1 ? name : fmt::format("{}#{}", name, count);
  }

  /// A tensor's gradient is named after the tensor, since several steps may add to it.
  std::string name_result(const ProgramPart& part, BufferId id, const std::string& name) {
    const Buffer& buffer = part.routine.buffers[id];
    const bool is_shared = buffer.owner != Owner::Routine;
    if (buffer.owner == Owner::Rank || (buffer.content == Content::Gradient && buffer.version && is_shared))
      return name_of_buffer(part, id);
    if (is_shared) {
      shared_names_[buffer.version] = name;
      return name;
    }
    return own_names_.try_emplace({&part, id}, name).first->second;
  }

  std::string name_of_buffer(const ProgramPart& part, BufferId id) const {
    const Buffer& buffer = part.routine.buffers[id];
    if (buffer.constant) return fmt::format("{}", *buffer.constant);
    if (const auto own = own_names_.find({&part, id}); own != own_names_.end()) return own->second;
    if (!buffer.version) return "0";
    if (buffer.content == Content::Gradient) return flow_.tensor(buffer.version).name + ".grad";
    const auto shared = shared_names_.find(buffer.version);
    return shared == shared_names_.end() ? flow_.tensor(buffer.version).name : shared->second;
  }

  const Setup& setup_;
  const Flow& flow_;
  const Analysis& analysis_;
  const Program& program_;
  Machine machine_;
  Listing listing_{program_.rank, program_.stage};
  std::unordered_map<std::string, int> name_counts_;
  std::map<VersionId, std::string> shared_names_;
  std::map<std::pair<const ProgramPart*, BufferId>, std::string> own_names_;
};

}  // namespace

std::string ListedStep::partners_text() const {
  if (peer) return fmt::format("{} rank {}, tag {}", op == "Send" ? "to" : "from", peer, tag);
  if (group.empty()) return "";
  constexpr int kMostRanges = 4;
  const std::string ranges = as_ranges(indices_of(group));
  if (std::ranges::count(ranges, ',') < kMostRanges) return "ranks " + ranges;
  return fmt::format("{} ranks: {}, {}, … {}", group.size(), group[0], group[1], group.back());
}

std::string ListedStep::remark() const {
  Strings remarks;
  if (phase == Phase::Recompute) remarks.emplace_back("recomputed");
  if (phase == Phase::WeightGrad) remarks.emplace_back("weight half");
  if (parallelism && timing != Timing::Blocking) remarks.emplace_back("beside computation");
  return join(remarks, ", ");
}

double Listing::parameter_count() const {
  double count = 0;
  for (const ListedParameter& parameter : parameters) count += static_cast<double>(product(parameter.shape));
  return count;
}

Listing list_program(const Setup& setup, const Costs& costs, const Analysis& analysis, RankId rank) {
  const Program program = make_program(setup, costs, analysis, rank);
  return Lister(setup, costs.flow, analysis, program).run();
}

std::vector<StepGroup> group_by_layer(const Graph& graph, const Setup& setup, std::span<const ListedStep> steps) {
  std::vector<StepGroup> groups;
  for (auto first = steps.begin(), last = first; first != steps.end(); first = last) {
    last = std::find_if(first, steps.end(), [&](const ListedStep& step) {
      return step.layer != first->layer || step.piece != first->piece;
    });
    std::string title = first->layer >= 0 ? graph[graph.layers[first->layer]].path : "outside the layers";
    if (graph.layers.empty()) title = "all operators";
    if (std::all_of(first, last, [](const ListedStep& step) { return static_cast<bool>(step.peer); }))
      title = "between stages";
    if (setup.chunks > 1 && first->piece) title = fmt::format("piece {}, {}", first->piece, title);
    groups.push_back({std::move(title), {first, last}});
  }
  return groups;
}

}  // namespace stagecut
