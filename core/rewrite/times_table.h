#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.h"

namespace stagecut {

/// What a profiler measured for one scope or node, and one micro-batch.
struct TimedRow {
  int row = 0;  ///< from 1
  std::string target;
  double forward_s = 0;
  double backward_s = 0;
};

struct TimesTable {
  std::vector<TimedRow> rows;
  Strings doubts;  ///< a sentence for each place that could have been meant otherwise
};

/// Reads CSV as a spreadsheet saves it. A header, if there is one, says which column is which and may give another unit
/// than milliseconds; whatever is above it is a title. Errors name the row.
TimesTable parse_times(std::string_view text);

}  // namespace stagecut
