#pragma once

#include <optional>
#include <vector>

#include "core/picture/draw_devices.h"
#include "core/picture/timeline_look.h"

/// Schedules as a lecturer shows them: one or more on the same time axis, each with its name, its figures and its
/// memory.
namespace stagecut {

struct Slide {
  struct Lane {
    std::string name;
    std::string figures;  ///< "step 33, bubble 27%"
    Timeline timeline;
    Table<StageId, std::string> memory;  ///< beside each row, if it is known
    std::optional<Devices> devices;
  };

  std::string title;
  std::vector<Lane> lanes;
  TimelineLook look;
  bool seconds = true;  ///< or else a unit that has no name

  double length() const;
};

/// A plan's lane.
Slide::Lane lane_of(const Solution& solution, std::string name);

/// With a `moment`, it is a frame of the playback.
Drawing draw_slide(const Slide& slide, const Palette& palette, std::optional<double> moment = std::nullopt);

/// The moments of a film's frames, evenly spaced from the start of the step to its end.
std::vector<double> film_moments(const Slide& slide);

/// Moments for stepping through by hand: one in each stretch in which no pass starts or ends, and the end of the step.
/// If those are more than a film has frames, it returns film_moments.
std::vector<double> frame_moments(const Slide& slide);

/// How long playing a step takes: slow enough to see each pass, unless that would take over half a minute.
double playing_seconds(const Timeline& timeline);

}  // namespace stagecut
