#include "core/step/refine.h"

#include "core/base/lists.h"

namespace stagecut {
namespace {

/// A 16-bit value that only FP8 products read is made, gathered and kept in FP8, at half its bytes. If others read it
/// too, it has an FP8 copy besides, which makes one and a half. The steps are walked from the last, so that a gather's
/// readers are known when it is reached.
void store_in_fp8(Routine& routine) {
  struct Readers {
    bool in_fp8 = false;
    bool others = false;
  };
  Table<BufferId, Readers> readers(routine.buffers.size());
  const auto storage_of = [&](BufferId id) { return routine.buffers[id].storage; };
  for (Step& step : routine.steps | std::views::reverse) {
    const bool is_view = step.kernel.is_free() && !step.is_traffic();
    if (is_view || step.outputs.empty()) continue;
    const Readers next = readers[storage_of(step.outputs[0])];
    const bool gathers_fp8 = step.is_traffic() && step.exchange->motion == Motion::AllGather &&
                             !step.exchange->bucketed && next.in_fp8 && !next.others;
    if (gathers_fp8) step.exchange->bytes /= 2;
    for (const BufferId input : step.inputs) {
      if (routine.buffers[input].content != Content::Value) continue;
      Readers& of_input = readers[storage_of(input)];
      if (gathers_fp8 || step.kernel.dtype == DType::Float8) {
        of_input.in_fp8 = true;
      } else {
        of_input.others = true;
      }
    }
  }
  for (const BufferId id : routine.buffers.ids()) {
    Buffer& buffer = routine.buffers[id];
    if (readers[id].in_fp8 && buffer.owner == Owner::Routine) buffer.bytes *= readers[id].others ? 1.5 : 0.5;
  }
}

Timing timing_under(const Overlap& overlap, const Step& step) {
  const Exchange& exchange = *step.exchange;
  if (exchange.bucketed) return step.timing;
  if (exchange.parallelism == Parallelism::Expert && overlap.expert) return Timing::Crossed;
  if (exchange.motion != Motion::AllGather && exchange.motion != Motion::ReduceScatter) return step.timing;
  if (exchange.parallelism == Parallelism::Context) return Timing::Chunked;  // the ring of keys and values
  const bool is_chunked = exchange.parallelism == Parallelism::Tensor && overlap.tensor;
  return is_chunked && step.timing == Timing::Blocking ? Timing::Chunked : step.timing;
}

/// How many experts each token goes to, or 0 if these operations route none.
int chosen_experts(const Flow& flow, std::span<const OperationId> operations) {
  for (const OperationId id : operations) {
    const Form& form = flow.forms[flow.operations[id].node];
    if (form.def->family == Family::Routing) return static_cast<int>(form.call.shape(1).back());
  }
  return 0;
}

/// All ranks wait for the one whose experts get most tokens, and that one needs the memory for them.
void skew_routing(Routine& routine, const Flow& flow, std::span<const OperationId> operations) {
  const auto is_routed = [&](VersionId id) -> bool { return id && flow.routed[flow.versions[id].tensor]; };
  const double skew = flow.rules.routing_skew;
  for (Buffer& buffer : routine.buffers) {
    if (is_routed(buffer.version)) buffer.bytes *= skew;
  }
  for (Step& step : routine.steps) {
    if (std::ranges::none_of(flow.operations[operations[step.operation]].outputs, is_routed)) continue;
    step.kernel.times *= skew;
    if (step.exchange && !step.exchange->bucketed) step.exchange->bytes *= skew;
  }
}

}  // namespace

void refine(Routine& routine, const Flow& flow, std::span<const OperationId> operations) {
  const StepRules& rules = flow.rules;
  store_in_fp8(routine);
  if (rules.routing_skew > 1 && rules.mesh.spreads_experts()) skew_routing(routine, flow, operations);
  const int copies = rules.dispatcher == Dispatcher::DeepEp ? chosen_experts(flow, operations) : 0;
  for (Step& step : routine.steps) {
    if (!step.is_traffic()) continue;
    step.timing = timing_under(rules.overlap, step);
    if (step.exchange->parallelism == Parallelism::Expert) step.exchange->copies = copies;
  }
}

}  // namespace stagecut
