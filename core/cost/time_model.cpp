#include "core/cost/time_model.h"

#include "core/base/lists.h"
#include "core/ops/registry.h"
#include "core/step/exchange_steps.h"
#include "core/step/experts.h"
#include "core/step/operator_steps.h"

namespace stagecut {

TimeModel::TimeModel(const Graph& graph, const Request& request, const Setup& setup)
    : graph_(graph),
      rules_(step_rules(request, setup)),
      machine_(machine_of(setup, DeviceKind{0})),
      micro_batches_(setup.micro_batches) {}

Price TimeModel::price_of(const Routine& routine, double times) const {
  Price price;
  for (const Step& step : routine.steps) {
    const double seconds = times * step_s(machine_, step);
    price.total += seconds;
    if (step.is_traffic()) price.communication += seconds;
  }
  return price;
}

/// The call as one device makes it, with slices for operands and results.
Call TimeModel::local_call(const Form& form, const Sharding& sharding) const {
  Call local{.op = form.call.op, .attrs = form.call.attrs, .results = form.call.results};
  for (int i = 0; i < length(sharding.inputs); ++i) {
    const Tensor& operand = graph_[graph_[form.example].inputs[i]];
    // Spreading experts over replicas leaves each device fewer experts, but brings it their tokens from as many more
    // replicas. So only the weights shrink, and the tokens' slices stay as they are.
    local.inputs.push_back(operand.experts ? stored(operand, sharding.inputs[i]).slice()
                                           : slice_of(operand.type, sharding.inputs[i]));
  }
  for (int i = 0; i < length(sharding.outputs); ++i)
    local.outputs.push_back(slice_of(form.call.outputs[i], sharding.outputs[i]));
  return local;
}

Price TimeModel::node(const Form& form, const Strategy& strategy, const Sharding& sharding) const {
  const Node& example = graph_[form.example];
  Call local = local_call(form, sharding);
  RoutineWriter writer(rules_);
  const auto operands = mapped(indices(length(local.inputs)), [&](int i) {
    const Tensor& operand = graph_[example.inputs[i]];
    return writer.add_buffer({std::move(local.inputs[i])},
                             {.learns = operand.needs_gradient, .accumulates = operand.is_trainable()});
  });
  for (const BufferId result : write_operator(writer, {form, strategy, operands, std::move(local.outputs)})) {
    if (writer.learning(result).learns) writer.gradient_to_write(result);
  }
  writer.go_back(0);
  return price_of(std::move(writer).finish(), micro_batches_);
}

double TimeModel::state_bytes(const Form& form, const Sharding& sharding) const {
  return rules_.training && form.has_backward ? work_of(*form.def, local_call(form, sharding)).kept_bytes : 0;
}

StoredTensor TimeModel::stored(const Tensor& tensor, const Layout& layout) const {
  return {rules_, tensor, tensor.experts ? with_experts_dealt(rules_.mesh, tensor.type.shape, layout) : layout};
}

Price TimeModel::parameter(const Tensor& tensor, const Layout& layout) const {
  const StoredTensor parameter = stored(tensor, layout);
  RoutineWriter writer(rules_);
  const BufferId weight = parameter.write_use(writer);
  if (parameter.trains()) writer.gradient_to_write(weight);
  if (rules_.training) writer.kept(weight, Phase::InputGrad);
  writer.go_back(0);
  const Price uses = price_of(std::move(writer).finish(), micro_batches_);
  const Price update = price_of(parameter.update(), 1);
  return {uses.total + update.total, uses.communication + update.communication};
}

Price TimeModel::edge(const Tensor& tensor, const Layout& from, const Layout& to, bool kept) const {
  // The `partial` of a result describes its value, and that of a parameter its gradient.
  const Layout source = tensor.producer ? resolved(from) : from;
  const bool resolves = source != from;
  if (!resolves && source == to) return {};
  const Cargo cargo{tensor.type};
  const Passage passage = resolves ? result_passage(rules_, cargo, from, to) : reader_passage(rules_, cargo, from, to);
  const auto seconds_of = [&](std::span<const Exchange> exchanges) {
    double seconds = 0;
    for (const Exchange& exchange : exchanges) seconds += exchange_s(machine_, exchange);
    return seconds;
  };
  double seconds = micro_batches_ * seconds_of(passage.forward);
  if (rules_.training && tensor.needs_gradient) {
    // An activation's gradient travels for each micro-batch. That of a tensor derived from weights alone travels once a
    // step, with the gradient of the parameter that it comes from.
    seconds += (tensor.from_data ? micro_batches_ : 1) * seconds_of(passage.backward);
    if (kept && passage.gathers_again) seconds += micro_batches_ * exchange_s(machine_, passage.forward.back());
  }
  return {seconds, seconds};
}

}  // namespace stagecut
