#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/problem.h"
#include "core/base/text.h"
#include "core/graph/annotations.h"
#include "core/graph/attrs.h"
#include "core/graph/kernel_traits.h"
#include "core/graph/node_part.h"
#include "core/graph/transformer_spec.h"

namespace stagecut {

/// One extent as a file gives it: a number, a name ("batch") or an expression. That is a sum of products
/// ("batch*sequence + 1"), or a call of Add, Mul, Pow, FloorDiv, CeilDiv, Mod, Max or Min ("FloorDiv(sequence,2)").
struct Dim {
  int64_t extent = -1;  ///< negative unless it is a number
  std::string symbol;
};

enum class TensorKind : uint8_t {
  Input,      ///< data, read at no cost by each piece that needs it
  Parameter,  ///< a weight, trainable or not
  Constant,   ///< a mask, a table or a shape
  Result,     ///< made by a node
};

struct ModelTensor {
  std::string name;
  TensorKind kind = TensorKind::Result;
  std::optional<std::vector<Dim>> dims;
  std::optional<DType> dtype;
  bool trainable = false;
  bool experts = false;  ///< a parameter whose first dimension stacks experts
  std::optional<Values> values;
};

/// Attributes whose numbers depend on the symbolic dimensions.
using SizedAttrs = std::map<std::string, std::vector<Dim>>;

struct ModelNode {
  std::string name;
  std::string op;  ///< as the file spells it
  Strings inputs;  ///< an empty name is an optional operand that was left out
  Strings outputs;
  Attrs attrs;
  std::string scope;  ///< a dotted module path
  KernelTraits kernel;
  Annotations notes;
  Strings members;  ///< the nodes that were fused into this one
  NodePart part;
  SizedAttrs sized_attrs;
  bool only_moves_data = false;  ///< it needs no definition, since its stored shapes say all that it costs
};

/// What to do when a shape that the file stores for a result differs from the inferred one.
enum class StoredShapes : uint8_t {
  MustAgree,  ///< a person typed it, so one of the two is a mistake
  Fallback,   ///< it may be stale, or hold for other dims
  Win,        ///< the framework worked it out, and knows its own operators better
};

/// What a file says about the plan. Options override it.
struct PlanHints {
  std::optional<int> stages;
  std::optional<int> micro_batches;
  std::optional<double> memory_bytes;  ///< for a profile: all of it is usable
  bool inference = false;
};

struct OpenedLaunch;

/// What a file said, in terms that no longer depend on its format. Names are not resolved yet.
struct Model {
  std::string name;
  std::string format;                ///< for people: "ONNX"
  std::string text;                  ///< of a small text file, so that a report can carry it
  std::vector<ModelTensor> tensors;  ///< sources, and the stored types of results
  std::vector<ModelNode> nodes;      ///< in any order
  Strings outputs;                   ///< none: whatever nothing reads
  Strings layers;                    ///< none: found from the scopes
  StoredShapes stored_shapes = StoredShapes::MustAgree;
  bool exported = false;          ///< written by an exporter, which spells out operators and leaves dead nodes
  bool is_torch_program = false;  ///< its norms, rotations and attention are those that trainers run as one kernel each
  std::map<std::string, int64_t> traced_dims;  ///< all symbolic dimensions with the extents of the export, if it says
  std::optional<TransformerSpec> transformer;  ///< in place of nodes, which then depend on the request
  PlanHints hints;
  std::shared_ptr<const OpenedLaunch> launch;  ///< the one that it was opened from or with, if any
  std::vector<Problem> problems;               ///< what could not be imported
};

/// Dims that are all numbers.
inline std::vector<Dim> fixed_dims(const Shape& shape) {
  std::vector<Dim> dims;
  for (const int64_t extent : shape) dims.push_back({.extent = extent});
  return dims;
}

}  // namespace stagecut
