#pragma once

#include <string>

#include "core/solve/solve.h"

/// Plans in the formats of tools other than trainers.
namespace stagecut {

/// Graphviz, with a cluster for each piece.
std::string dot_text(const Solution& solution);

/// A graph file with the shapes as bound, the cut as labels and, with several shards, the strategies as pins.
std::string graph_file_text(const Solution& solution);

/// The Trace Event JSON that Perfetto opens, with a track for each stage. A unit of the timeline lasts `unit_s`.
std::string trace_text(const Timeline& timeline, double unit_s);

/// The same for a plan, with its update, and with what runs on each stage's streams during the passes.
std::string trace_text(const Solution& solution);

}  // namespace stagecut
