#pragma once

#include <span>

#include "core/graph/model.h"

/// ONNX does not say which initializers are weights, so that is told from their names and their use.
namespace stagecut::onnx {

/// Makes parameters of those among the model's tensors, which must all be initializers still. Masks and tables stay
/// constants. `constants` are the values of Constant nodes, in which some exporters hold the weights.
void find_weights(Model& model, std::span<ModelTensor> constants);

/// Exporters store equal initializers once, and an untrained model's biases and norm scales are all equal. The legacy
/// exporter names each lost one in an Identity, which becomes an initializer again.
void restore_named_copies(Model& model);

/// The dynamo exporter leaves no such trace, so each other module that reads a module's vector gets one of its own.
void restore_unnamed_copies(Model& model);

}  // namespace stagecut::onnx
