#pragma once

#include "core/picture/page.h"
#include "core/write/report.h"

/// The parts of a report, in their order. Each adds what stands under its heading.
namespace stagecut {

void add_verdict(Page& page, const Solution& solution);
void add_settings(Page& page, const Solution& solution, const ReportOptions& options, const Progress& progress);

/// One layer of each kind, and then all that lies outside the layers. Unless `every_operator`, a long table leaves out
/// the operators that only pass a layout on.
void add_strategies(Page& page, const Solution& solution, bool every_operator);

/// Errors come with their fixes.
void add_problems(Page& page, const Solution& solution, const Progress& progress);
void add_changes(Page& page, const Solution& solution, const Solution& baseline);

}  // namespace stagecut
