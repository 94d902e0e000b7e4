#pragma once

#include <string>
#include <vector>

#include "core/accuracy/runs.h"

namespace stagecut {

/// What `errors_by_group` gives for the measured runs, to a tenth of a percent. It is stored in
/// resources/accuracy/errors.json, so that a result need not plan them all again, and a test keeps that file true.
std::vector<ErrorGroup> recorded_errors();

/// How far a plan's figures can be trusted.
struct Trust {
  Errors time;    ///< on measured runs of its class of hardware and model; `runs` is 0 if there are none
  Errors memory;  ///< on all measured runs of its class of model, since memory does not depend on the device
  std::string text;
};

Trust trust_in(const Solution& solution);

}  // namespace stagecut
