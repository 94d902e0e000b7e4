#include "core/step/lower.h"

#include <map>

#include "core/base/lists.h"
#include "core/step/exchange_steps.h"
#include "core/step/operator_steps.h"
#include "core/step/parameter_steps.h"
#include "core/step/refine.h"

namespace stagecut {
namespace {

class SegmentLowering {
 public:
  SegmentLowering(const Flow& flow, std::span<const OperationId> operations, std::span<const Port> ports, Mode mode,
                  int shard)
      : flow_(flow), operations_(operations), ports_(ports), mode_(mode), writer_(flow.rules, shard) {}

  LoweredSegment run() && {
    enter();
    for (int place = 0; place < length(operations_); ++place) write_forward(place);
    leave();
    if (flow_.rules.training) write_backward();

    LoweredSegment lowered;
    for (const Port& port : ports_) {
      const BufferId buffer = lowered.port_buffers.emplace_back(buffers_.at(port.version));
      lowered.port_gradients.push_back(writer_[buffer].owner == Owner::Piece ? writer_.arrived_gradient(buffer)
                                                                             : BufferId{});
    }
    lowered.routine = std::move(writer_).finish();
    refine(lowered.routine, flow_, operations_);
    return lowered;
  }

 private:
  const Operation& operation(int place) const { return flow_.operations[operations_[place]]; }

  bool is_dropped(const Operation& each) const { return mode_ == Mode::Selective && each.repeat == Repeat::WhenRead; }

  Cargo cargo_of(VersionId id) const {
    const TensorId tensor = flow_.versions[id].tensor;
    return {flow_.whole(tensor), flow_.graph[tensor].from_data, flow_.routed[tensor]};
  }

  /// All weights are fetched before any work starts, as FSDP does for a layer.
  void enter() {
    for (int place = 0; place < length(operations_); ++place) {
      writer_.serve(place);
      for (const VersionId input : operation(place).inputs) {
        const bool is_made_here = std::ranges::binary_search(operations_, flow_.versions[input].maker);
        if (!is_made_here && !buffers_.contains(input)) buffers_[input] = entering_buffer(input);
      }
    }
    entered_ = writer_.take_way_back();
  }

  BufferId entering_buffer(VersionId id) {
    const Tensor& tensor = flow_.tensor(id);
    if (!flow_.versions[id].maker && tensor.kind != TensorKind::Input)
      return weights_.emplace_back(StoredTensor(flow_.rules, tensor, flow_.layout(id), id).write_use(writer_));
    const Type slice = flow_.slice(id);
    return writer_.add_buffer(
        {.type = slice, .bytes = tensor.from_data ? slice.bytes() : 0, .owner = Owner::Piece, .version = id},
        {.learns = flow_.has_gradient(flow_.versions[id].tensor)});
  }

  void write_forward(int place) {
    const Operation& next = operation(place);
    writer_.serve(place);
    const std::vector<BufferId> operands = mapped(next.inputs, [&](VersionId input) { return buffers_.at(input); });
    const int first_step = writer_.step_count();
    const std::vector<BufferId> results =
        next.redistributes()
            ? std::vector{write_redistribution(writer_, operands[0], cargo_of(next.inputs[0]),
                                               flow_.layout(next.inputs[0]), flow_.layout(next.outputs[0]))}
            : write_node(next, operands);
    for (int i = 0; i < length(results); ++i) {
      buffers_[next.outputs[i]] = results[i];
      writer_[results[i]].version = next.outputs[i];
    }
    if (is_dropped(next)) writer_.drop_results_from(first_step);
  }

  std::vector<BufferId> write_node(const Operation& next, std::vector<BufferId> operands) {
    const Node& node = flow_.graph[next.node];
    const NodeSharding& sharding = flow_.sharding(next.node);
    const Types slices = mapped(indices(length(node.outputs)), [&](int i) {
      return slice_of(flow_.whole(node.outputs[i]), flow_.layouts[sharding.makes[i]]);
    });
    std::vector<BufferId> results =
        write_operator(writer_, {flow_.forms[next.node], flow_.strategies->of[next.node], std::move(operands), slices,
                                 !node.derived, flow_.rules.training && node.notes.measured});
    for (int i = 0; i < length(results); ++i) {
      const Layout& computed = flow_.layouts[sharding.makes[i]];
      if (computed.partial.empty()) continue;
      results[i] =
          write_resolution(writer_, results[i], cargo_of(next.outputs[i]), computed, flow_.layout(next.outputs[i]));
    }
    return results;
  }

