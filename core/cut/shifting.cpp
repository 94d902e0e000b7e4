#include "core/cut/shifting.h"

#include <optional>
#include <set>

#include "core/base/lists.h"

namespace stagecut {
namespace {

/// Each piece from `from` towards `to` hands its nearest unit on, so that `from` shrinks and `to` grows.
std::optional<std::vector<int>> shifted(const Units& units, std::vector<int> piece_of, int from, int to) {
  const int step = to > from ? 1 : -1;
  if (std::ranges::count(piece_of, from) < 2) return std::nullopt;
  for (int piece = from; piece != to; piece += step) {
    // Its last unit goes to the next piece, or its first to the one before.
    const int unit =
        step > 0 ? length(piece_of) - 1 - index_of(piece_of | std::views::reverse, piece) : index_of(piece_of, piece);
    piece_of[unit] += step;
    if (piece_of[unit] < units.ranges[unit].first || piece_of[unit] > units.ranges[unit].last) return std::nullopt;
  }
  return piece_of;
}

/// The first shift that helps, trying first those from the most strained pieces to the least.
std::optional<Trial> first_better_shift(Trials& trials, const Units& units, const Trial& trial) {
  // This many of the most strained pieces try every other piece, and the rest only their neighbours. In a short
  // pipeline, every pair is tried.
  constexpr int kFarShifts = 3;
  const int pieces = length(trial.strain);
  std::vector<int> order = indices(pieces);
  std::ranges::stable_sort(order, std::greater(), [&](int piece) { return trial.strain[piece]; });
  std::vector<std::pair<int, int>> shifts;
  for (int i = 0; i < pieces; ++i) {
    for (int j = 0; j < pieces && (i < kFarShifts || pieces <= 2 * kFarShifts + 2); ++j)
      shifts.emplace_back(order[i], order[pieces - 1 - j]);
  }
  for (const int piece : order) shifts.insert(shifts.end(), {{piece, piece - 1}, {piece, piece + 1}});

  std::set<std::pair<int, int>> tried;
  for (const auto& [from, to] : shifts) {
    if (trials.is_out_of_work()) break;
    if (to == from || to < 0 || to >= pieces || !tried.emplace(from, to).second) continue;
    const auto piece_of = shifted(units, trial.piece_of, from, to);
    if (!piece_of) continue;
    if (Trial next = trials.attempt(*piece_of); next.improves_on(trial)) return next;
  }
  return std::nullopt;
}

}  // namespace

Trial improve_by_shifts(Trials& trials, const Units& units, Trial start) {
  trials.start_search();
  while (auto next = first_better_shift(trials, units, start)) start = *std::move(next);
  return start;
}

}  // namespace stagecut
