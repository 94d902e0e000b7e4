#pragma once

#include <optional>

#include "core/cut/partitioning.h"
#include "core/cut/trials.h"

namespace stagecut {

struct NarrowestFit {
  std::optional<Trial> trial;
  bool is_proved = false;  ///< no cut that fits has a smaller bottleneck; without a trial, none fits
};

/// The cut along the units' order with the smallest bottleneck that the full analysis lets fit, by branch and bound.
/// Pieces are chosen from the first on. A beginning is given up when `bounds` show that its loads cannot beat the best
/// so far, or that a stage's pieces together are too large. `known` must fit, if it is given.
NarrowestFit narrowest_fit(Trials& trials, const Setup& setup, const Partitioning& bounds, std::optional<Trial> known);

/// A short search of the same kind, for when any cut that fits will do.
std::optional<Trial> some_fit(Trials& trials, const Setup& setup, const Partitioning& bounds);

}  // namespace stagecut
