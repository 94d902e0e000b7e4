#pragma once

#include "core/solve/frame.h"

/// Fills in what a request leaves open, and checks that its sizes agree with each other and with the model.
namespace stagecut {

/// The search that the request names or implies, or else the first that its trainer can run on this model.
/// Throws an Error if an option needs Megatron's split and the request or the model rules that out.
SearchKind search_kind(const Model& model, const Request& request);

/// Sets `frame.setup`. The frame must have its graph and its stated cut. Throws an Error that names the options at
/// fault.
void make_setup(Frame& frame, const Model& model, const Request& request);

}  // namespace stagecut
