#include "core/rewrite/combine.h"

#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/ops/registry.h"

// A group is a set of branches that multiply one shared tensor by different weights. As x A, x B and x C are the parts
// of x [A B C], the products become one, on weights joined by a Concat, and a Split hands out the old results.
// Elementwise operators commute with that Split, so those that follow every branch are merged too, level by level.
// `side` is the operand that is shared: 0 for x W, and 1 for W x. Axes are negative, counted from the right, so that
// they hold for operands of any rank.

namespace stagecut {
namespace {

/// The nodes at one level of a group of branches, one from each.
using Level = std::vector<NodeId>;

/// A product, and the elementwise nodes through which a shared tensor reaches it.
struct Branch {
  std::vector<NodeId> approach;
  NodeId product;
};
using Group = std::vector<Branch>;

/// The dotted path that all of `paths` start with.
std::string common_scope(const Strings& paths) {
  std::string common = paths.front();
  for (const std::string& path : paths) {
    while (!common.empty() && path != common && !path.starts_with(common + '.'))
      common.resize(contains(common, '.') ? common.rfind('.') : 0);
  }
  return common;
}

class Combiner {
 public:
  Combiner(Draft& draft, int least, const Strings& protected_names)
      : draft_(draft), least_(least), protected_(protected_names), from_data_(draft.tensors.size()) {
    for (const TensorId id : draft.tensors.ids()) from_data_[id] = draft[id].kind == TensorKind::Input;
    for (const DraftNode& drafted : draft.nodes) {
      const bool data =
          std::ranges::any_of(drafted.node.inputs, [&](TensorId input) -> bool { return from_data_[input]; });
      for (const TensorId output : drafted.node.outputs) from_data_[output] = data;
    }
  }

  void run() {
    for (const TensorId shared : from_data_.ids()) {
      if (!from_data_[shared]) continue;
      for (const int side : {0, 1}) {
        for (const Group& group : groups_reading(shared, side)) merge(group, side);
      }
    }
    relink(draft_);
  }

 private:
  bool is_weight(TensorId tensor) const { return tensor.index < from_data_.size() && !from_data_[tensor]; }

  /// The labels and pins that speak of this node. Nodes merge only if the same ones do.
  Strings claims_on(NodeId id) const {
    const DraftNode& drafted = draft_.nodes[id];
    Strings claims;
    for (const std::string& name : protected_) {
      if (matches_glob(name, drafted.node.name) || matches_glob(name, drafted.scope))
        claims.push_back(name + '=' + drafted.node.name);
      if (matches_glob(name + ".*", drafted.scope)) claims.push_back(name);
    }
    return claims;
  }

  /// Whether `b` may be merged at all, and has the operator, attributes and annotations of `a`.
  bool alike(NodeId a, NodeId b) const {
    const Node& first = draft_[a];
    const Node& second = draft_[b];
    return !second.opaque && !draft_.nodes[b].removed && second.outputs.size() == 1 && second.notes.pin.empty() &&
           !second.notes.measured && first.op == second.op && first.attrs == second.attrs &&
           first.notes == second.notes && first.inputs.size() == second.inputs.size() &&
           draft_[first.outputs[0]].type.dtype == draft_[second.outputs[0]].type.dtype && claims_on(a) == claims_on(b);
  }

  /// The axis of the result along which branches join, counted from the right, when operand `side` is the shared one.
  int result_axis(const Node& node, int side) const {
    if (node.op == "Conv") return 1 - draft_[node.outputs[0]].type.rank();
    return side == 0 ? -1 : -2;
  }

  /// The same for the operand at `index`, which differs from branch to branch.
  int operand_axis(const Node& node, int side, int index) const {
    if (node.op == "Conv") return -draft_[node.inputs[index]].type.rank();
    const bool transposed = index < 2 && node.attrs.flag(index == 0 ? "transpose_a" : "transpose_b");
    // Branches differ in the columns of a right operand and the rows of a left one. Transposing swaps the two.
    return (side == 0) == transposed ? -2 : -1;
  }

  /// Whether the two nodes' operands at `index` are weights that span their branch's width on `axis`, and differ
  /// nowhere else.
  bool joinable(NodeId a, NodeId b, int index, int axis, int joined_axis) const {
    Types rest;
    for (const NodeId id : {a, b}) {
      const Shape& result = draft_[draft_[id].outputs[0]].type.shape;
      Type type = draft_[draft_[id].inputs[index]].type;
      if (!is_weight(draft_[id].inputs[index]) || type.rank() < -axis ||
          type.shape.end()[axis] != result.end()[joined_axis])
        return false;
      type.shape.end()[axis] = 0;
      rest.push_back(type);
    }
    return rest[0] == rest[1];
  }

