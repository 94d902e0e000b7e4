#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/ids.h"
#include "core/graph/attrs.h"
#include "core/graph/kernel_traits.h"
#include "core/ops/rule.h"

namespace stagecut {

using Types = std::vector<Type>;

/// An operator applied to operands of given types: the whole tensors, or one device's slices.
struct Call {
  std::string op;
  Attrs attrs;
  Types inputs;
  Types outputs;    ///< empty while they are being inferred
  int results = 0;  ///< how many results the file names; 0 if it does not say

  const Shape& shape(int input) const { return inputs[input].shape; }
  const Shape& result_shape() const { return outputs.front().shape; }
};

/// `batches` products of an m x k by a k x n matrix.
struct Product {
  double batches = 0;
  double m = 0;
  double n = 0;
  double k = 0;

  double flops() const { return 2 * batches * m * n * k; }
};

/// What a call does beyond reading its operands and writing its results once.
struct Work {
  Product product;
  bool streamed = false;     ///< flash attention: its scores never reach memory, so the backward pass redoes them
  double useful_share = 1;   ///< of the product; a causal mask lets a kernel skip half
  double extra_bytes = 0;    ///< more memory traffic; negative if an operand is read only in part
  double kept_bytes = 0;     ///< kept for the backward pass besides operands and results: masks, indices, statistics
  double scratch_bytes = 0;  ///< needed only while it runs
  KernelTraits traits;       ///< those of its node
};

/// The tensors that an operator's backward pass reads, as PyTorch's autograd has it.
enum class Keep : uint8_t {
  Nothing,
  First,     ///< the first operand
  Inputs,    ///< every operand
  Output,    ///< the first result
  Opposite,  ///< of the first two operands, each only if the other gets a gradient, as in a product
  Rest,      ///< every operand but the first, such as indices
};

/// How an operator uses memory. A `Normal` one reads its operands and writes its results, going forward and back.

enum class Traffic : uint8_t {
  Normal,
  Alias,     ///< the result is the operand's own storage, seen differently
  None,      ///< the result is part of the operand, and nothing is copied
  PassBack,  ///< the gradient goes through unchanged
};

/// The groups of operators that searches and rewrites treat alike.
enum class Family : uint8_t {
  Other,
  Unary,
  Binary,
  MatMul,
  Conv,
  Attention,
  Softmax,
  Norm,
  Reduce,
  Gather,
  Reshape,
  Rearrange,
  Dropout,
  Loss,
  Dataset,
  Routing,
};

/// Writes the forward steps with which one device runs its part of a sharded operator. The backward steps follow from
/// the definitions of the operators that it uses.
class Lowering {
 public:
  virtual ~Lowering() = default;

  /// The call on whole tensors, and on this device's slices.
  virtual const Call& whole() const = 0;
  virtual const Call& local() const = 0;
  virtual const Rule& rule() const = 0;
  virtual const std::vector<BufferId>& inputs() const = 0;
  /// Into how many parts a factor of the rule is split, and which of them this device has.
  virtual int64_t count(int factor) const = 0;
  virtual int64_t coordinate(int factor) const = 0;

  /// A step of another operator, with one result.
  virtual BufferId emit(std::string_view op, std::vector<BufferId> operands, Attrs attrs) = 0;
  /// The operator itself, under the name `op`, on `operands` and with `attrs` in place of its own.
  virtual std::vector<BufferId> run_as(std::string_view op, std::vector<BufferId> operands, Attrs attrs) = 0;
  virtual BufferId scalar(double value, DType dtype) = 0;
  /// Combines `tensor` across the devices that split Synced factors. `how` is Sum or Max. A maximum gets no gradient,
  /// so it may serve only as a shift that cancels out.
  virtual BufferId synchronise(BufferId tensor, Role how) = 0;
  /// Widens dimension `dim` by the borders of the neighbours along `factor`, and by zeros at the two ends.
  virtual BufferId exchange_halo(BufferId tensor, int factor, int dim, int64_t before, int64_t after) = 0;

  BufferId emit(std::string_view op, std::vector<BufferId> operands) { return emit(op, std::move(operands), {}); }

  /// `run_as` under the operator's own name.
  std::vector<BufferId> run(std::vector<BufferId> operands, Attrs attrs) {
    return run_as(whole().op, std::move(operands), std::move(attrs));
  }

  /// The number of devices over which factors of this role are split.
  int64_t count(Role role) const {
    int64_t devices = 1;
    for (int f = 0; f < static_cast<int>(rule().factors.size()); ++f)
      devices *= rule().factors[f].role == role ? count(f) : 1;
    return devices;
  }
};

/// Everything that the product knows about one operator. Functions throw an Error when operands do not fit.
struct OpDef {
  std::string_view name;     ///< ONNX's, where it has one
  std::string_view aliases;  ///< separated by spaces
  Family family = Family::Other;
  int operands = 1;  ///< the least number of tensors that it reads

  /// The attributes that constant operands become, by position and separated by spaces. "-" stays a tensor.
  std::string_view folds;

  /// Rewrites any dialect's attributes into the ones that the other functions read. Idempotent; may be null.
  void (*normalise)(Call&) = nullptr;

  /// The types of all results, optional ones included.
  Types (*infer)(const Call&) = nullptr;
  bool all_results = false;  ///< none is optional; otherwise only as many are kept as the file names

  Rule (*rule)(const Call&) = nullptr;
  Keep keep = Keep::Nothing;
  Traffic traffic = Traffic::Normal;
  Work (*work)(const Call&) = nullptr;  ///< null if it only reads its operands and writes its results

  /// The values of the results, for folding small constants. May be empty.
  std::function<std::vector<Values>(const Call&, std::span<const Values>)> evaluate;
  bool reads_only_shapes = false;  ///< `evaluate` needs no values

  /// Null if a device just runs the operator on its slices.
  std::vector<BufferId> (*lower)(Lowering&) = nullptr;
};

}  // namespace stagecut
