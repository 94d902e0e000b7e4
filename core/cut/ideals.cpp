#include "core/cut/ideals.h"

#include <bit>
#include <map>
#include <set>

#include "core/base/lists.h"

namespace stagecut {
namespace {

/// An ideal that grows and shrinks like a stack, by units in ascending order.
class GrowingIdeal {
 public:
  explicit GrowingIdeal(const Partitioning& problem)
      : problem_(problem),
        ties_of_(problem.units()),
        touched_(problem.ties.size()),
        bits_((problem.units() / 64) + 1),
        frames_(1) {
    for (int tie = 0; tie < length(problem.ties); ++tie) {
      for (const int unit : problem.ties[tie].units) ties_of_[unit].push_back(tie);
    }
    for (const PieceRange& range : problem.ranges) ++lasts_outside_[range.last];
  }

  void push(int unit) {
    Frame frame = frames_.back();
    frame.unit = unit;
    frame.weight = frame.weight + problem_.weights[unit];
    frame.first_level = std::max(frame.first_level, problem_.ranges[unit].first + 1);
    if (unit == frame.unbroken) ++frame.unbroken;
    for (const int tie : ties_of_[unit]) {
      if (touched_[tie]++ == 0) frame.weight = frame.weight + problem_.ties[tie].first;
      update(tie);
    }
    bits_[unit / 64] |= uint64_t{1} << (unit % 64);
    if (--lasts_outside_[problem_.ranges[unit].last] == 0) lasts_outside_.erase(problem_.ranges[unit].last);
    frames_.push_back(frame);
  }

  int pop() {
    const int unit = frames_.back().unit;
    frames_.pop_back();
    for (const int tie : ties_of_[unit]) {
      --touched_[tie];
      update(tie);
    }
    bits_[unit / 64] &= ~(uint64_t{1} << (unit % 64));
    ++lasts_outside_[problem_.ranges[unit].last];
    return unit;
  }

  int size() const { return length(frames_) - 1; }
  double load() const { return frames_.back().weight.load; }

  double crossing_load() const { return crossing_load_; }
  int open_ties() const { return length(open_); }

  Ideal snapshot() const {
    const Frame& top = frames_.back();
    const int first_word = top.unbroken / 64;
    return {top.weight,
            size(),
            top.first_level,
            lasts_outside_.empty() ? problem_.pieces() : lasts_outside_.begin()->first,
            first_word,
            {bits_.begin() + first_word, bits_.begin() + std::max(first_word, (top.unit / 64) + 1)},
            {open_.begin(), open_.end()}};
  }

 private:
  struct Frame {
    int unit = 0;
    Weight weight;
    int first_level = 0;
    int unbroken = 0;  ///< all units before this one are in
  };

  void update(int tie) {
    if (touched_[tie] > 0 && touched_[tie] < length(problem_.ties[tie].units)) {
      if (open_.insert(tie).second) crossing_load_ += problem_.ties[tie].again.load;
    } else if (open_.erase(tie) > 0) {
      crossing_load_ -= problem_.ties[tie].again.load;
    }
  }

