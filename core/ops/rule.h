#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/graph/types.h"

namespace stagecut {

/// What splitting a factor does to an operator.
enum class Role : uint8_t {
  Free,    ///< nothing: each device computes its own part
  Fixed,   ///< it cannot be split
  Sum,     ///< the results are partial, and must be added
  Max,     ///< the results are partial, and the largest counts
  Min,     ///< the results are partial, and the smallest counts
  Synced,  ///< the operator exchanges statistics while it runs
};

/// One loop of an operator, like a letter of an einsum.
struct Factor {
  int64_t size = 1;
  Role role = Role::Free;
  std::string name;         ///< for people: "columns"
  bool contiguous = false;  ///< a device must hold one unbroken run of it
  int64_t halo = 0;         ///< elements that a device needs from its two neighbours together
  int64_t most = 0;         ///< if not 0, the largest split count
};

/// For each dimension of a tensor, its factors, major first. Whatever they leave of the extent is minor and unsplit.
using TensorFactors = std::vector<std::vector<int>>;

/// How a strategy written as tuples lays its factors out over the devices. It matters only to that notation.
struct Arrangement {
  std::vector<int> factors;   ///< the axes of the device matrix, slowest first
  bool repeat_first = false;  ///< which side the axis of repeated calculation joins
  int scatter_factor = -1;    ///< this factor's partial result is scattered over dimension 0, not all-reduced
};

/// How an operator may be sharded. Strategies, layouts and collectives all follow from this table.
struct Rule {
  std::vector<Factor> factors;
  std::vector<TensorFactors> inputs;
  std::vector<TensorFactors> outputs;

  /// Given each factor's split count. If null: every factor in order, then the repeat axis.
  Arrangement (*arrange)(const Rule& rule, const Ints& counts, int64_t shards) = nullptr;
  bool first_tuple_is_result = false;  ///< MindSpore's notation for OneHot

  /// A rule with no factors yet, so that nothing can be split.
  static Rule blank(std::span<const Type> input_types, std::span<const Type> output_types);

  /// Adds a factor, and returns its index.
  int add(int64_t size, std::string name, Role role = Role::Free);

  /// Adds a factor for each dimension, Fixed for those in `fixed`, and returns them.
  TensorFactors add_dims(const Shape& shape, const Ints& fixed = {});

  /// `factors` for an operand that is broadcast against them: aligned at the right, and none where the extents differ.
  TensorFactors broadcast(const Shape& operand, const TensorFactors& over) const;
};

/// On one line: "(a,b),(b,c)->(a,c) a=4 b=8:sum c=2". A dimension without factors is "_".
std::string to_string(const Rule& rule);

}  // namespace stagecut
