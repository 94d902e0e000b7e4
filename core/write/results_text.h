#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/program/listing.h"
#include "core/solve/fixes.h"
#include "core/solve/sweep.h"

/// What the commands print for people.
namespace stagecut {

std::string info_text(const Model& model, const Graph& graph, bool with_tensors);
std::string cut_text(const Solution& solution);
std::string fixes_text(const std::vector<Fix>& fixes);
std::string explain_text(const Solution& solution, NodeId node);
std::string program_text(const Solution& solution, const Listing& listing);
std::string run_text(const MeasuredRun& run);
std::string sweep_text(const Sweep& sweep);
std::string problems_text(std::span<const Problem> problems);

}  // namespace stagecut
