#pragma once

#include <string>
#include <vector>

#include "core/program/listing.h"
#include "core/solve/fixes.h"
#include "core/solve/sweep.h"

/// What the commands print with --json. docs/formats.md lists the fields, which scripts depend on.
namespace stagecut {

std::string info_json(const Model& model, const Graph& graph, bool with_tensors);
std::string cut_json(const Solution& solution, const std::vector<Fix>& fixes);
std::string explain_json(const Solution& solution, NodeId node);
std::string program_json(const Graph& graph, const Listing& listing);
std::string sweep_json(const Sweep& sweep);

}  // namespace stagecut
