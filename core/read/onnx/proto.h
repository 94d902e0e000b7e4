#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "core/graph/model.h"

/// The parts of ONNX's protobuf schema that matter here. Weights are skipped, never read.
namespace stagecut::onnx {

struct Graph;

struct Attribute {
  std::string name;
  std::optional<Attrs::Value> value;
  std::optional<ModelTensor> tensor;
  std::string reference;  ///< inside a function: the call's attribute that it stands for
  std::shared_ptr<const Graph> graph;
  Strings captures;                  ///< of a subgraph: the outer tensors that it reads
  std::vector<ModelTensor> weights;  ///< of a subgraph
};

/// Where a node runs under one of the file's device configurations.
struct Placement {
  std::string configuration;
  std::optional<int> stage;
  std::vector<TensorSplit> splits;
};

struct Node {
  std::string name;
  std::string op;
  std::string domain;
  std::string overload;
  Strings inputs;
  Strings outputs;
  std::vector<Attribute> attributes;
  std::string name_scopes;  ///< the dynamo exporter's list of module paths, as Python
  std::vector<Placement> placements;
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<ModelTensor> initializers;
  std::vector<ModelTensor> inputs;
  std::vector<ModelTensor> outputs;
  std::vector<ModelTensor> value_infos;
};

struct Function {
  std::string name;
  std::string domain;
  std::string overload;
  Strings inputs;
  Strings outputs;
  std::vector<Attribute> defaults;
  std::vector<Node> nodes;
};

struct File {
  int64_t opset = 0;  ///< of the default domain
  Graph graph;
  std::vector<Function> functions;
  Strings configurations;
};

File parse(std::string_view bytes);

}  // namespace stagecut::onnx
