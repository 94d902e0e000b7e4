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
  // The units' ranges let it be the first k pieces, for k from `first_level` to `last_level`.
  int first_level = 0;
  int last_level = 0;

  // Its members, as one bit for each unit. Only the words between the leading ones and the trailing zeros are stored.
  int first_word = 0;
  std::vector<uint64_t> words;
  std::vector<int> open_ties;  ///< with units on both sides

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

/// The weight of the piece whose units are in `lower` and not in `upper`, with its share of the ties that cross either
/// boundary. `upper` must be within `lower`.
Weight weight_between(const Partitioning& problem, const Ideal& upper, const Ideal& lower);

/// The ideals that are beginnings of the units' order, from the empty one to the whole. If there are more than about
/// `most`, the order is divided into equal runs, and each gives only the place at which least crosses the boundary.
std::vector<Ideal> prefix_ideals(const Partitioning& problem, int most);

/// The empty ideal, and every other whose load is `wanted`. Nothing if that means visiting more than `most` ideals
/// beyond the one for each unit that even a chain has.
std::optional<std::vector<Ideal>> all_ideals(const Partitioning& problem,
                                             const std::function<bool(double load)>& wanted, int most);

}  // namespace stagecut
