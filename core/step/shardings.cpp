#include "core/step/shardings.h"

#include <map>

#include "core/base/lists.h"
#include "core/step/experts.h"

namespace stagecut {
namespace {

class Sharder {
 public:
  Sharder(Flow& flow, bool scatters_results) : flow_(flow), graph_(flow.graph), scatters_results_(scatters_results) {}

  Table<TensorId, LayoutId> run() {
    flow_.routed = find_routed_tensors(graph_, flow_.forms);
    for (const NodeId id : graph_.nodes.ids()) flow_.sharding_of.add(plain_sharding(id));
    for (const NodeId id : graph_.nodes.ids()) {
      if (flow_.rules.mesh.experts_on_replicas.size > 1) spread_experts(id);
    }
    // A node's results are settled by its readers, so those come first.
    for (const NodeId id : graph_.nodes.ids() | std::views::reverse) {
      resolve_results(id);
      if (graph_[id].derived) put_off_gradient_sum(id);
    }
    Table<TensorId, LayoutId> held;
    for (const TensorId id : graph_.tensors.ids()) held.add(held_layout(id));
    return held;
  }

 private:
  LayoutId number(const Layout& layout) {
    const auto [entry, is_new] = layout_ids_.try_emplace(layout, LayoutId{flow_.layouts.size()});
    if (is_new) flow_.layouts.add(layout);
    return entry->second;
  }

  std::vector<LayoutId> numbers(const std::vector<Layout>& layouts) {
    return mapped(layouts, [&](const Layout& layout) { return number(layout); });
  }

  std::vector<Layout> layouts_of(const std::vector<LayoutId>& ids) const {
    return mapped(ids, [&](LayoutId id) { return flow_.layouts[id]; });
  }

  /// As the node's strategy says, before experts are spread and partial results are resolved.
  ShardingId plain_sharding(NodeId id) {
    const Strategy& strategy = flow_.strategies->of[id];
    const auto known = plain_.find(std::tie(graph_[id].form, strategy));
    if (known != plain_.end()) return known->second;
    const Form& form = flow_.forms[id];
    const Sharding layouts = apply(form.rule, strategy, form.call.inputs, form.call.outputs);
    const ShardingId sharding =
        flow_.shardings.add({layouts, layouts.outputs, std::vector<Moves>(layouts.outputs.size()),
                             numbers(layouts.inputs), numbers(layouts.outputs), numbers(layouts.outputs)});
    plain_[{graph_[id].form, strategy}] = sharding;
    return sharding;
  }

  /// Gives a node these layouts over all ranks.
  void change(NodeId id, std::vector<LayoutId> reads, std::vector<LayoutId> makes, std::vector<LayoutId> holds) {
    const auto [entry, is_new] = changed_.try_emplace({flow_.sharding_of[id], reads, makes, holds});
    if (is_new) {
      NodeSharding sharding{flow_.sharding(id).layouts, {}, {}, std::move(reads), std::move(makes), std::move(holds)};
      for (int i = 0; i < length(sharding.holds); ++i) {
        const Layout held = resolved(flow_.layouts[sharding.holds[i]]);
        sharding.held.push_back(flow_.rules.mesh.within_replica(held));
        sharding.resolution.push_back(
            coalesced(redistribute(flow_.layouts[sharding.makes[i]], held, flow_.rules.all_to_all)));
      }
      entry->second = flow_.shardings.add(std::move(sharding));
    }
    flow_.sharding_of[id] = entry->second;
  }

  void spread_experts(NodeId id) {
    const auto spread = spread_over_replicas(flow_, id, flow_.sharding(id).layouts);
    if (spread) change(id, numbers(spread->inputs), numbers(spread->outputs), numbers(spread->outputs));
  }

  /// The layouts in which a tensor is read, by its first reader first.
  std::vector<LayoutId> wanted_layouts(TensorId tensor) const {
    std::vector<LayoutId> wanted;
    for (const NodeId reader : graph_[tensor].consumers) {
      for (int i = 0; i < length(graph_[reader].inputs); ++i) {
        if (graph_[reader].inputs[i] == tensor) intern(wanted, flow_.sharding(reader).reads[i]);
      }
    }
    return wanted;
  }

