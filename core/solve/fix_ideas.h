#pragma once

#include "core/solve/proposal.h"

/// What might mend a plan. fixes.cpp tries these.
namespace stagecut {

/// Ideas of one kind, mildest first. Only the first that works is offered.
using Ladder = std::vector<Idea>;

bool has_problem(const Solution& solution, Code code);
Idea new_cut();

/// Whether the weights, gradients and optimizer state would fit if they were shared evenly among the stages, on
/// `spread` times as many devices. If not, no saving of activations can help.
bool could_fit(const Solution& solution, double spread);

Ladder recompute_ladder(const Solution& solution);

/// The mildest idea of recompute_ladder that recomputes whole layers, a tower's too, to be added to another idea.
std::optional<Idea> layer_recomputation(const Solution& solution);

/// For a trainer that cannot choose layers to fit, but takes one count for all pieces.
Ladder recompute_count_ladder(const Solution& solution);

/// Experts that every replica holds whole can be spread over all of them.
Ladder expert_ladder(const Solution& solution);

Ladder zero_ladder(const Solution& solution);

/// More shards on the same devices while there are replicas to give up, and then more devices.
Ladder shard_ladder(const Solution& solution);

/// More stages on more devices, with a new cut.
Ladder stage_ladder(const Solution& solution);

/// Changes that cost nothing but a setting.
std::vector<Ladder> setting_ladders(const Solution& solution);

/// Less and less of the optimizer on the devices, on top of the usual savings.
Ladder last_resort_ladder(const Solution& solution);

}  // namespace stagecut
