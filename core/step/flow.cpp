#include "core/step/flow.h"

#include <map>

#include "core/base/lists.h"
#include "core/step/segments.h"
#include "core/step/shardings.h"

namespace stagecut {
namespace {

/// Lists the versions and the operations, with one redistribution for all readers that want a tensor in one layout.
class OperationLister {
 public:
  explicit OperationLister(Flow& flow) : flow_(flow), graph_(flow.graph) {}

  void run(const Table<TensorId, LayoutId>& held) {
    for (const TensorId id : graph_.tensors.ids()) flow_.versions.add({id, held[id], Flow::held(id)});
    flow_.operation_of.resize(graph_.nodes.size());
    const Table<NodeId, Repeat> repeats = find_repeats(graph_, flow_.forms, flow_.routed, flow_.rules.modules);
    for (const std::vector<NodeId>& nodes : group_into_segments(graph_)) {
      segment_ = flow_.segments.add({.first = {flow_.operations.size()}});
      for (const NodeId id : nodes) add_node(id, repeats[id]);
      flow_.segments[segment_].size = flow_.operations.size() - flow_.segments[segment_].first.index;
    }
    for (Operation& operation : flow_.operations) {
      if (!operation.redistributes()) continue;
      sort_unique(operation.readers);
      const auto is_in_module = [&](NodeId id) { return repeats[id] == Repeat::WithItsModule; };
      if (std::ranges::all_of(operation.readers, is_in_module)) operation.repeat = Repeat::WithItsModule;
      note_redistribution(operation);
    }
  }

 private:
  OperationId add_operation(Operation operation) {
    operation.segment = segment_;
    for (const VersionId output : operation.outputs) flow_.versions[output].maker = {flow_.operations.size()};
    return flow_.operations.add(std::move(operation));
  }

  void add_node(NodeId id, Repeat repeat) {
    const Node& node = graph_[id];
    Operation operation{.node = id, .outputs = mapped(node.outputs, Flow::held), .repeat = repeat};
    for (int i = 0; i < length(node.inputs); ++i)
      operation.inputs.push_back(version_for(id, node.inputs[i], flow_.sharding(id).reads[i]));
    for (int i = 0; flow_.forms[id].def->traffic == Traffic::Alias && i < length(node.outputs); ++i)
      flow_.versions[operation.outputs[i]].storage = flow_.versions[operation.inputs[i]].storage;
    flow_.operation_of[id] = add_operation(std::move(operation));
  }

  /// The version that `reader` reads. The first reader that wants another layout adds the redistribution to it. Equal
  /// slices need one too if there is a gradient, since that may be partial in different ways at the two ends.
  VersionId version_for(NodeId reader, TensorId tensor, LayoutId wanted) {
    const VersionId source = Flow::held(tensor);
    if (flow_.versions[source].layout == wanted) return source;
    const bool same_slices = flow_.layout(source).splits == flow_.layouts[wanted].splits;
    if (same_slices && !flow_.has_gradient(tensor)) return source;

    // Each rank reads its own slice of an input or a constant, so nothing is redistributed.
    const bool is_loaded = graph_[tensor].kind == TensorKind::Input || graph_[tensor].kind == TensorKind::Constant;
    const auto [entry, is_new] = others_.try_emplace({tensor, wanted}, VersionId{flow_.versions.size()});
    const VersionId version = entry->second;
    if (is_new)
      flow_.versions.add({tensor, wanted, same_slices || is_loaded ? flow_.versions[source].storage : version});
    if (is_loaded) return version;
    if (is_new) add_operation({.node = reader, .inputs = {source}, .outputs = {version}});
    flow_.operations[flow_.versions[version].maker].readers.push_back(reader);
    return version;
  }

  void note_redistribution(const Operation& operation) {
    const Version& from = flow_.versions[operation.inputs[0]];
    const Version& to = flow_.versions[operation.outputs[0]];
    const Layout source = resolved(flow_.layouts[from.layout]);
    const auto [moves, is_new] = moves_.try_emplace({from.layout, to.layout});
    if (is_new) moves->second = coalesced(redistribute(source, flow_.layouts[to.layout], flow_.rules.all_to_all));
    if (moves->second.empty()) return;
    flow_.redistributions.push_back(
        {from.tensor, to.maker, source, flow_.layouts[to.layout], moves->second, operation.readers});
  }

  Flow& flow_;
  const Graph& graph_;
  SegmentId segment_;
  std::map<std::pair<TensorId, LayoutId>, VersionId> others_;
  std::map<std::pair<LayoutId, LayoutId>, Moves> moves_;
};

}  // namespace

std::vector<OperationId> Segment::operations() const {
  return mapped(indices(size), [&](int offset) { return OperationId{first.index + offset}; });
}

Type Flow::whole(TensorId id) const {
  Type type = graph[id].type;
  if (routed[id]) type.shape[1] *= rules.mesh.experts_on_replicas.size;
  return type;
}

bool Flow::has_gradient(TensorId id) const {
  const NodeId maker = graph[id].producer;
  return rules.training && (graph[id].needs_gradient || (maker && graph[maker].opaque && graph[maker].notes.measured));
}

std::vector<Port> Flow::ports_of(std::span<const OperationId> some) const {
  std::vector<VersionId> read;
  for (const OperationId id : some) append(read, operations[id].inputs);
  sort_unique(read);
  std::vector<Port> ports;
  for (const VersionId id : read) {
    if (!std::ranges::binary_search(some, versions[id].maker)) ports.push_back({id});
  }
  // A node outside needs a tensor even if it reads a redistribution from inside, which its own piece may have to
  // repeat.
  const auto is_outside = [&](NodeId reader) { return !std::ranges::binary_search(some, operation_of[reader]); };
  for (const OperationId id : some) {
    const Operation& operation = operations[id];
    for (const VersionId made : operation.outputs) {
      const bool leaves = operation.redistributes()
                              ? std::ranges::any_of(operation.readers, is_outside)
                              : tensor(made).is_output || std::ranges::any_of(tensor(made).consumers, is_outside);
      if (leaves) ports.push_back({made, true});
    }
  }
  return ports;
}

Flow make_flow(const Graph& graph, const StepRules& rules, std::shared_ptr<const Strategies> strategies,
               bool scatters_results) {
  Flow flow{graph, rules, Forms(graph), std::move(strategies)};
  OperationLister(flow).run(add_shardings(flow, scatters_results));
  describe_segments(flow);
  return flow;
}

}  // namespace stagecut
