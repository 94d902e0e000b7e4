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

/// A roofline: the launch, and then the slower of the kernel's arithmetic and its memory traffic. Small products reach
/// less of the peak than large ones. A kernel that neither computes nor moves anything, like a view, takes no time.
double kernel_s(const Hardware& hardware, const Kernel& kernel);

/// How long the host takes to start a step.
double host_s(const Hardware& hardware, const Step& step);

/// The time of a collective within a stage, with the links to itself. A bucketed one pays for its bytes only.
double exchange_s(const Machine& machine, const Exchange& exchange);

/// The slowest level of links that a group along these axes uses.
LinkLevel link_level(const Machine& machine, const Axes& axes);

/// The time of any step but a Send or a Receive, with the device and the links to itself.
double step_s(const Machine& machine, const Step& step);

/// The slowest level of links between a rank of one stage and its peer in another.
LinkLevel link_level(const Setup& setup, StageId stage, StageId other);

/// One slice, from each rank of a stage to its peer in another. `copies` are the axes along which it is the same.
double send_s(const Setup& setup, StageId stage, StageId other, double bytes, const Axes& copies = {});

/// An AllReduce among the ranks at one position in several stages, which are ascending.
double stage_sum_s(const Setup& setup, const std::vector<StageId>& stages, double bytes);

}  // namespace stagecut
