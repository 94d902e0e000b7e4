#pragma once

#include "core/solve/solve.h"

/// A plan whose passes the user has put in order by hand.
namespace stagecut {

/// Makes the order the request's schedule file, in place of any schedule that it named.
void state_order(Request& request, const Schedule& order);

/// `before` with other orders for the same pieces and micro-batches. It only analyses, so it can follow a drag.
Solution with_order(Solution before, Schedule order);

}  // namespace stagecut
