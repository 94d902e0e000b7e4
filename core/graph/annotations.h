#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace stagecut {

/// Figures from a profiler, which replace the estimates for one node and one micro-batch.
struct Measured {
  double forward_s = 0;
  double backward_s = 0;
  std::optional<double> resident_bytes;  ///< held once, with nothing added
  std::optional<double> transfer_s;      ///< the whole price of sending the result, gradient included

  bool operator==(const Measured&) const = default;
};

/// How one dimension of an operand or a result is split. The other tensors of the node follow from it.
struct TensorSplit {
  std::string tensor;
  int64_t dim = 0;  ///< negative from the end
  int64_t parts = 1;

  bool operator==(const TensorSplit&) const = default;
};

/// What a file may say about a node besides what it computes.
struct Annotations {
  std::optional<int> label;  ///< its piece
  std::string group;         ///< nodes of one group stay on one piece
  std::string pin;           ///< a strategy, as written
  std::string result_pin;    ///< a strategy for its results, as written
  std::optional<Measured> measured;
  std::vector<TensorSplit> splits;  ///< a pin, where the plan has the shards for it

  bool operator==(const Annotations&) const = default;
};

}  // namespace stagecut
