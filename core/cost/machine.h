#pragma once

#include "core/plan/plan.h"
#include "core/step/step.h"

/// How long steps take on a plan's hardware. docs/accuracy.md explains the model.
namespace stagecut {

/// One kind of device, in a cluster of some size.
struct Machine {
  const Hardware& hardware;
  int devices = 1;
};

inline Machine machine_of(const Setup& setup, DeviceKind kind) {
  return {setup.cluster.kinds[kind], setup.devices()};
}

/// The two levels of links.
enum class LinkLevel : uint8_t { WithinNode, BetweenNodes };

/// A roofline, whose compute roof is lower for small products.
double kernel_s(const Hardware& hardware, const Kernel& kernel);

/// How long the host takes to start a step.
double host_s(const Hardware& hardware, const Step& step);

/// Of a collective within a stage.
double exchange_s(const Machine& machine, const Exchange& exchange);

/// The slowest level of links that a group along these axes uses.
LinkLevel link_level(const Machine& machine, const Axes& axes);

/// Of computation, or of a collective within a stage.
double step_s(const Machine& machine, const Step& step);

/// Between each rank of one stage and its peer in another.
LinkLevel link_level(const Setup& setup, StageId stage, StageId other);

/// One slice, from each rank of a stage to its peer in another. `copies` are the axes along which it is the same.
double send_s(const Setup& setup, StageId stage, StageId other, double bytes, const Axes& copies = {});

/// An AllReduce among the ranks at one position in several stages, which are ascending.
double stage_sum_s(const Setup& setup, const std::vector<StageId>& stages, double bytes);

}  // namespace stagecut
