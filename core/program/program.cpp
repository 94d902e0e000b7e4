#include "core/program/program.h"

#include "core/analysis/update.h"
#include "core/base/error.h"
#include "core/base/lists.h"

namespace stagecut {
namespace {

/// Writes the steps at one end of a piece.
class BorderWriter {
 public:
  BorderWriter(const Setup& setup, const Flow& flow) : setup_(setup), flow_(flow) {}

  void add_entry(const Transfer& transfer) {
    add_message(StepKind::Receive, Content::Value, transfer, transfer.from_piece, transfer.reader);
    if (transfer.returns_gradient)
      add_message(StepKind::Send, Content::Gradient, transfer, transfer.from_piece, transfer.reader);
  }

  void add_exit(const Transfer& transfer) {
    const NodeId maker = flow_.graph[transfer.tensor].producer;
    add_message(StepKind::Send, Content::Value, transfer, transfer.to_piece, maker);
    if (transfer.returns_gradient)
      add_message(StepKind::Receive, Content::Gradient, transfer, transfer.to_piece, maker);
  }

  void add_loss(TensorId output) {
    add({.phase = Phase::InputGrad,
         .op = "LossGradient",
         .attrs = {{"divisor", Ints{loss_divisor(setup_)}}},
         .outputs = {buffer_for(output, Content::Gradient)}},
        flow_.graph[output].producer);
  }

  ProgramPart finish() && { return std::move(part_); }

 private:
  BufferId buffer_for(TensorId tensor, Content content) {
    const Type slice = flow_.slice(Flow::held(tensor));
    Table<BufferId, Buffer>& buffers = part_.routine.buffers;
    return buffers.add({slice, slice.bytes(), content, Owner::Piece, BufferId{buffers.size()}, Flow::held(tensor)});
  }

  void add(Step step, NodeId node) {
    step.operation = length(part_.nodes);
    part_.nodes.push_back(node);
    part_.routine.steps.push_back(std::move(step));
  }

  void add_message(StepKind kind, Content content, const Transfer& transfer, PieceId other_end, NodeId node) {
    Step step{.kind = kind,
              .phase = content == Content::Value ? Phase::Forward : Phase::InputGrad,
              .timing = setup_.habits.overlap.pipeline ? Timing::Beside : Timing::Blocking,
              .op = kind == StepKind::Send ? "Send" : "Receive",
              .exchange = Exchange{.parallelism = Parallelism::Pipeline,
                                   .stages = {setup_.stage_of(other_end)},
                                   .bytes = transfer.bytes,
                                   .tag = transfer.tag}};
    std::vector<BufferId>& carried = kind == StepKind::Send ? step.inputs : step.outputs;
    carried.push_back(buffer_for(transfer.tensor, content));
    add(std::move(step), node);
  }

  const Setup& setup_;
  const Flow& flow_;
  ProgramPart part_;
};

PieceProgram piece_program(const Setup& setup, const Flow& flow, const Analysis& analysis, PieceId piece, int shard) {
  BorderWriter entry(setup, flow);
  BorderWriter exit(setup, flow);
  for (const Transfer& transfer : analysis.transfers) {
    if (!transfer.parameter && transfer.to_piece == piece) entry.add_entry(transfer);
    if (!transfer.parameter && transfer.from_piece == piece) exit.add_exit(transfer);
  }
  for (const TensorId id : flow.graph.tensors.ids()) {
    const Tensor& tensor = flow.graph[id];
    if (tensor.is_output && tensor.producer && flow.has_gradient(id) &&
        analysis.placement.home(tensor.producer) == piece)
      exit.add_loss(id);
  }

  PieceProgram program{piece, {std::move(entry).finish()}};
  for (const Portion& portion : analysis.pieces[piece].portions) {
    const std::vector<OperationId> operations = portion.operations(flow);
    program.parts.push_back({lower_segment(flow, operations, portion.ports(flow), portion.mode, shard).routine,
                             mapped(operations, [&](OperationId id) { return flow.operations[id].node; }),
                             flow.segments[portion.segment].layer});
  }
  program.parts.push_back(std::move(exit).finish());
  return program;
}

std::vector<ProgramPart> update_parts(const Setup& setup, const Flow& flow, const Analysis& analysis, StageId stage) {
  auto tied = tied_parameters(setup, analysis.transfers);
  std::vector<ProgramPart> parts;
  for (const TensorId id : analysis.stages[stage].parameters) {
    const Tensor& tensor = flow.graph[id];
    Routine routine = StoredTensor(flow.rules, tensor, flow.layout(Flow::held(id)), Flow::held(id)).update(tied[id]);
    const NodeId reader = *std::ranges::find_if(tensor.consumers, [&](NodeId each) {
      return std::ranges::any_of(analysis.placement.pieces_of(each),
                                 [&](PieceId piece) { return setup.stage_of(piece) == stage; });
    });
    if (!routine.steps.empty()) parts.push_back({std::move(routine), {reader}, flow.graph[reader].layer});
  }
  return parts;
}

}  // namespace

Program make_program(const Setup& setup, const Costs& costs, const Analysis& analysis, RankId rank) {
  if (!rank || rank.index >= setup.devices())
    fail("--rank: there is no rank {}; the plan has ranks 0 to {}", rank, setup.devices() - 1);
  for (const Transfer& transfer : analysis.transfers) {
    if (transfer.goes_back() && setup.stage_of(transfer.from_piece) == setup.stage_of(transfer.to_piece))
      fail("{} needs a result that its own stage makes only later, so there is no order in which to run them",
           costs.flow.graph[transfer.reader].name);
  }
  Program program{rank, StageId{rank.index / (setup.replicas * setup.shards)}};
  for (const PieceId piece : analysis.stages[program.stage].pieces)
    program.pieces.push_back(piece_program(setup, costs.flow, analysis, piece, rank.index % setup.shards));
  program.updates = update_parts(setup, costs.flow, analysis, program.stage);
  return program;
}

std::vector<RankId> partners_in(const Setup& setup, const Exchange& exchange, RankId rank) {
  const int ranks = setup.replicas * setup.shards;
  const int position = rank.index % ranks;
  if (!exchange.stages.empty())
    return mapped(exchange.stages, [&](StageId stage) { return setup.rank_of(stage, 0, position); });
  return mapped(group_along(exchange.axes, position),
                [&](int member) { return RankId{rank.index - position + member}; });
}

int64_t loss_divisor(const Setup& setup) {
  return int64_t{setup.micro_batches} * setup.replicas;
}

}  // namespace stagecut
