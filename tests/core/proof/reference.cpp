#include "tests/core/proof/reference.h"

#include "core/base/lists.h"
#include "core/ops/registry.h"
#include "core/ops/shapes.h"
#include "tests/core/proof/kernels.h"

namespace stagecut::test {
namespace {

/// Two draws, so that equal values are rare, and with them the kinks at which a gradient is a matter of taste.
Values random_values(const Type& type, Dice& dice, int integers_below) {
  const int top = type.dtype == DType::Bool ? 1 : integers_below - 1;
  return tabulate(type.shape, [&](const Ints&) {
    const double coarse = dice.real();
    return is_float(type.dtype) ? (coarse + (dice.real() / 1000)) / 2 : dice.between(0, top);
  });
}

Outcome run_exercise(const Graph& graph, const Exercise& exercise, bool differentiates) {
  Tape tape;
  Table<TensorId, Reals> values(graph.tensors.size());
  for (const TensorId id : graph.tensors.ids()) {
    if (graph[id].producer || graph[id].kind == TensorKind::Input) continue;
    const Values& weight = exercise.weights.at(graph[id].name);
    values[id] = differentiates && graph[id].is_trainable() ? tape.variables(weight) : constants(weight);
  }
  Outcome outcome{.weights = exercise.weights};
  Real loss;
  for (const Named& inputs : exercise.micro_batches) {
    Named& outputs = outcome.outputs.emplace_back();
    for (const TensorId id : graph.tensors.ids()) {
      if (graph[id].kind == TensorKind::Input) values[id] = constants(inputs.at(graph[id].name));
    }
    for (const NodeId id : graph.nodes.ids()) {
      const auto results =
          run_kernel(call_of(graph, id), mapped(graph[id].inputs, [&](TensorId input) { return values[input]; }));
      for (int i = 0; i < length(graph[id].outputs); ++i) {
        const Tensor& tensor = graph[graph[id].outputs[i]];
        values[graph[id].outputs[i]] = results.at(i);
        if (!tensor.is_output) continue;
        outputs[tensor.name] = values_of(results[i]);
        if (is_float(tensor.type.dtype))
          loss += dot(results[i], exercise.output_weights.at(tensor.name)) / length(exercise.micro_batches);
      }
    }
  }
  outcome.loss = loss.value;
  const Values slopes = tape.slopes_of(loss);
  for (const TensorId id : graph.tensors.ids()) {
    if (!differentiates || !graph[id].is_trainable()) continue;
    const std::string& name = graph[id].name;
    outcome.gradients[name] = slopes_along(values[id], slopes);
    outcome.weights[name] = updated(outcome.weights[name], outcome.gradients[name]);
  }
  return outcome;
}

}  // namespace

Exercise random_exercise(const Graph& graph, int micro_batches, Dice& dice, int integers_below) {
  Exercise exercise{.micro_batches = std::vector<Named>(micro_batches)};
  for (const Tensor& tensor : graph.tensors) {
    if (tensor.is_output) exercise.output_weights[tensor.name] = random_values({tensor.type.shape}, dice, 0);
    if (tensor.kind == TensorKind::Input) {
      for (Named& inputs : exercise.micro_batches)
        inputs[tensor.name] = random_values(tensor.type, dice, integers_below);
    } else if (!tensor.producer) {
      exercise.weights[tensor.name] = tensor.values.value_or(random_values(tensor.type, dice, integers_below));
    }
  }
  return exercise;
}

Outcome train_whole(const Graph& graph, const Exercise& exercise) {
  return run_exercise(graph, exercise, true);
}

Values updated(Values weight, const Values& gradient) {
  for (int i = 0; i < length(weight); ++i) weight[i] -= gradient.at(i) / (1 + std::abs(gradient[i]));
  return weight;
}

double gradient_error(const Graph& graph, const Exercise& exercise, const Outcome& outcome, Dice& dice) {
  constexpr double kNudge = 1e-7;
  double worst = 0;
  for (const auto& [name, gradient] : outcome.gradients) {
    const Values direction = random_values({{length(gradient)}}, dice, 0);
    const auto loss_at = [&, &weight = name](double distance) {
      Exercise moved = exercise;
      for (int i = 0; i < length(direction); ++i) moved.weights[weight][i] += distance * direction[i];
      return run_exercise(graph, moved, false).loss;
    };
    const double slope = dot(constants(gradient), direction).value;
    worst = std::max(worst,
                     std::abs(((loss_at(kNudge) - loss_at(-kNudge)) / (2 * kNudge)) - slope) / (1 + std::abs(slope)));
  }
  return worst;
}

}  // namespace stagecut::test
