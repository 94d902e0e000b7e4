#include "core/launch/difference.h"

#include <dtl/dtl.hpp>

#include <cstdlib>

#include "core/base/lists.h"

namespace stagecut {

std::vector<DifferenceLine> difference_of(std::string_view before, std::string_view after, int context) {
  using enum DifferenceLine::Kind;
  const std::string plain_after = replace_all(after, "\r\n", "\n");
  dtl::Diff<std::string_view> diff(split(before, '\n'), split(plain_after, '\n'));
  diff.compose();
  std::vector<DifferenceLine> all = mapped(diff.getSes().getSequence(), [](const auto& step) {
    const DifferenceLine::Kind change = step.second.type == dtl::SES_ADD ? Added : Removed;
    return DifferenceLine{step.second.type == dtl::SES_COMMON ? Same : change, std::string(step.first)};
  });

  // In each run of changes, what went stands before what came.
  for (auto run = all.begin(); run != all.end();) {
    const auto end = std::ranges::find(run, all.end(), Same, &DifferenceLine::kind);
    std::ranges::stable_sort(run, end, {}, &DifferenceLine::kind);
    run = end == all.end() ? end : end + 1;
  }

  std::vector<DifferenceLine> shown;
  for (int at = 0; at < length(all); ++at) {
    const auto first = all.begin() + std::max(at - context, 0);
    const auto last = all.begin() + std::min(at + context + 1, length(all));
    if (std::any_of(first, last, [](const DifferenceLine& line) { return line.kind != Same; })) {
      shown.push_back(all[at]);
    } else if (!shown.empty() && shown.back().kind != Gap) {
      shown.push_back({Gap});
    }
  }
  if (!shown.empty() && shown.back().kind == Gap) shown.pop_back();
  return shown;
}

}  // namespace stagecut
