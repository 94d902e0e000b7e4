#pragma once

#include "core/measured/run.h"
#include "core/solve/solve.h"

/// Corrects a plan's estimates by a measured run.
namespace stagecut {

/// Judgements: past these factors, the plan's settings are more likely wrong than the estimates.
inline constexpr double kLeastCorrection = 0.25;
inline constexpr double kMostCorrection = 4;

/// The request with a calibration worked out from its measurement. It solves the plan as it ran, and compares that with
/// the run. Sizes and a schedule that the request leaves open are taken from the run. A request that has a calibration
/// already, or no measurement, is returned as it is.
Request calibrated(const std::shared_ptr<const Model>& model, Request request, const Progress& progress = {});

/// Drops the calibration if the measurement has changed since `before`, unless the calibration was changed too.
Request without_stale_calibration(const Request& before, Request request);

/// The first stage's hardware, as slow as the calibration found the whole model to be.
Hardware calibrated_hardware(const Solution& solution);

}  // namespace stagecut
