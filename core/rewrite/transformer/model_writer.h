#pragma once

#include <string>
#include <string_view>

#include "core/graph/model.h"

namespace stagecut {

/// A module by its dotted path.
struct Module {
  std::string path;

  /// A child without a name is the module itself.
  Module operator/(std::string_view child) const { return {child.empty() ? path : path + '.' + std::string(child)}; }
};

/// Writes a Model in bfloat16, node by node. Tensors go by name, and a node's first result bears the node's own.
class ModelWriter {
 public:
  std::string input(std::string name, const Shape& shape, DType dtype = DType::Int64);
  std::string constant(std::string name, const Shape& shape, DType dtype);
  std::string parameter(const Module& name, const Shape& shape, bool experts = false);

  /// The one operator that a module consists of. The node bears the module's path.
  std::string module(const Module& module, std::string_view op, Strings inputs, Attrs attrs = {});

  /// One of several steps in a module's own code.
  std::string step(const Module& module, std::string_view name, std::string_view op, Strings inputs, Attrs attrs = {});

  /// Gives the last node `count` results, and returns them.
  Strings results(int count);

  /// Gives the last node a role, and hands on its result.
  std::string with_role(SplitRole role, std::string result);

  /// Says where the nodes that follow belong.
  void enter(bool in_tower, int tower_layer = -1) { part_ = {.in_tower = in_tower, .tower_layer = tower_layer}; }

  Model take() { return std::move(model_); }

 private:
  std::string add(const std::string& name, const Module& scope, std::string_view op, Strings inputs, Attrs attrs);

  Model model_;
  NodePart part_;
};

}  // namespace stagecut
