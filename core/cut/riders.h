#pragma once

#include "core/cut/partitioning.h"

namespace stagecut {

/// A problem in which each rider has joined its only neighbour. A rider is a source or a sink that takes no time, like
/// the unused hidden state of an LSTM. Beside its neighbour it adds to no load, while apart it doubles the ideals.
struct WithoutRiders {
  Partitioning problem;
  std::vector<int> unit_of;  ///< for each unit of the original
};

WithoutRiders merge_riders(const Partitioning& problem);

}  // namespace stagecut
