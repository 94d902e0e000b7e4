#pragma once

#include "core/measured/run.h"
#include "core/picture/page.h"

/// A measured run by itself, for the command line, the window and the report.
namespace stagecut {

/// "4 stages, 5 micro-batches; a step takes 1.71 s. From 2 steps of torch.profiler traces."
std::string run_heading(const MeasuredRun& run);

/// A row for each stage. The first is the header.
std::vector<Strings> run_table(const MeasuredRun& run);
inline constexpr std::string_view kRunAlignment = "rrrrrrl";

void add_run_findings(Page& page, const MeasuredRun& run);
void add_run_table(Page& page, const MeasuredRun& run);

/// Its findings, its timeline and its table.
Drawing draw_run(const MeasuredRun& run, double width, const Palette& palette);

}  // namespace stagecut
