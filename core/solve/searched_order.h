#pragma once

#include "core/cut/automatic.h"
#include "core/solve/solve.h"

/// `--schedule auto`.
namespace stagecut {

/// Gives such a plan the best order that is found for its cut. It depends on nothing else, so a saved plan has it
/// again.
void search_order_if_asked(Solution& solution);

/// Of the cuts that suit each built-in schedule, the one with which the searched order is best. So it is never slower
/// than any of them.
Cut cut_for_searched_order(const Solution& solution, const CutSearch& search, const Progress& progress);

}  // namespace stagecut
