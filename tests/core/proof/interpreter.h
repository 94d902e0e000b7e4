#pragma once

#include <functional>
#include <string>

#include "core/program/program.h"
#include "core/solve/solve.h"
#include "tests/core/proof/reference.h"

/// A reference interpreter. It runs every rank's training step in one process, in the schedule's order, with real
/// messages and collectives.
namespace stagecut::test {

/// Changes a step of a program, to show that the proof notices.
using Tamper = std::function<void(Step&)>;

/// Empty if every rank's outputs, gradients and updated weights equal its slices of `expected`; else the first
/// difference. Throws an Error if the ranks deadlock, or a step's shapes are wrong.
std::string disagreement(const Solution& solution, const Exercise& exercise, const Outcome& expected,
                         const Tamper& tamper = {});

/// The same, on a random exercise and against the plan's own uncut graph.
std::string disagreement(const Solution& solution, int integers_below = 4, const Tamper& tamper = {});

/// Every tuple, and every way to give two axes of two to the factors, in stripes too.
std::vector<Strategy> every_strategy(const Form& form, int shards);

/// The solution with other strategies, priced and analysed again.
Solution with_strategies(Solution solution, Table<NodeId, Strategy> strategies);

}  // namespace stagecut::test
