#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "tests/support/dice.h"

/// A training step of the uncut graph, on one device.
namespace stagecut::test {

using Named = std::map<std::string, Values>;

/// The loss is the mean over the micro-batches of the outputs, each element weighted by a number of its own.
struct Exercise {
  Named weights;                     ///< and constants
  std::vector<Named> micro_batches;  ///< the inputs of each, replica by replica
  Named output_weights;
};

/// Integers stay below `integers_below`.
Exercise random_exercise(const Graph& graph, int micro_batches, Dice& dice, int integers_below);

struct Outcome {
  std::vector<Named> outputs;  ///< for each micro-batch
  double loss = 0;
  Named gradients;  ///< of the trainable parameters
  Named weights;    ///< after the update
};

Outcome train_whole(const Graph& graph, const Exercise& exercise);

/// It stands for any optimizer. It is not linear, so that updating by two halves of a gradient goes wrong.
Values updated(Values weight, const Values& gradient);

/// How far the outcome's gradients are from finite differences of the loss, along a random direction for each
/// parameter, as a share of their size.
double gradient_error(const Graph& graph, const Exercise& exercise, const Outcome& outcome, Dice& dice);

}  // namespace stagecut::test
