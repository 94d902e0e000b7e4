#pragma once

#include <span>

#include "core/analysis/portions.h"

namespace stagecut {

/// The time of one pass over a piece's segments. ZeRO's queued gathers run ahead of their layers and its queued
/// scatters behind them, while the links are free.
PassTime time_of_pass(const Hardware& hardware, std::span<const Portion> portions, Pass pass);

/// A pass's queued traffic, and how much of it is left when there is no more computation to run beside.
struct QueuedTraffic {
  Backlog gathers;   ///< left at the start
  Backlog scatters;  ///< left at the end
  LinkLevel level = LinkLevel::WithinNode;
};

QueuedTraffic queued_traffic(std::span<const Portion> portions, Pass pass);

}  // namespace stagecut
