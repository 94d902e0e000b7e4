#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/cut/partitioning.h"

namespace stagecut {

/// A set of units that holds the predecessors of all its members: everything above one boundary.
struct Ideal {
  Weight weight;  ///< of its units, and of the ties that it touches first
  int size = 0;
  int first_level = 0;  ///< it can be the first k pieces for k from here
  int last_level = 0;   ///< to here, as the ranges allow

  int first_word = 0;           ///< the words before it are all ones
  std::vector<uint64_t> words;  ///< and those after these all zeros
  std::vector<int> open_ties;   ///< with units on both sides

  uint64_t word(int index) const {
    if (index < first_word) return ~uint64_t{0};
    return index - first_word < static_cast<int>(words.size()) ? words[index - first_word] : 0;
  }
  bool has(int unit) const { return ((word(unit / 64) >> (unit % 64)) & 1U) != 0; }

  bool is_within(const Ideal& other) const {
    if (first_word > other.first_word) return false;
    for (int i = other.first_word; i < first_word + static_cast<int>(words.size()); ++i) {
      if ((word(i) & ~other.word(i)) != 0) return false;
    }
    return true;
  }
};

/// The weight of the piece that `lower` has beyond `upper`, which is within it.
Weight weight_between(const Partitioning& problem, const Ideal& upper, const Ideal& lower);

/// The empty ideal, the whole, and up to about `most` beginnings of the order: in each stretch, the cheapest to cut at.
std::vector<Ideal> prefix_ideals(const Partitioning& problem, int most);

/// Every ideal whose load is `wanted`. Nothing if there are more than `most` to look at, beyond one for each unit.
std::optional<std::vector<Ideal>> all_ideals(const Partitioning& problem,
                                             const std::function<bool(double load)>& wanted, int most);

}  // namespace stagecut
