#pragma once

#include <cstddef>

#include "core/graph/model.h"

namespace stagecut {

/// Calls within calls multiply, so a file of a few kilobytes can stand for more than any machine holds. A reader
/// charges what it copies for a call here, and gets an Error that names the limit.
class InliningBudget {
 public:
  void charge(size_t bytes);
  void charge(const ModelNode& node);
  void charge(const Attrs::Value& value);
  void charge(const ModelTensor& tensor);

 private:
  size_t spent_ = 0;
};

}  // namespace stagecut
