#include "core/read/onnx/weights.h"

#include <fmt/core.h>

#include <array>
#include <unordered_map>
#include <unordered_set>

#include "core/base/lists.h"
#include "core/ops/registry.h"

namespace stagecut::onnx {
namespace {

/// Exporters name what they fold after the operation that made it, or by a number.
bool is_generated(const std::string& name) {
  const std::string stem = name.substr(0, name.find_last_not_of("0123456789_") + 1);
  const auto says = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  constexpr std::array kAtenNames = {"",     "val",   "cat",  "permute", "clone",       "arange",
                                     "ones", "zeros", "full", "repeat",  "masked_fill", "scalar_tensor",
                                     "t",    "alias", "index"};
  return says("/") || says("::") || says("const") || says("lifted") || name.starts_with('_') ||
         name.starts_with("new_") || contains(kAtenNames, stem) || find_op(stem) != nullptr;
}

bool is_weight(const ModelTensor& tensor, bool multiplied) {
  const std::string name = lower(tensor.name);
  const auto says = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  const bool single = std::ranges::all_of(*tensor.dims, [](const Dim& dim) { return dim.extent <= 1; });
  if (!is_float(*tensor.dtype)) {
    // Small integers are mostly shapes and indices, which quantised weights differ from by their type or their name.
    const bool is_matrix = tensor.dims->size() > 1 && bytes_of(*tensor.dtype) <= 1 && *tensor.dtype != DType::Bool;
    if (single || says("zero_point")) return false;
    return (says("quantized") && (says("weight") || says("bias"))) ||
           ((is_matrix || !tensor.values) && (multiplied || says("weight")));
  }
  const bool is_mask = says("mask") && !says("mask_token") && !says("weight") && !says("bias");
  const bool is_gpt2_mask = tensor.dims->size() == 4 && name.ends_with("attn.bias");
  if (says("inv_freq") || says("cos_cache") || says("sin_cache") || is_mask || is_gpt2_mask) return false;
  if (says("weight") || says("bias") || (multiplied && !single)) return true;
  if (tensor.dims->empty()) return false;
  return is_generated(name) ? !tensor.values && tensor.dims->size() == 1 : !single || says(".");
}

/// Whether a node's operand is in the place of a weight, or goes on to one.
bool is_multiplied(const ModelNode& node, int operand, const std::unordered_set<std::string_view>& multiplied) {
  const OpDef* def = find_op(node.op);
  if (def == nullptr) return false;
  if (node.op.starts_with("Gather")) return operand == 0;
  if (contains(std::array{"Transpose", "Cast", "Identity", "DequantizeLinear"}, node.op))
    return operand == 0 && multiplied.contains(node.outputs[0]);
  const bool weighs = contains(std::array{Family::MatMul, Family::Conv, Family::Norm}, def->family) ||
                      (def->family == Family::Other && def->work != nullptr);
  return (weighs || node.op == "PRelu") && (operand > 0 || node.op == "Einsum");
}

/// Beside weights in initializers, a Constant is one only by a name that a module gave it. Paddle's end in ".w_0".
bool may_be_weight(const ModelTensor& constant, bool holds_all_weights) {
  if (!constant.dims || !constant.dtype) return false;
  if (matches_any("*.w_* *.b_* *.weight *.bias", constant.name) && !contains(constant.name, '/')) return true;
  return holds_all_weights && !constant.values;
}

std::unordered_map<std::string, ModelTensor> vectors_in(const Model& model) {
  std::unordered_map<std::string, ModelTensor> vectors;
  for (const ModelTensor& tensor : model.tensors) {
    const bool is_source = tensor.kind == TensorKind::Constant || tensor.kind == TensorKind::Parameter;
    if (is_source && tensor.dims &&
        std::ranges::count_if(*tensor.dims, [](const Dim& dim) { return dim.extent > 1; }) == 1)
      vectors[tensor.name] = tensor;
  }
  return vectors;
}

}  // namespace

void find_weights(Model& model, std::span<ModelTensor> constants) {
  std::unordered_set<std::string_view> multiplied;
  std::unordered_set<std::string_view> statistics;
  for (const ModelNode& node : model.nodes | std::views::reverse) {
    for (int i = 0; i < length(node.inputs); ++i) {
      if (is_multiplied(node, i, multiplied)) multiplied.insert(node.inputs[i]);
      if (node.op == "BatchNormalization" && i >= 3) statistics.insert(node.inputs[i]);
    }
  }
  const auto mark = [&](ModelTensor& tensor) {
    const bool statistic = statistics.contains(tensor.name) || tensor.name.ends_with("running_mean") ||
                           tensor.name.ends_with("running_var");
    if (statistic || !is_weight(tensor, multiplied.contains(tensor.name))) return;
    tensor.kind = TensorKind::Parameter;
    tensor.trainable = is_float(*tensor.dtype);
  };
  std::ranges::for_each(model.tensors, mark);
  const auto is_matrix = [&](const ModelTensor& constant) {
    return multiplied.contains(constant.name) && !constant.values && constant.dims && constant.dims->size() > 1;
  };
  const bool in_constants = std::ranges::count(model.tensors, TensorKind::Parameter, &ModelTensor::kind) == 0 &&
                            std::ranges::any_of(constants, is_matrix);
  for (ModelTensor& constant : constants) {
    if (may_be_weight(constant, in_constants)) mark(constant);
  }
}

void restore_named_copies(Model& model) {
  const auto vectors = vectors_in(model);
  std::erase_if(model.nodes, [&](const ModelNode& node) {
    const bool is_copy = node.op == "Identity" && node.name.starts_with("Identity_") && node.inputs.size() == 1 &&
                         vectors.contains(node.inputs[0]);
    if (is_copy) model.tensors.emplace_back(vectors.at(node.inputs[0])).name = node.outputs[0];
    return is_copy;
  });
}

void restore_unnamed_copies(Model& model) {
  auto vectors = vectors_in(model);
  std::unordered_map<std::string, std::string> first_reader;  // its scope
  for (ModelNode& node : model.nodes) {
    for (std::string& input : node.inputs) {
      const auto vector = vectors.find(input);
      if (vector == vectors.end() || !vector->second.trainable || !contains(input, '.') || node.scope.empty()) continue;
      if (first_reader.try_emplace(input, node.scope).first->second == node.scope) continue;
      ModelTensor copy = vector->second;
      copy.name = fmt::format("{}{} (like {})", node.scope, input.substr(input.rfind('.')), input);
      input = copy.name;
      if (first_reader.try_emplace(copy.name, node.scope).second) model.tensors.push_back(std::move(copy));
    }
  }
}

}  // namespace stagecut::onnx
