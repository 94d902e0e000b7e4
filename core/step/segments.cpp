#include "core/step/segments.h"

#include <map>

#include "core/base/lists.h"
#include "core/graph/layers.h"

namespace stagecut {
namespace {

/// A cut through a segment lowers its parts anew, so outside the layers they are kept short.
constexpr int kLongestRun = 64;

/// Gives equal numbers to segments that lower to the same steps at the same cost. It writes all that decides those into
/// a key, with each version named by its place in the segment. Whatever lowering or pricing comes to depend on must be
/// added to that key, or unlike segments will share a price.
class SegmentKinds {
 public:
  explicit SegmentKinds(const Flow& flow) : flow_(flow), place_(flow.versions.size()) {}

  int kind_of(const Segment& segment) {
    key_.clear();
    key_.push_back(segment.layer >= 0 ? 1 : 0);
    key_.push_back(segment.is_tower_layer ? 1 : 0);
    int places = 0;
    for (const Port& port : segment.ports) {
      if (port.leaves) continue;
      place_[port.version] = places++;
      add_version(port.version);
    }
    for (int offset = 0; offset < segment.size; ++offset) {
      const Operation& operation = flow_.operations[{segment.first.index + offset}];
      add_operation(operation);
      for (const VersionId input : operation.inputs) key_.push_back(place_[input]);
      for (const VersionId output : operation.outputs) {
        place_[output] = places++;
        add_version(output);
      }
    }
    for (const Port& port : segment.ports) key_.push_back(place_[port.version]);
    return kinds_.try_emplace(key_, length(kinds_)).first->second;
  }

 private:
  /// Its type is known from the forms of the nodes that make or read it.
  void add_version(VersionId id) {
    const Version& version = flow_.versions[id];
    key_.insert(key_.end(), {version.layout.index, static_cast<int>(flow_.tensor(id).kind),
                             flow_.has_gradient(version.tensor) ? 1 : 0, flow_.routed[version.tensor] ? 1 : 0});
  }

  void add_operation(const Operation& operation) {
    const Node& node = flow_.graph[operation.node];
    key_.insert(key_.end(), {-1 - flow_.sharding_of[operation.node].index, length(operation.readers),
                             static_cast<int>(operation.repeat), node.layer >= 0 ? 1 : 0, profile_number(node)});
    for (const NodeId reader : operation.readers) key_.push_back(profile_number(flow_.graph[reader]));
  }

  int profile_number(const Node& node) {
    const auto& measured = node.notes.measured;
    if (!measured) return -1;
    const std::array figures = {measured->forward_s, measured->backward_s, measured->resident_bytes.value_or(-1)};
    return profiles_.try_emplace(figures, length(profiles_)).first->second;
  }

  const Flow& flow_;
  Table<VersionId, int> place_;  ///< among the versions of the segment in hand
  std::vector<int> key_;
  std::map<std::vector<int>, int> kinds_;
  std::map<std::array<double, 3>, int> profiles_;
};

}  // namespace

std::vector<std::vector<NodeId>> group_into_segments(const Graph& graph) {
  Table<NodeId, int> slots = layer_slots(graph);
  const int layers = length(graph.layers);
  std::vector<std::vector<NodeId>> by_slot(layers + 3);
  for (const NodeId id : graph.nodes.ids() | std::views::reverse) {
    if (graph[id].derived) {
      std::optional<int> first;
      graph.for_consumers(id, [&](NodeId reader) { first = std::min(first.value_or(slots[reader]), slots[reader]); });
      slots[id] = first.value_or(0);
    }
    by_slot[slots[id]].push_back(id);
  }

  std::vector<std::vector<NodeId>> segments;
  for (int slot = 0; slot < length(by_slot); ++slot) {
    const bool is_layer = slot >= 1 && slot <= layers;
    bool is_open = false;
    for (const NodeId id : by_slot[slot] | std::views::reverse) {
      const int tower_layer = graph[id].part.tower_layer;
      if (!is_open || graph[segments.back().back()].part.tower_layer != tower_layer) segments.emplace_back();
      segments.back().push_back(id);
      is_open = is_layer || tower_layer >= 0 || length(segments.back()) < kLongestRun;
    }
  }
  return segments;
}

void describe_segments(Flow& flow) {
  SegmentKinds kinds(flow);
  for (Segment& segment : flow.segments) {
    const std::vector<OperationId> operations = segment.operations();
    for (const OperationId id : operations) {
      const Node& node = flow.graph[flow.operations[id].node];
      if (!node.derived) segment.layer = std::max(segment.layer, node.layer);
      segment.is_tower_layer = node.part.tower_layer >= 0;
    }
    segment.ports = flow.ports_of(operations);
    segment.kind = kinds.kind_of(segment);
  }
}

}  // namespace stagecut
