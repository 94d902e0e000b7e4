#pragma once

#include "core/picture/page.h"
#include "core/solve/fixes.h"
#include "core/write/report.h"

/// The parts of a report, in their order. Each adds what stands under its heading.
namespace stagecut {

/// The headline figures, and the errors and warnings that they depend on.
void add_verdict(Page& page, const Solution& solution, const Solution* baseline);
void add_limits(Page& page, const Solution& solution);

/// The first of `fixes` if the plan has errors, and otherwise what shortens the step most.
void add_next_step(Page& page, const Solution& solution, std::span<const Fix> fixes, const Progress& progress);
void add_settings(Page& page, const Solution& solution, const ReportOptions& options, const Progress& progress);

/// The bars and the table. Stages that are alike share a row of the table.
void add_stages(Page& page, const Solution& solution, const Outline& outline, const Solution* baseline);

/// Likewise, transfers that differ only in their ends share a row.
void add_transfers(Page& page, const Solution& solution);

/// What the shards gain over having none, if much of their work is only repeated.
void add_shards_gain(Page& page, const Solution& solution, const Progress& progress);

/// One layer of each kind, and then all that lies outside the layers. Unless `every_operator`, a long table leaves out
/// the operators that only pass a layout on.
void add_strategies(Page& page, const Solution& solution, bool every_operator);

void add_problems(Page& page, const Solution& solution, std::span<const Fix> fixes);
void add_changes(Page& page, const Solution& solution, const Solution& baseline);
void add_key(Page& page, const Solution& solution);

}  // namespace stagecut
