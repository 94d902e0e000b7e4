#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/trainers/trainer.h"

// The parts from which trainers make their warnings.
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

/// For a trainer that sends only to the next stage: warns of tensors that skip one, with the bytes of relaying them.
void warn_of_skips(const TrainerDef& trainer, const PlanView& view, std::vector<Problem>& problems);

/// For a trainer that places one stack of layers: warns if the model has several, as an encoder and a decoder.
void warn_of_several_stacks(const TrainerDef& trainer, const Graph& graph, std::vector<Problem>& problems);

/// Context parallelism gives each rank an early and a late part of the sequence, to balance a causal mask. Adds an
/// error unless the sequence is a multiple of 2 x ranks x `ways`, where `ways` is how often each part is split again.
void require_balanced_context(const TrainerDef& trainer, const PlanView& view, int ways,
                              std::vector<Problem>& problems);

}  // namespace stagecut