  /// Whether two nodes are products that can be the first level of one group. With a == b, whether that one can.
  bool can_lead(NodeId a, NodeId b, int side) const {
    const Node& node = draft_[a];
    const bool product = (node.op == "MatMul" || node.op == "Gemm") && !node.opaque;
    const bool conv = node.op == "Conv" && !node.opaque && side == 0 && node.attrs.integer("group", 1) == 1;
    if (!(product || conv) || !alike(a, b) || draft_[node.inputs[0]].type.rank() < 2 ||
        draft_[node.inputs[1]].type.rank() < 2)
      return false;
    return std::ranges::all_of(indices(length(node.inputs)), [&](int i) {
      return i == side || joinable(a, b, i, operand_axis(node, side, i), result_axis(node, side));
    });
  }

  static bool is_elementwise(const Node& node) {
    const Family family = def_of(node).family;
    return (family == Family::Unary || family == Family::Binary) && node.op != "BiasAdd" && node.op != "PRelu" &&
           !node.op.ends_with("Linear");
  }

  /// Follows a reader of `shared` through elementwise nodes with one reader each, up to a product. A dropout ends the
  /// search, since two dropouts draw different masks.
  std::optional<Branch> branch_from(TensorId shared, NodeId reader, int side) const {
    Branch branch{.product = reader};
    for (TensorId through = shared; branch.product && !draft_.nodes[branch.product].removed;) {
      const Node& node = draft_[branch.product];
      if (side < length(node.inputs) && node.inputs[side] == through && can_lead(branch.product, branch.product, side))
        return branch;
      const auto is_fixed = [&](TensorId input) { return input == through || is_weight(input); };
      if (!is_elementwise(node) || node.op == "Dropout" || !alike(branch.product, branch.product) ||
          !std::ranges::all_of(node.inputs, is_fixed))
        break;
      branch.approach.push_back(branch.product);
      through = node.outputs[0];
      branch.product = draft_.only_reader(through);
    }
    return std::nullopt;
  }

  /// Whether two nodes give the same result, if what reaches them along their branches is the same.
  bool compute_alike(NodeId a, NodeId b) const {
    const auto are_equal = [&](TensorId first, TensorId second) {
      if (!is_weight(first) || !is_weight(second)) return is_weight(first) == is_weight(second);
      return first == second ||
             (draft_[first].kind != TensorKind::Parameter && draft_[first].values &&
              draft_[first].values == draft_[second].values && draft_[first].type == draft_[second].type);
    };
    return alike(a, b) && std::ranges::equal(draft_[a].inputs, draft_[b].inputs, are_equal);
  }

  std::vector<Group> groups_reading(TensorId shared, int side) const {
    std::vector<Group> groups;
    for (const NodeId id : draft_[shared].consumers) {
      const std::optional<Branch> branch = branch_from(shared, id, side);
      if (!branch) continue;
      const auto group = std::ranges::find_if(groups, [&](const Group& each) {
        return can_lead(each[0].product, branch->product, side) &&
               std::ranges::equal(each[0].approach, branch->approach,
                                  [&](NodeId a, NodeId b) { return compute_alike(a, b); });
      });
      if (group == groups.end()) {
        groups.push_back({*branch});
      } else {
        group->push_back(*branch);
      }
    }
    std::erase_if(groups, [&](const Group& group) { return length(group) < least_; });
    return groups;
  }

  /// The elementwise nodes that follow every branch, if they can merge too.
  std::optional<Level> next_level(const Level& level, int axis) const {
    Level next = mapped(level, [&](NodeId id) { return draft_.only_reader(draft_[id].outputs[0]); });
    if (contains(next, NodeId{})) return std::nullopt;
    const Node& first = draft_[next[0]];
    if (!is_elementwise(first)) return std::nullopt;
    const int position = index_of(first.inputs, draft_[level[0]].outputs[0]);
    for (int b = 0; b < length(level); ++b) {
      const Node& node = draft_[next[b]];
      const TensorId through = draft_[level[b]].outputs[0];
      if (!alike(next[0], next[b]) || node.notes != draft_[level[b]].notes ||
          claims_on(next[b]) != claims_on(level[b]) || node.inputs[position] != through ||
          draft_[node.outputs[0]].type.shape != draft_[through].type.shape) {
        return std::nullopt;
      }
      for (int i = 0; i < length(node.inputs); ++i) {
        if (i != position && !is_common_scalar(next, i) && !joinable(next[0], next[b], i, axis, axis))
          return std::nullopt;
      }
    }
    return next;
  }