  /// What leaves belongs to the piece, and so does the gradient that comes back for it.
  void leave() {
    for (const Port& port : ports_) {
      if (!port.leaves) continue;
      const BufferId buffer = buffers_.at(port.version);
      writer_[buffer].owner = Owner::Piece;
      if (flow_.has_gradient(flow_.versions[port.version].tensor)) writer_.gradient_to_write(buffer);
    }
  }

  bool has_backward(int place) const {
    const Operation& each = operation(place);
    const auto learns = [&](VersionId id) { return flow_.has_gradient(flow_.versions[id].tensor); };
    return std::ranges::any_of(each.outputs, learns) || flow_.graph[each.node].notes.measured;
  }

  /// The sets of operations that run again, each under the place of its last member, where the backward pass first
  /// reaches it. A recomputed layer is one region. Under selective recomputation each unbroken run of repeated
  /// operations is one. A region through which no gradient flows is left out.
  std::map<int, std::vector<bool>> recomputed_regions() const {
    std::map<int, std::vector<bool>> regions;
    std::vector<int> members;
    for (int place = 0; place <= length(operations_); ++place) {
      const bool is_inside = place < length(operations_);
      if (is_inside && runs_again(flow_, operation(place), mode_) && !is_dropped(operation(place))) {
        members.push_back(place);
        continue;
      }
      if (is_inside && (mode_ == Mode::Recomputed || operation(place).redistributes())) continue;
      if (std::ranges::any_of(members, [&](int member) { return has_backward(member); })) {
        std::vector<bool>& region = regions[members.back()];
        region.assign(operations_.size(), false);
        for (const int member : members) region[member] = true;
      }
      members.clear();
    }
    return regions;
  }

  /// The earliest place of a redistribution here that brings this operation an activation, and so sends its gradient
  /// back. Its own place if there is none.
  int place_of_gradient_traffic(int place) const {
    int first = place;
    for (const VersionId input : operation(place).inputs) {
      const OperationId maker = flow_.versions[input].maker;
      const auto found = std::ranges::lower_bound(operations_, maker);
      if (maker && *found == maker && flow_.operations[maker].redistributes() && flow_.tensor(input).from_data)
        first = std::min(first, static_cast<int>(found - operations_.begin()));
    }
    return first;
  }

  void write_backward() {
    const std::vector<int> places = indices(length(operations_));
    if (std::ranges::none_of(places, [&](int place) { return has_backward(place); })) return;
    for (const BufferId weight : weights_) writer_.kept(weight, Phase::InputGrad);

    // Weight gradients are held back until the traffic for the input gradients has been started, so that they can run
    // beside it. With several readers of one tensor, that is after the last of them.
    const auto regions = recomputed_regions();
    int held_until = length(operations_);
    for (const int place : places | std::views::reverse) {
      if (const auto region = regions.find(place); region != regions.end()) writer_.recompute(region->second);
      writer_.go_back(place);
      held_until = std::min(held_until, place_of_gradient_traffic(place));
      if (place <= held_until) writer_.release_weight_steps();
    }
    for (const auto& [place, write] : entered_ | std::views::reverse) {
      writer_.serve(place);
      write();
    }
  }

  const Flow& flow_;
  std::span<const OperationId> operations_;
  std::span<const Port> ports_;
  Mode mode_;
  RoutineWriter writer_;
  std::map<VersionId, BufferId> buffers_;
  std::vector<BufferId> weights_;
  RoutineWriter::WayBack entered_;  ///< what becomes of the weights' gradients, once all else is done
};

}  // namespace

LoweredSegment lower_segment(const Flow& flow, std::span<const OperationId> operations, std::span<const Port> ports,
                             Mode mode, int shard) {
  return SegmentLowering(flow, operations, ports, mode, shard).run();
}

bool runs_again(const Flow& flow, const Operation& operation, Mode mode) {
  if (mode == Mode::Recomputed)
    return flow.graph[operation.node].layer >= 0 || flow.graph[operation.node].part.tower_layer >= 0;
  return mode == Mode::Selective && operation.repeat != Repeat::Never;
}

}  // namespace stagecut
