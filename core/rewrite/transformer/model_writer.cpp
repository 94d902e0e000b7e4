#include "core/rewrite/transformer/model_writer.h"

#include <fmt/core.h>

namespace stagecut {

std::string ModelWriter::input(std::string name, const Shape& shape, DType dtype) {
  model_.tensors.push_back({.name = name, .kind = TensorKind::Input, .dims = fixed_dims(shape), .dtype = dtype});
  return name;
}

std::string ModelWriter::constant(std::string name, const Shape& shape, DType dtype) {
  model_.tensors.push_back({.name = name, .kind = TensorKind::Constant, .dims = fixed_dims(shape), .dtype = dtype});
  return name;
}

std::string ModelWriter::parameter(const Module& name, const Shape& shape, bool experts) {
  model_.tensors.push_back({.name = name.path,
                            .kind = TensorKind::Parameter,
                            .dims = fixed_dims(shape),
                            .dtype = DType::BFloat16,
                            .trainable = true,
                            .experts = experts});
  return name.path;
}

std::string ModelWriter::module(const Module& module, std::string_view op, Strings inputs, Attrs attrs) {
  return add(module.path, module, op, std::move(inputs), std::move(attrs));
}

std::string ModelWriter::step(const Module& module, std::string_view name, std::string_view op, Strings inputs,
                              Attrs attrs) {
  return add((module / name).path, module, op, std::move(inputs), std::move(attrs));
}

Strings ModelWriter::results(int count) {
  ModelNode& node = model_.nodes.back();
  for (int i = 1; i < count; ++i) node.outputs.push_back(fmt::format("{}:{}", node.name, i));
  return node.outputs;
}

std::string ModelWriter::with_role(SplitRole role, std::string result) {
  model_.nodes.back().part.role = role;
  return result;
}

std::string ModelWriter::add(const std::string& name, const Module& scope, std::string_view op, Strings inputs,
                             Attrs attrs) {
  model_.nodes.push_back({.name = name,
                          .op = std::string(op),
                          .inputs = std::move(inputs),
                          .outputs = {name},
                          .attrs = std::move(attrs),
                          .scope = scope.path,
                          .part = part_});
  return name;
}

}  // namespace stagecut
