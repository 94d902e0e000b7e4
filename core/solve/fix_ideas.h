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

/// Whether some cut could hold the activations as they are saved now, on `spread` times as many devices. If not, no
/// saving of weights or optimizer state can help.
bool could_hold_activations(const Solution& solution, double spread);

Ladder recompute_ladder(const Solution& solution);

/// Each idea by itself, unless the activations rule that out, and then with the recomputation of whole layers. The
/// ideas divide a device's activations by at most `spread`.
Ladder with_recomputation(const Solution& solution, const Ladder& ladder, double spread = 1);

/// For a trainer that cannot choose layers to fit, but takes one count for all pieces.
Ladder recompute_count_ladder(const Solution& solution);

/// Experts that every replica holds whole can be spread over all of them.
Ladder expert_ladder(const Solution& solution);
/// The most by which that can divide the activations: shards that split one expert each hold all of its tokens, and no
/// longer do once they have experts of their own.
double expert_spread(const Solution& solution);

Ladder zero_ladder(const Solution& solution);

/// More shards on the same devices while there are replicas to give up, and then more devices. Both this and the next
/// come with_recomputation.
Ladder shard_ladder(const Solution& solution);

/// More stages on more devices, with a new cut.
Ladder stage_ladder(const Solution& solution);

/// Changes that cost nothing but a setting.
std::vector<Ladder> setting_ladders(const Solution& solution);

/// Less and less of the optimizer on the devices, on top of the usual savings.
Ladder last_resort_ladder(const Solution& solution);

}  // namespace stagecut
