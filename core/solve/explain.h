#pragma once

#include <string>
#include <vector>

#include "core/sharding/notation.h"
#include "core/solve/solve.h"

/// Why a plan is as it is, for the inspector, the report and the command line alike.
namespace stagecut {

/// "Inherited from a, which is labelled, by a > b > c."
std::string why_here(const Solution& solution, NodeId node);

/// "Automatic cut (best)", "Your cut, from --layers" and so on.
std::string cut_origin_text(const Solution& solution);

/// "estimated", "measured" or "measured for 12 of 300 operators, estimated for the rest".
std::string figures_origin_text(const Solution& solution);

/// What limits the plan: "Stage 7 is slowest: the head costs as much as 2.4 layers."
std::string what_limits(const Solution& solution);

/// What the same request comes to with equal layer counts.
struct EvenSplit {
  double step_s = 0;
  bool fits = false;
};

/// Nothing if the plan has no such cut. It solves, so it takes a while.
std::optional<EvenSplit> even_split_of(const Solution& solution);

/// "Its step is 4.6% shorter than the even split's 37.3 s."
std::string against_even_split(const Analysis& analysis, const EvenSplit& even);

/// A node's strategy in every form that people want.
struct StrategyView {
  Notation notation;
  std::string text;  ///< as a pin would state it
  std::vector<Shape> input_slices;
  std::vector<Shape> output_slices;
  Strings forward_comm;             ///< the collectives of its forward pass, by name
  std::vector<bool> mirror_inputs;  ///< for each operand, whether several shards hold the same slice
  int64_t loss_divisor = 1;         ///< how many shards hold each slice of its first result
};
StrategyView view_strategy(const Solution& solution, NodeId node);

/// "Columns split 8 ways; partial sums are added across ranks 8-15."
std::string strategy_words(const Solution& solution, NodeId node);

/// For each parameter that the node reads: who sums its gradient, and how its optimizer state is sharded.
Strings gradient_words(const Solution& solution, NodeId node);

struct Alternative {
  Strategy strategy;
  Tuples tuples;
  std::string text;   ///< to pin it
  std::string words;  ///< "columns split 8 ways"
  double cost = 0;    ///< under the request's cost model, with the redistributions on the node's edges
  bool chosen = false;
};

/// The node's legal strategies with all others as they are, cheapest first.
std::vector<Alternative> alternatives(const Solution& solution, NodeId node);

/// "412 ms" or "27,646", as the cost model has it.
std::string cost_text(const Solution& solution, double cost);

/// A pin target for this node: the node alone, or its like in every layer. Empty if there are no such others.
std::string pin_target(const Graph& graph, NodeId node, bool every_layer);

}  // namespace stagecut