  /// Whether all nodes of a level read the same single number at `index`, which then needs no joining.
  bool is_common_scalar(const Level& level, int index) const {
    const TensorId first = draft_[level[0]].inputs[index];
    return is_weight(first) && draft_[first].type.elements() == 1 && std::ranges::all_of(level, [&](NodeId id) {
             return index < length(draft_[id].inputs) && draft_[id].inputs[index] == first;
           });
  }

  Type joined_type(const std::vector<TensorId>& parts, int axis) const {
    Type type = draft_[parts[0]].type;
    type.shape.end()[axis] = 0;
    for (const TensorId part : parts) type.shape.end()[axis] += draft_[part].type.shape.end()[axis];
    return type;
  }

  TensorId add(Node node, const std::string& scope, const Type& type) {
    node.outputs = {draft_.tensors.add({.name = node.name, .type = type})};
    return draft_[draft_.nodes.add({std::move(node), scope})].outputs[0];
  }

  /// One node for a level. It reads `kept` at `kept_index`, and its other operands joined along `axis_of(index)`.
  template <class AxisOf>
  TensorId merge_level(const Level& level, const std::string& scope, int kept_index, TensorId kept, int joined_axis,
                       const AxisOf& axis_of) {
    Node merged = draft_[level[0]];
    merged.name += "+combined";
    merged.combined = true;
    merged.members.clear();
    for (int i = 0; i < length(merged.inputs); ++i) {
      if (i == kept_index) merged.inputs[i] = kept;
      if (i == kept_index || (def_of(merged).family == Family::Binary && is_common_scalar(level, i))) continue;
      const auto parts = mapped(level, [&](NodeId id) { return draft_[id].inputs[i]; });
      merged.inputs[i] = add({.name = fmt::format("{}/join{}", merged.name, i),
                              .op = "Concat",
                              .inputs = parts,
                              .attrs = {{"axis", Ints{axis_of(i)}}},
                              .combined = true},
                             scope, joined_type(parts, axis_of(i)));
    }
    for (const NodeId id : level) {
      merged.members.push_back(draft_[id].name);
      append(merged.members, draft_[id].members);
      draft_.nodes[id].removed = true;
    }
    return add(std::move(merged), scope, joined_type(results_of(level), joined_axis));
  }

  std::vector<TensorId> results_of(const Level& level) const {
    return mapped(level, [&](NodeId id) { return draft_[id].outputs[0]; });
  }

  /// The first branch's approach serves them all.
  void share_approach(const Group& group) {
    for (const Branch& branch : group | std::views::drop(1)) {
      for (int i = 0; i < length(branch.approach); ++i) {
        draft_[group[0].approach[i]].members.push_back(draft_[branch.approach[i]].name);
        draft_.nodes[branch.approach[i]].removed = true;
      }
    }
  }

  void merge(const Group& group, int side) {
    Level level = mapped(group, [](const Branch& branch) { return branch.product; });
    const Node lead = draft_[level[0]];
    const int axis = result_axis(lead, side);
    const std::string scope = common_scope(mapped(level, [&](NodeId id) { return draft_.nodes[id].scope; }));
    if (crosses_layers(level, scope)) return;
    share_approach(group);
    TensorId joined =
        merge_level(level, scope, side, lead.inputs[side], axis, [&](int i) { return operand_axis(lead, side, i); });
    while (const auto next = next_level(level, axis)) {
      const int position = index_of(draft_[next->front()].inputs, draft_[level[0]].outputs[0]);
      level = *next;
      joined = merge_level(level, scope, position, joined, axis, [&](int) { return axis; });
    }
    const auto parts = results_of(level);
    const Ints widths = mapped(parts, [&](TensorId part) { return draft_[part].type.shape.end()[axis]; });
    draft_.nodes.add({{.name = lead.name + "+combined/split",
                       .op = "Split",
                       .inputs = {joined},
                       .outputs = parts,
                       .attrs = {{"axis", Ints{axis}}, {"split", widths}},
                       .combined = true,
                       .notes = lead.notes},
                      scope});
  }

  /// Branches in different entries of a list, like the cross-attention of every decoder block, may lie on different
  /// stages, and merging them would forbid that.
  bool crosses_layers(const Level& level, const std::string& scope) const {
    return std::ranges::any_of(level, [&](NodeId id) {
      const auto below = split(std::string_view(draft_.nodes[id].scope)
                                   .substr(scope.size() + (scope.empty() || scope == draft_.nodes[id].scope ? 0 : 1)),
                               '.');
      return below.size() > 2 && is_number(below[0]);
    });
  }

  Draft& draft_;
  int least_;
  const Strings& protected_;
  Table<TensorId, bool> from_data_;  ///< of the tensors that were there at the start
};

}  // namespace

void combine_branches(Draft& draft, int least, const Strings& protected_names) {
  Combiner(draft, least, protected_names).run();
}

}  // namespace stagecut