  const Partitioning& problem_;
  std::vector<std::vector<int>> ties_of_;
  std::vector<int> touched_;  ///< for each tie, how many of its units are in
  std::vector<uint64_t> bits_;
  std::vector<Frame> frames_;
  std::set<int> open_;
  double crossing_load_ = 0;          ///< of the open ties
  std::map<int, int> lasts_outside_;  ///< how many of the units that are not in have each last piece
};

/// The last units of the beginnings that `prefix_ideals` takes. Each ideal lists its open ties, so a wide graph gets
/// fewer.
std::vector<int> cheap_places(const Partitioning& problem, int most) {
  constexpr int64_t kMostOpenTies = 4'000'000;  // of all the ideals together
  constexpr double kSameLoad = 1e-9;
  GrowingIdeal growing(problem);
  Values crossing;
  int widest = 1;
  for (int unit = 0; unit < problem.units(); ++unit) {
    growing.push(unit);
    crossing.push_back(growing.crossing_load());
    widest = std::max(widest, growing.open_ties());
  }
  const int64_t affordable = std::max<int64_t>(kMostOpenTies / widest, int64_t{2} * problem.pieces());
  const auto stretch = static_cast<int>(ceil_divide(problem.units(), std::min<int64_t>(most, affordable)));
  std::vector<int> places;
  for (int unit = 0, taken = stretch; unit < problem.units(); ++unit, ++taken) {
    // A lock may leave only one place for a boundary, so those are never skipped.
    const bool forced = unit + 1 == problem.units() || problem.ranges[unit] != problem.ranges[unit + 1];
    if (taken >= stretch || forced) {
      places.push_back(unit);
      taken = forced ? stretch : 0;
    } else if (crossing[unit] < crossing[places.back()] * (1 - kSameLoad)) {
      places.back() = unit;
    }
  }
  return places;
}

}  // namespace

std::vector<Ideal> prefix_ideals(const Partitioning& problem, int most) {
  GrowingIdeal growing(problem);
  std::vector<Ideal> ideals = {growing.snapshot()};
  for (const int last : cheap_places(problem, most)) {
    while (growing.size() <= last) growing.push(growing.size());
    ideals.push_back(growing.snapshot());
  }
  return ideals;
}

std::optional<std::vector<Ideal>> all_ideals(const Partitioning& problem,
                                             const std::function<bool(double load)>& wanted, int most) {
  std::vector<int> waiting(problem.units());
  for (const auto& successors : problem.successors) {
    for (const int successor : successors) ++waiting[successor];
  }
  std::set<int> ready;
  for (int unit = 0; unit < problem.units(); ++unit) {
    if (waiting[unit] == 0) ready.insert(unit);
  }

  // Each ideal is met once, by adding its units in ascending order.
  GrowingIdeal growing(problem);
  std::vector<Ideal> ideals = {growing.snapshot()};
  int64_t budget = int64_t{most} + problem.units();
  int after = -1;  // only a later unit may be added next
  while (true) {
    if (const auto next = ready.upper_bound(after); next != ready.end()) {
      after = *next;
      ready.erase(next);
      growing.push(after);
      for (const int successor : problem.successors[after]) {
        if (--waiting[successor] == 0) ready.insert(successor);
      }
      if (wanted(growing.load())) {
        ideals.push_back(growing.snapshot());
        budget -= length(ideals.back().open_ties) / 64;  // a long list of ties counts as several ideals
      }
      if (--budget < 0) return std::nullopt;
    } else if (growing.size() > 0) {
      after = growing.pop();
      for (const int successor : problem.successors[after]) {
        if (waiting[successor]++ == 0) ready.erase(successor);
      }
      ready.insert(after);
    } else {
      return ideals;
    }
  }
}

Weight weight_between(const Partitioning& problem, const Ideal& upper, const Ideal& lower) {
  Weight weight = lower.weight - upper.weight;
  // A tie that an earlier piece touched costs `again` if this piece has a unit of it. The piece's units lie between the
  // first that `upper` lacks and the end of `lower`'s stored words.
  const int begin = (64 * upper.first_word) + std::countr_one(upper.word(upper.first_word));
  const int end = 64 * (lower.first_word + length(lower.words));
  for (const int index : upper.open_ties) {
    const Tie& tie = problem.ties[index];
    auto unit = std::ranges::lower_bound(tie.units, begin);
    while (unit != tie.units.end() && *unit < end && (upper.has(*unit) || !lower.has(*unit))) ++unit;
    if (unit != tie.units.end() && *unit < end) weight = weight + tie.again;
  }
  // A tie that starts in this piece and goes on beyond it costs `leaving`.
  for (const int index : lower.open_ties) {
    const Tie& tie = problem.ties[index];
    if (!upper.has(tie.units.front())) weight = weight + tie.leaving;
  }
  return weight;
}

}  // namespace stagecut
