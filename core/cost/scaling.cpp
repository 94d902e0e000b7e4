#include "core/cost/scaling.h"

#include "core/base/lists.h"

namespace stagecut {
namespace {

void scale_run(PassRun& run, double factor) {
  PassTime& time = run.time;
  for (double* seconds : {&time.compute_s, &time.recompute_s, &time.stall_s}) *seconds *= factor;
  for (const Parallelism kind : kParallelisms) {
    time.waited[kind] *= factor;
    time.between_nodes[kind] *= factor;
  }
  for (ComputeSpan& span : run.computation) span = {span.phase, span.start * factor, span.end * factor};
  for (TrafficSpan& span : run.traffic) {
    for (double* seconds : {&span.start, &span.seconds, &span.waited_s}) *seconds *= factor;
  }
}

void scale_memory(SegmentMemory& memory, double factor) {
  memory.saved_bytes *= factor;
  memory.deferred_bytes *= factor;
  for (const Pass pass : kPasses) memory.rise_bytes[pass] *= factor;
  for (PortMemory& port : memory.ports) {
    port.bytes *= factor;
    port.gradient_bytes *= factor;
  }
  for (double& bytes : memory.saved_by) bytes *= factor;
}

}  // namespace

Table<SegmentId, PassScale> segment_scales(const Flow& flow, const Calibration& calibration) {
  Table<SegmentId, PassScale> scales;
  bool is_past_a_layer = false;
  for (const Segment& segment : flow.segments) {
    is_past_a_layer = is_past_a_layer || segment.layer >= 0;
    if (segment.layer < 0) {
      scales.add(is_past_a_layer ? calibration.after : calibration.before);
    } else {
      scales.add(segment.layer < length(calibration.layers) ? calibration.layers[segment.layer] : PassScale{});
    }
  }
  return scales;
}

SegmentCost scaled(SegmentCost cost, PassScale times, double activations) {
  for (const Pass pass : kPasses) scale_run(cost.passes[pass], pass == Pass::Forward ? times.forward : times.backward);
  scale_memory(cost.memory, activations);
  for (Amounts& amounts : cost.operations) {
    amounts.forward_s *= times.forward;
    amounts.backward_s *= times.backward;
    // It sums both passes and is only shown, so the mean factor serves.
    amounts.communication_s *= (times.forward + times.backward) / 2;
    amounts.saved_bytes *= activations;
  }
  return cost;
}

UpdateCost scaled(UpdateCost cost, double times) {
  cost.optimizer_s *= times;
  if (cost.reduction) cost.reduction->seconds *= times;
  if (cost.gather) cost.gather->seconds *= times;
  return cost;
}

}  // namespace stagecut
