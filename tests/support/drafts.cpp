#include "tests/support/drafts.h"

#include "core/base/lists.h"
#include "core/options/options.h"
#include "core/read/read.h"
#include "core/rewrite/builder.h"
#include "tests/support/helpers.h"

namespace stagecut::test {

std::string Sketch::input(const std::string& name, const Shape& shape, DType dtype) {
  model.tensors.push_back({.name = name, .kind = TensorKind::Input, .dims = fixed_dims(shape), .dtype = dtype});
  return name;
}

std::string Sketch::weight(const std::string& name, const Shape& shape) {
  model.tensors.push_back({.name = name, .kind = TensorKind::Parameter, .dims = fixed_dims(shape), .trainable = true});
  return name;
}

std::string Sketch::op(const std::string& name, const std::string& op, const Strings& inputs, const Attrs& attrs,
                       int results) {
  model.nodes.push_back({name, op, inputs, mapped(indices(results), [&](int i) { return result_name(name, i); }), attrs,
                         name.substr(0, contains(name, '.') ? name.rfind('.') : 0)});
  return name;
}

std::string Sketch::linear(const std::string& name, const std::string& from, int64_t width) {
  return op(name, "MatMul", {from, weight(name + ".w", {width, width})});
}

Sketch chain_of(int layers, int64_t width) {
  Sketch sketch;
  std::string x = sketch.input("x", {width, width});
  for (int i = 0; i < layers; ++i) x = sketch.linear(fmt::format("layers.{}.fc", i), x, width);
  return sketch;
}

Request request_of(std::string_view options) {
  Request request;
  for (const std::string_view word : split(options, ' ')) {
    const size_t equals = word.find('=');
    if (!word.empty())
      set_option(request, word.substr(0, equals),
                 equals == std::string_view::npos ? "true" : std::string(word.substr(equals + 1)));
  }
  return request;
}

Solution plan_for(const Model& model, std::string_view options) {
  return solve(std::make_shared<const Model>(model), request_of(options));
}

Solution plan_for_sample(std::string_view name, std::string_view options) {
  Solution solution = plan_for(read_model(sample(name)), options);
  solution.model_path = sample(name);
  return solution;
}

Strings codes_of(const Solution& solution) {
  return mapped(solution.analysis->problems, [](const Problem& problem) { return std::string(name_of(problem.code)); });
}

std::string message_of(const Solution& solution, std::string_view code) {
  const auto found = std::ranges::find(solution.analysis->problems, code,
                                       [](const Problem& problem) { return name_of(problem.code); });
  return found == solution.analysis->problems.end() ? "" : found->message;
}

std::vector<int> layers_per_piece(const Solution& solution) {
  return mapped(solution.analysis->pieces, [](const PieceFigures& piece) { return length(piece.layers); });
}

std::vector<int> pieces_of(const Solution& solution, const std::string& node) {
  return indices_of(solution.analysis->placement.pieces_of(solution.graph->find_node(node)));
}

}  // namespace stagecut::test
