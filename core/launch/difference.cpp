#include "core/launch/difference.h"

#include <map>

#include "core/base/lists.h"

namespace stagecut {

namespace {

using Lines = std::vector<std::string_view>;

/// The fewest removals and additions that turn `before` into `after` (Myers, Algorithmica 1, 1986).
///
/// A path that has used x lines of `before` and y of `after` is on the diagonal x - y. An addition moves it down one
/// diagonal, a removal up one, and equal lines move it along for free. Only the furthest path on each diagonal matters,
/// so each round extends those by one edit. The first round to reach the end of both texts has the fewest edits.
std::vector<DifferenceLine> edit_script(const Lines& before, const Lines& after) {
  using enum DifferenceLine::Kind;
  // furthest[n + 1] has the largest x on each diagonal after n edits. furthest[0] only lets round 0 start at x = 0.
  std::vector<std::map<int, int>> furthest = {{{1, 0}}};
  // Whether the best path onto a diagonal ends with an addition, and not a removal.
  const auto adds = [&](int edits, int diagonal) {
    const std::map<int, int>& last = furthest[edits];
    return diagonal == -edits || (diagonal != edits && last.at(diagonal - 1) < last.at(diagonal + 1));
  };
  const auto start_of = [&](int edits, int diagonal) {
    return adds(edits, diagonal) ? furthest[edits].at(diagonal + 1) : furthest[edits].at(diagonal - 1) + 1;
  };
  int diagonal = length(before) - length(after);
  for (int edits = 0;
       edits == 0 || !furthest.back().contains(diagonal) || furthest.back().at(diagonal) < length(before); ++edits) {
    std::map<int, int> reached;
    for (int k = -edits; k <= edits; k += 2) {
      int x = start_of(edits, k);
      while (x < length(before) && x - k < length(after) && before[x] == after[x - k]) ++x;
      reached[k] = x;
    }
    furthest.push_back(std::move(reached));
  }

  // Walk back from the end, making each round's choice again.
  std::vector<DifferenceLine> script;
  for (int edits = length(furthest) - 2; edits >= 0; --edits) {
    const int start = start_of(edits, diagonal);
    for (int x = furthest[edits + 1].at(diagonal); x > start; --x) script.push_back({Same, std::string(before[x - 1])});
    if (edits == 0) break;
    const bool added = adds(edits, diagonal);
    script.push_back({added ? Added : Removed, std::string(added ? after[start - diagonal - 1] : before[start - 1])});
    diagonal += added ? 1 : -1;
  }
  std::ranges::reverse(script);
  return script;
}

}  // namespace

std::vector<DifferenceLine> difference_of(std::string_view before, std::string_view after, int context) {
  using enum DifferenceLine::Kind;
  const std::string plain_after = replace_all(after, "\r\n", "\n");
  std::vector<DifferenceLine> all = edit_script(split(before, '\n'), split(plain_after, '\n'));

  // In each run of changes, the removed lines come before the added ones.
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
