#pragma once

#include <string_view>

#include "ui/document/document.h"

namespace stagecut::ui {

/// One of the numbers in which people state a plan, such as TP. Setting it keeps the others as they are, which may
/// take several options.
struct PlanNumber {
  std::string_view name;
  std::string_view help;
  int most = 1;
  int64_t (*get)(const Solution&) = nullptr;
  void (*set)(Document&, int) = nullptr;
  bool (*applies)(const Solution&) = [](const Solution&) { return true; };  ///< whether the model lets it change
  /// A quick test of whether a value goes with the plan's other numbers. The arrows skip those that do not.
  bool (*suits)(const Solution&, int) = [](const Solution&, int) { return true; };
};

/// `name` must be one of those in plan_numbers.cpp, such as "stages".
const PlanNumber& plan_number(std::string_view name);

}  // namespace stagecut::ui
