#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/graph/attrs.h"

/// Exporters write an If wherever code branches on a shape, and which branch runs is known only once the dims are
/// bound. So a reader emits both branches and the closed If side by side, each behind a guard, and inference keeps one
/// of the three.
namespace stagecut {

enum class Verdict : uint8_t { False, True, Unknown };

/// A node exists only if constant folding comes to this verdict on the tensor `condition`.
struct Guard {
  std::string condition;
  Verdict verdict = Verdict::Unknown;
};

/// Stores the guard among a node's attributes, under a name that starts with "only if ".
void add_guard(Attrs& attrs, const Guard& guard);

/// Returns the guards that `add_guard` stored, and removes them from the attributes.
std::vector<Guard> take_guards(Attrs& attrs);

}  // namespace stagecut
