#pragma once

#include <string>
#include <string_view>

#include "core/graph/model.h"

/// Module paths, as PyTorch's two exporters leave them.
namespace stagecut::onnx {

/// From the legacy exporter's node name: "/layer1/layer1.0/conv1/Conv" gives "layer1.0.conv1".
std::string scope_from_name(std::string_view name);

/// From the dynamo exporter's "['', 'model', 'model.norm', 'mul']", whose last entry is the node itself.
std::string scope_from_list(std::string_view python);

/// Gives each of the nodes marked `lost` the scope of its weight, or else the one that its neighbours share.
void recover_scopes(Model& model, const std::vector<bool>& lost);

/// The legacy exporter calls the second run of "relu" "relu_1". This gives both the module's own name.
void merge_repeated_calls(Model& model);

}  // namespace stagecut::onnx
