#pragma once

#include <algorithm>
#include <optional>
#include <stop_token>
#include <vector>

#include "core/base/in_parallel.h"
#include "core/base/lists.h"
#include "core/base/progress.h"

namespace stagecut {

/// Takes lists of candidates, by their lengths, and gives the result of the first in each list for which
/// `attempt(list, place, stop)` has one. A list without any is left out.
///
/// The results are those of trying one candidate after another. But a spare core starts on a later candidate before it
/// is known to be needed, and its `stop` is set once an earlier one has worked. `attempt` may then throw Cancelled.
template <class Result, class Attempt>
std::vector<Result> first_of_each(const std::vector<int>& lengths, const std::stop_token& stop,
                                  const Attempt& attempt) {
  struct Candidate {
    int list = 0;
    int place = 0;
    std::stop_source unwanted;
    std::optional<Result> result;
  };
  std::vector<Candidate> candidates;
  for (int list = 0; list < length(lengths); ++list) {
    for (int place = 0; place < lengths[list]; ++place) candidates.push_back({list, place});
  }
  std::ranges::stable_sort(candidates, {}, &Candidate::place);

  in_parallel(length(candidates), [&](int index) {
    Candidate& candidate = candidates[index];
    const std::stop_callback pass_on(stop, [&] { candidate.unwanted.request_stop(); });
    if (candidate.unwanted.stop_requested()) return;
    try {
      candidate.result = attempt(candidate.list, candidate.place, candidate.unwanted.get_token());
    } catch (const Cancelled&) {
      return;
    }
    for (int later = index + 1; candidate.result && later < length(candidates); ++later) {
      if (candidates[later].list == candidate.list) candidates[later].unwanted.request_stop();
    }
  });
  if (stop.stop_requested()) throw Cancelled();

  std::vector<Result> results;
  for (int list = 0; list < length(lengths); ++list) {
    const auto first = std::ranges::find_if(
        candidates, [&](const Candidate& candidate) { return candidate.list == list && candidate.result; });
    if (first != candidates.end()) results.push_back(*std::move(first->result));
  }
  return results;
}

}  // namespace stagecut
