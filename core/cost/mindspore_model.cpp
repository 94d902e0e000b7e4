#include "core/cost/mindspore_model.h"

#include <numeric>

#include "core/base/lists.h"
#include "core/sharding/redistribute.h"

namespace stagecut {
namespace {

/// What MindSpore calls an operator's computation: the bytes of its operands' slices, and not its FLOPs. The factors
/// here and in the rest of this file are MindSpore's own, from the operator costs of its auto_parallel
/// package, and are kept so that the costs match its numbers.
double operand_cost(const Form& form, const Values& inputs, double output, double forward_comm) {
  const double all = std::accumulate(inputs.begin(), inputs.end(), 0.0);
  switch (form.def->family) {
    case Family::MatMul: return all + forward_comm;
    case Family::Unary:
    case Family::Rearrange: return inputs[0];
    case Family::Softmax: return output;
    case Family::Reduce: return inputs[0] + ((form.call.op == "ReduceMean" ? 2 : 1) * forward_comm);
    case Family::Dropout: return 1.125 * inputs[0];
    case Family::Gather: return forward_comm > 0 ? (3 * inputs[0]) + (7 * inputs[1]) : all;
    case Family::Reshape:
    case Family::Dataset: return 0;
    default: return all;
  }
}

}  // namespace

/// A small message costs a constant, and a larger one its bytes and a bias.
double MindSporeModel::with_latency(double bytes) const {
  if (bytes == 0) return 0;
  return bytes <= options_.mindspore.threshold ? options_.mindspore.constant : bytes + options_.mindspore.bias;
}

Price MindSporeModel::weighted(double compute, double communication) const {
  const double weighted_communication = options_.mindspore.beta * communication;
  return {(options_.mindspore.alpha * compute) + weighted_communication, weighted_communication};
}

Price MindSporeModel::node(const Form& form, const Strategy& /*strategy*/, const Sharding& sharding) const {
  const Call& call = form.call;
  const Family family = form.def->family;
  const Values inputs =
      mapped(indices(length(call.inputs)), [&](int i) { return slice_of(call.inputs[i], sharding.inputs[i]).bytes(); });
  const double output = slice_of(call.outputs[0], sharding.outputs[0]).bytes();
  const bool reduces = !sharding.outputs[0].partial.empty() &&
                       (family == Family::MatMul || family == Family::Reduce || family == Family::Gather);
  double forward = reduces ? output : 0;
  double compute = operand_cost(form, inputs, output, forward);
  double gradients = 0;
  for (int i = 0; i < length(inputs) && setup_.training; ++i) {
    const Tensor& operand = graph_[graph_[form.example].inputs[i]];
    const bool trained =
        operand.kind == TensorKind::Parameter && operand.needs_gradient && (family != Family::MatMul || i >= 1);
    if (trained && slice_count(sharding.inputs[i]) < setup_.shards) gradients += inputs[i];
  }
  // MindSpore breaks ties in favour of data parallelism, by taking 1 off each term.
  const bool data_parallel = !inputs.empty() && call.inputs[0].rank() > 0 &&
                             slice_of(call.inputs[0], sharding.inputs[0]).shape[0] * setup_.shards == call.shape(0)[0];
  for (double* term : {&compute, &forward, &gradients}) {
    if (data_parallel && *term > 1) --*term;
  }
  return weighted(compute, with_latency(forward) + (options_.mindspore.gamma * gradients));
}

Price MindSporeModel::edge(const Tensor& tensor, const Layout& from, const Layout& to, bool /*kept*/) const {
  const Moves moves = redistribute(resolved(from), to, options_.all_to_all);
  if (moves.empty()) return {};
  // With v bytes in the source's slice and n devices along a move's axes, MindSpore charges:
  //
  //   move      computation   forward   backward
  //   slice     v             0         0
  //   gather    2v            vn / 2    v / 2
  //   AllToAll  2v            2v        2v
  //
  // A gather or an AllToAll on any dimension but the first computes 2vn more, to split and join again. Reshaping costs
  // 2v, once.
  const UnifiedView view = unified_view(tensor.type.shape, from, moves);
  const double slice = slice_of(tensor.type, from).bytes();  // MindSpore never updates it between steps
  double compute = view.reshaped ? 2 * slice : 0;
  double forward = 0;
  double backward = 0;
  for (int i = 0; i < length(moves); ++i) {
    const double whole = slice * static_cast<double>(size_of(moves[i].axes));
    if (moves[i].motion == Motion::Slice) {
      compute += slice;
      continue;
    }
    compute += (2 * slice) + (view.on_first_dim[i] ? 0 : 2 * whole);
    forward += moves[i].motion == Motion::AllToAll ? 2 * slice : whole / 2;
    backward += moves[i].motion == Motion::AllToAll ? 2 * slice : slice / 2;
  }
  return weighted(compute, with_latency(forward) + (setup_.training ? with_latency(backward) : 0));
}

}  // namespace stagecut
