#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/trainers/trainer.h"

/// The parts from which trainers make their warnings.
namespace stagecut {

/// Some transfers, with the names of their tensors.
struct Crossing {
  std::vector<Transfer> transfers;
  std::string names;

  explicit operator bool() const { return !transfers.empty(); }
};

/// The plan's transfers that pass the test.
Crossing crossing(const PlanView& view, const std::function<bool(const Transfer&)>& test);

/// The trainable parameters that several stages use. None in inference.
Crossing tied_weights(const PlanView& view);

/// A warning that points at the readers and the pieces of these transfers.
Problem warning_about(const Graph& graph, const Crossing& about, Code code, std::string message);

/// For a trainer that sends only to the next stage.
void warn_of_skips(const TrainerDef& trainer, const PlanView& view, std::vector<Problem>& problems);

/// For a trainer that places one stack of layers.
void warn_of_several_stacks(const TrainerDef& trainer, const Graph& graph, std::vector<Problem>& problems);

/// Context parallelism gives each rank an early and a late part of the sequence, to balance a causal mask. Adds an
/// error unless each of those parts divides by `ways`.
void require_balanced_context(const TrainerDef& trainer, const PlanView& view, int ways,
                              std::vector<Problem>& problems);

}  // namespace stagecut
