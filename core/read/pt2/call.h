#pragma once

#include <unordered_map>

#include "core/read/pt2/sizes.h"

namespace stagecut::pt2 {

/// A tensor of the Model.
struct Value {
  std::string name;
  std::vector<Dim> dims;
  DType dtype = DType::Float32;

  int64_t rank() const { return std::ssize(dims); }
};

/// What the archive's names mean within one graph, or within one call of a subgraph.
struct Frame {
  Json graph;
  std::string prefix;                                            ///< makes its names unique in the Model
  std::string scope;                                             ///< of nodes that have none
  std::unordered_map<std::string_view, Json> types;              ///< the archive's entry for each tensor
  std::unordered_map<std::string_view, Json> numbers;            ///< and for each symbolic integer
  std::unordered_map<std::string_view, Value> values;            ///< the Model's tensor that each name now stands for
  std::unordered_map<std::string_view, std::string_view> bases;  ///< the tensor that each view is of

  Frame(Json its_graph, std::string its_prefix, std::string outer_scope);

  /// What the archive says of a tensor, under its name in the Model.
  Value declared(std::string_view name, const Sizes& sizes) const;
  const Value& value(std::string_view name) const;
};

/// The names of the tensors in an argument or a result, which may be a list. One that is left out of a list is empty.
std::vector<std::string_view> tensor_names(Json argument);

/// One node of the archive, and the means to write the Model's nodes for it. Arguments are found by name, since the
/// archive leaves out defaults. A translation must end in one of the `make` functions, which define its results.
class AtenCall {
 public:
  AtenCall(Json node, Frame& frame, const Sizes& sizes, Model& model);

  /// Without its namespace, its overload, and the underscore of one that works in place: "add".
  std::string_view op() const { return op_; }
  bool is_in_place() const { return is_in_place_; }
  const std::string& scope() const { return scope_; }
  const std::vector<Value>& results() const { return results_; }
  const Value& result() const { return results_.front(); }

  // `names` are separated by blanks, and the first that is there counts.
  bool has(std::string_view names) const { return argument(names).has_value(); }
  std::vector<Value> tensors(std::string_view names) const;  ///< of all of them, in that order
  std::vector<Value> all_tensors() const;
  Value first() const;  ///< the first tensor among its arguments
  std::string_view first_name() const;
  /// A number becomes a constant.
  Value operand(std::string_view names);
  /// One for a single number, and none if it is absent.
  std::vector<Dim> sizes(std::string_view names) const;
  /// As `sizes`, where a symbolic one reads as 0.
  Ints integers(std::string_view names, const Ints& otherwise = {}) const;
  int64_t integer(std::string_view names, int64_t otherwise) const;
  /// Counted from the front of a tensor of that rank.
  int64_t axis(std::string_view names, int64_t otherwise, int64_t rank) const;
  double real(std::string_view names, double otherwise) const;
  std::string text(std::string_view names) const;
  std::optional<Json> argument(std::string_view names) const;

  /// Adds an intermediate node, and returns its result, which has the type of its first input.
  Value step(std::string_view op, const std::vector<Value>& inputs, std::vector<Dim> dims, Attrs attrs = {},
             SizedAttrs sized = {});

  /// Adds a node that makes all the call's results.
  void make_all(std::string_view op, const std::vector<Value>& inputs, Attrs attrs = {}, SizedAttrs sized = {});
  /// Adds a node that makes the first result. Any others are statistics or indices, and become constants.
  void make(std::string_view op, const std::vector<Value>& inputs, Attrs attrs = {}, SizedAttrs sized = {});
  /// Lets the results be these existing tensors, without a node. Any further results become constants.
  void make_same_as(const std::vector<Value>& values);
  void make_constants(size_t from = 0);
  /// Adds an opaque node under the operator's own name. Unless it `only_moves_data`, the user is warned of it.
  void make_box(bool only_moves_data, const std::vector<Value>& inputs);

  /// After a call that worked in place on a view: makes later readers of the view's base depend on this result.
  void update_base();
  /// Records that the results are views of the first tensor, for `update_base`.
  void note_view();

 private:
  void add_node(std::string_view op, const std::vector<Value>& inputs, std::span<const Value> outputs, Attrs attrs,
                SizedAttrs sized);
  void add_tensor(const Value& value, TensorKind kind);
  Dim size_of(Json argument) const;

  Json node_;
  Frame& frame_;
  const Sizes& sizes_;
  Model& model_;
  std::string_view op_;
  bool is_in_place_ = false;
  std::string scope_;
  std::vector<std::string_view> result_names_;
  std::vector<Value> results_;
  int steps_ = 0;
};

/// Writes the nodes for any operator but those that hold graphs.
void translate(AtenCall& call);

// Each returns whether the operator is one of its own.
bool translate_view(AtenCall& call);
bool translate_arithmetic(AtenCall& call);
bool translate_layer(AtenCall& call);

/// Whether the operator is one of some names, which blanks separate.
bool is_one_of(const AtenCall& call, std::string_view names);

}  // namespace stagecut::pt2
