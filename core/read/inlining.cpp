#include "core/read/inlining.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/units.h"

namespace stagecut {

void InliningBudget::charge(size_t bytes) {
  spent_ += bytes;
  if (spent_ > limits::kInlinedBytes)
    fail("inlining its calls makes more nodes than fit in the limit of {}", format_bytes(limits::kInlinedBytes));
}

void InliningBudget::charge(const ModelNode& node) {
  charge(sizeof node + node.name.size() + node.op.size() + node.scope.size());
  for (const Strings* names : {&node.inputs, &node.outputs}) {
    for (const std::string& name : *names) charge(sizeof(std::string) + name.size());
  }
  for (const auto& [name, value] : node.attrs.all()) {
    charge(name.size());
    charge(value);
  }
}

void InliningBudget::charge(const Attrs::Value& value) {
  charge(sizeof value + std::visit([](const auto& list) { return list.size() * sizeof list[0]; }, value));
}

void InliningBudget::charge(const ModelTensor& tensor) {
  charge(sizeof tensor + tensor.name.size() + (tensor.dims ? tensor.dims->size() * sizeof(Dim) : 0) +
         (tensor.values ? tensor.values->size() * sizeof(double) : 0));
}

}  // namespace stagecut
