#pragma once

#include "core/cut/automatic.h"
#include "core/solve/solve.h"

/// `--schedule auto`.
namespace stagecut {

/// Under `--schedule auto`, gives the plan the best order that is found for its cut, and else does nothing. The search
/// repeats exactly, so a plan file need not hold the order.
void search_order_if_asked(Solution& solution);

/// Starts from the best cut for each built-in schedule, so that it is never slower than any of them, and goes on with
/// the best cut for the order that was searched. It proves nothing.
Cut cut_for_searched_order(const Solution& solution, const CutSearch& search, const Progress& progress);

}  // namespace stagecut
