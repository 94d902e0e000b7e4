#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/base/ids.h"
#include "core/graph/model.h"

namespace stagecut {

struct Tensor {
  std::string name;
  Type type;
  TensorKind kind = TensorKind::Result;
  bool needs_gradient = false;  ///< a trainable parameter, or a float computed from one
  bool from_weights = false;    ///< a parameter, frozen or not, or a float computed from one
  bool from_data = false;       ///< depends on a graph input; if not, weights and constants alone decide it
  bool experts = false;         ///< a parameter whose first dimension stacks experts
  bool cast_to_fp8 = false;     ///< a parameter of an FP8 product
  bool is_output = false;
  NodeId producer;
  std::vector<NodeId> consumers;  ///< ascending, each once
  std::optional<Values> values;   ///< of a small constant

  bool is_trainable() const { return kind == TensorKind::Parameter && needs_gradient; }
  /// A parameter, or what is made of parameters and constants alone.
  bool is_weight() const { return from_weights && !from_data; }
};

struct Node {
  std::string name;
  std::string op;
  std::vector<TensorId> inputs;  ///< without the operands that were folded into attributes
  std::vector<TensorId> outputs;
  Attrs attrs;
  ScopeId scope;
  int layer = -1;
  int form = 0;           ///< equal for nodes with the same operator, attributes, types and kernel
  bool opaque = false;    ///< no definition applies, so only its stored shapes are known
  bool derived = false;   ///< computed from weights and constants alone, so any piece can compute it again
  bool combined = false;  ///< stands for parallel branches that were merged
  KernelTraits kernel;
  Annotations notes;
  Strings members;  ///< the fused nodes whose names it answers to
  NodePart part;
};

struct Scope {
  std::string path;  ///< "transformer.h.3.attn"; empty for the root
  ScopeId parent;
  int depth = 0;
  int layer = -1;  ///< the layer that it is, or is inside
  std::vector<ScopeId> children;
  std::vector<NodeId> nodes;  ///< directly in it

  std::string_view name() const { return std::string_view(path).substr(path.rfind('.') + 1); }
};

inline constexpr ScopeId kRootScope{0};

/// A bound model: a flat DAG whose nodes are numbered in an order in which they can run, and a tree of scopes.
/// GraphBuilder makes it, and nothing changes it afterwards.
struct Graph {
  std::string name;
  Table<NodeId, Node> nodes;
  Table<TensorId, Tensor> tensors;
  Table<ScopeId, Scope> scopes;
  std::vector<ScopeId> layers;  ///< in the order in which they run
  int forms = 0;

  std::map<std::string, int64_t> dims;  ///< the symbolic dimensions, as bound
  int64_t micro_batch_size = 1;
  std::optional<TransformerSpec> transformer;
  std::vector<std::pair<std::string, Shape>> folded;  ///< tensors that the file names, but that are gone
  std::vector<Problem> problems;

  std::unordered_map<std::string, NodeId> node_by_name;
  std::unordered_map<std::string, ScopeId> scope_by_path;

  const Node& operator[](NodeId id) const { return nodes[id]; }
  const Tensor& operator[](TensorId id) const { return tensors[id]; }
  const Scope& operator[](ScopeId id) const { return scopes[id]; }

  NodeId find_node(const std::string& node_name) const;
  ScopeId find_scope(const std::string& path) const;

  /// A path as transformers has it, as this graph has it, and the other way round. Any other stays as it is.
  std::string own_name(const std::string& path) const;
  std::string outer_name(const std::string& path) const;

  /// Calls `visit` with the producer of each input that has one.
  template <class Visit>
  void for_producers(NodeId id, const Visit& visit) const {
    for (const TensorId input : nodes[id].inputs) {
      if (tensors[input].producer) visit(tensors[input].producer);
    }
  }

  template <class Visit>
  void for_consumers(NodeId id, const Visit& visit) const {
    for (const TensorId output : nodes[id].outputs) {
      for (const NodeId consumer : tensors[output].consumers) visit(consumer);
    }
  }
};

}  // namespace stagecut