  /// The layout of a partial result at the moment when the way to `wanted` has resolved it.
  LayoutId resolved_towards(LayoutId computed, LayoutId wanted) {
    const auto [entry, is_new] = resolved_.try_emplace({computed, wanted});
    if (!is_new) return entry->second;
    const Moves moves = redistribute(flow_.layouts[computed], flow_.layouts[wanted], true);
    const auto whole = std::ranges::find_if(moves, [](const Move& move) { return move.after.partial.empty(); });
    entry->second = number(whole->after);
    return entry->second;
  }

  /// The layout in which a partial result is handed on: the pinned one, or else the one through which the ways to all
  /// its readers lead, or else its own with the sum completed on every shard.
  LayoutId resolved_layout(NodeId id, int result) {
    const LayoutId computed = flow_.sharding(id).makes[result];
    const TensorId tensor = graph_[id].outputs[result];
    if (const auto& pinned = flow_.strategies->of[id].result; pinned && result == 0)
      return number(with_replica_splits(flow_.rules.mesh, *pinned, flow_.layouts[computed]));
    std::vector<LayoutId> ways;
    for (const LayoutId wanted : scatters_results_ ? wanted_layouts(tensor) : std::vector<LayoutId>())
      intern(ways, resolved_towards(computed, wanted));
    return ways.size() == 1 ? ways.front() : number(resolved(flow_.layouts[computed]));
  }

  void resolve_results(NodeId id) {
    const auto is_partial = [&](LayoutId layout) { return !flow_.layouts[layout].partial.empty(); };
    if (std::ranges::none_of(flow_.sharding(id).makes, is_partial)) return;
    std::vector<LayoutId> holds = flow_.sharding(id).makes;
    for (int i = 0; i < length(holds); ++i) {
      if (is_partial(holds[i])) holds[i] = resolved_layout(id, i);
    }
    change(id, flow_.sharding(id).reads, flow_.sharding(id).makes, std::move(holds));
  }

  /// A backward pass is linear in the gradient. So where every shard of a group repeats some work on weights, such as
  /// a transposition, their terms of its gradient can go on to the parameter, and be summed once a step with it.
  void put_off_gradient_sum(NodeId id) {
    const Node& node = graph_[id];
    if (node.outputs.size() != 1 || !flow_.has_gradient(node.outputs[0]) || graph_[node.outputs[0]].is_output) return;
    const std::vector<LayoutId> wanted = wanted_layouts(node.outputs[0]);
    if (wanted.size() != 1) return;
    const Layout read = flow_.layouts[wanted.front()];
    const bool parts_are_results = slice_count(Layout{flow_.strategies->of[id].splits}) == slice_count(read);
    if (read.partial.empty() || resolved(read) != flow_.layouts[flow_.sharding(id).makes[0]] || !parts_are_results)
      return;
    std::vector<Layout> inputs = layouts_of(flow_.sharding(id).reads);
    for (Layout& input : inputs) {
      append(input.partial, read.partial);
      input = canonical(std::move(input));
    }
    change(id, numbers(inputs), flow_.sharding(id).makes, wanted);
  }

  /// A parameter is stored as its first reader wants it. Its gradient is summed over the most shards that any reader of
  /// those slices needs.
  LayoutId held_layout(TensorId id) {
    const Tensor& tensor = graph_[id];
    if (tensor.producer) return flow_.sharding(tensor.producer).holds[index_of(graph_[tensor.producer].outputs, id)];
    if (tensor.kind != TensorKind::Parameter || tensor.consumers.empty()) return number({});
    const std::vector<LayoutId> wanted = wanted_layouts(id);
    return std::ranges::max(wanted, {}, [&](LayoutId each) {
      const Layout& layout = flow_.layouts[each];
      return layout.splits == flow_.layouts[wanted.front()].splits ? size_of(layout.partial) : 0;
    });
  }

  using LayoutIds = std::vector<LayoutId>;

  Flow& flow_;
  const Graph& graph_;
  bool scatters_results_;
  std::map<Layout, LayoutId> layout_ids_;
  std::map<std::tuple<int, Strategy>, ShardingId, std::less<>> plain_;
  std::map<std::tuple<ShardingId, LayoutIds, LayoutIds, LayoutIds>, ShardingId> changed_;
  std::map<std::pair<LayoutId, LayoutId>, LayoutId> resolved_;
};

}  // namespace

Table<TensorId, LayoutId> add_shardings(Flow& flow, bool scatters_results) {
  return Sharder(flow, scatters_results).run();
}

}  // namespace stagecut
