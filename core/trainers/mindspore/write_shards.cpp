#include <fmt/core.h>

#include <map>

#include "core/base/lists.h"
#include "core/launch/literals.h"
#include "core/ops/registry.h"
#include "core/sharding/notation.h"
#include "core/step/forms.h"
#include "core/trainers/mindspore/mindspore.h"

namespace stagecut {
namespace {

constexpr std::string_view kFindOperator = R"(

def operator(cell, kind, index=0):
    """A cell's primitive of one kind. Operators that it calls as functions must first become attributes."""
    names = [name.lower() for name in other_names.get(kind, [])] + [kind.lower()]
    found = [p for p in vars(cell).values() if isinstance(p, Primitive) and p.name.lower() in names]
    if index >= len(found):
        raise ValueError(f"{type(cell).__name__} has no {kind} number {index} among its attributes")
    return found[index]
)";

std::string tuple_literal(const Strings& items) {
  return fmt::format("({}{})", join(items, ", "), items.size() == 1 ? "," : "");
}

std::string numbers_tuple(const Ints& numbers) {
  return tuple_literal(mapped(numbers, [](int64_t number) { return std::to_string(number); }));
}

Notation notation_of(const PlanView& view, NodeId node) {
  const Form form = form_of(view.graph, node);
  return notate(form.rule, form.call, view.plan.strategies->of[node], view.costs.flow.sharding(node).held,
                view.plan.setup.shards);
}

/// MindSpore's strategies span a stage's replicas too, which split the first dimension of all that depends on the data.
class StrategyWriter {
 public:
  StrategyWriter(const PlanView& view, NodeId node)
      : notation_(notation_of(view, node)),
        replicas_(view.plan.setup.replicas),
        batched_(mapped(view.graph[node].inputs, [&](TensorId input) { return view.graph[input].from_data; })) {}

  bool is_strided() const {
    return std::ranges::any_of(notation_.input_maps, [](const TensorMap& map) {
      return std::ranges::any_of(map, [](const MapEntry& entry) { return !entry.factors.empty(); });
    });
  }

  std::string text() const {
    return tuple_literal(mapped(indices(length(notation_.tuples)),
                                [&](int input) { return notation_.tuples_suffice ? counts(input) : layout(input); }));
  }

 private:
  std::string counts(int input) const {
    Ints tuple = notation_.tuples[input];
    if (batched_[input] && !tuple.empty()) tuple[0] *= replicas_;
    return numbers_tuple(tuple);
  }

  std::string layout(int input) const {
    const auto axis_name = [](int64_t axis) { return fmt::format("\"a{}\"", axis); };
    Ints matrix = {replicas_};
    append(matrix, notation_.device_matrix);
    Strings names;
    for (int axis = length(matrix) - 1; axis >= 0; --axis) names.push_back(axis_name(axis));
    Strings dims;
    for (const MapEntry& entry : notation_.input_maps[input]) {
      Strings axes;
      if (dims.empty() && batched_[input] && replicas_ > 1) axes.push_back(names[0]);
      for (const int64_t axis : entry.axes) {
        if (axis >= 0) axes.push_back(axis_name(axis));
      }
      if (axes.empty()) axes.emplace_back("\"None\"");
      dims.push_back(axes.size() == 1 ? axes[0] : tuple_literal(axes));
    }
    return fmt::format("Layout({}, {})({})", numbers_tuple(matrix), tuple_literal(names), join(dims, ", "));
  }

  Notation notation_;
  int replicas_;
  std::vector<bool> batched_;
};

/// The calls for one layer, or for a run of nodes outside the layers.
struct CallBlock {
  int layer = -1;
  Strings lines;
};

std::string block_text(const Graph& graph, std::span<const CallBlock> equal) {
  if (equal[0].layer < 0) return fmt::format("    {}\n", join(equal[0].lines, "\n    "));
  const Strings paths =
      mapped(equal, [&](const CallBlock& block) { return string_literal(graph[graph.layers[block.layer]].path); });
  return fmt::format("    for layer in [\n        {},\n    ]:\n        {}\n", join(paths, ",\n        "),
                     join(equal[0].lines, "\n        "));
}

}  // namespace

ShardCalls mindspore_shard_calls(const PlanView& view) {
  const Graph& graph = view.graph;
  if (view.plan.setup.shards == 1) return {};
  std::vector<CallBlock> blocks;
  std::map<std::pair<ScopeId, std::string>, int> seen;
  std::map<std::string, std::string_view> aliases;
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph[id];
    const std::string& path = graph[node.scope].path;
    // A Reshape takes no strategy, and the loss is not part of `net`.
    if (node.opaque || node.op == "Reshape" || (graph.transformer && path == "loss") || path.starts_with("_loss_fn"))
      continue;
    if (!def_of(node).aliases.empty()) aliases[node.op] = def_of(node).aliases;
    const std::string cell =
        node.layer < 0 ? string_literal(path)
                       : "layer + " + string_literal(path.substr(graph[graph.layers[node.layer]].path.size()));
    const int index = seen[{node.scope, node.op}]++;
    const StrategyWriter strategy(view, id);
    if (blocks.empty() || blocks.back().layer != node.layer) blocks.push_back({.layer = node.layer});
    blocks.back().lines.push_back(
        fmt::format("operator(cells[{}], \"{}\"{}).shard({}){}", replace_all(cell, "layer + \"\"", "layer"), node.op,
                    index > 0 ? fmt::format(", {}", index) : "", strategy.text(),
                    strategy.is_strided() ? "  # strided in the plan: reorder the data to match" : ""));
  }

  ShardCalls calls{.helpers = "other_names = {\n",
                   .body =
                       "    # Each tuple follows its operand's shape as the plan shows it. Swap the counts of a weight "
                       "that you store transposed.\n"};
  for (const auto& [op, names] : aliases)
    calls.helpers += fmt::format("    \"{}\": [{}],\n", op, join(mapped(split(names, ' '), string_literal), ", "));
  calls.helpers += "}\n" + std::string(kFindOperator);
  // Neighbouring layers with the same calls share one loop.
  for (auto run = blocks.begin(); run != blocks.end();) {
    const auto end = std::find_if(run + 1, blocks.end(),
                                  [&](const CallBlock& block) { return block.layer < 0 || block.lines != run->lines; });
    calls.body += block_text(graph, {run, end});
    run = end;
  }
  return calls;
}

}  // namespace stagecut
