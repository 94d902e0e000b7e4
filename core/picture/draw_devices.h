#pragma once

#include <optional>

#include "core/picture/drawing.h"
#include "core/schedule/simulate.h"
#include "core/solve/solve.h"

/// What the picture of the devices shows: a card for each stage, with the layers that it holds, and wires between them.
namespace stagecut {

struct Devices {
  std::string noun = "Device";  ///< "Stage" if each card stands for several devices
  Table<PieceId, StageId> stage_of_piece;
  Table<PieceId, std::string> contents;  ///< "Layers 4-7"
  std::vector<Link> wires;               ///< from each piece to the next, if that reads from it
};

Devices devices_of(const Solution& solution);

/// The height at which the picture reads well.
double devices_height(const Devices& devices);

/// At a `moment`, the running passes are lit, activations and gradients are on their way, and each piece has its pile
/// of saved activations. Without one, each stage's piles are as they are at its fullest.
Drawing draw_devices(const Devices& devices, const Timeline& timeline, Size size, const Palette& palette,
                     std::optional<double> moment);

/// The forward passes of a stage that have begun by `time`, and whose backward pass is not wholly done.
std::vector<Action> held_at(const StageTimeline& stage, double time);

}  // namespace stagecut
