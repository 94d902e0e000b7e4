#pragma once

#include "core/measured/run.h"
#include "core/solve/solve.h"

/// Corrects a plan's estimates by a measured run.
namespace stagecut {

/// The request with the calibration that its measurement gives, and with the run's sizes and schedule where it leaves
/// them open. One that has a calibration already, or no measurement, stays as it is.
Request calibrated(const std::shared_ptr<const Model>& model, Request request, const Progress& progress = {});

/// A calibration goes when what it was made from changes.
Request without_stale_calibration(const Request& before, Request request);

/// The run's findings, and how it differs from the plan and from the estimates.
std::vector<Problem> run_problems(const MeasuredRun* run, const Graph& graph, const Request& request,
                                  const Setup& setup);

/// The first stage's hardware, as slow as the calibration found the whole model to be.
Hardware calibrated_hardware(const Solution& solution);

}  // namespace stagecut
