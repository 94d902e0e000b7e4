#include "core/base/limits.h"
#include "core/ops/families/families.h"
#include "core/ops/shapes.h"

namespace stagecut {
namespace {

/// The table's entries with the gathered one replaced by those of the indices.
template <class Entry>
std::vector<Entry> gathered(std::vector<Entry> table, const std::vector<Entry>& index, int axis) {
  table.insert(table.erase(table.begin() + axis), index.begin(), index.end());
  return table;
}

/// MindSpore's device matrices for a table whose rows are split.
Arrangement arrange_gather(const Rule& rule, const Ints& counts, int64_t shards) {
  const int table_rank = length(rule.inputs[0]);
  Arrangement arrangement{.factors = indices(length(rule.factors))};
  const int64_t table_pieces = product(std::span(counts).first(table_rank));
  const int64_t index_pieces = product(counts) / table_pieces;
  const bool rows_split = rule.factors[0].role == Role::Sum && counts[0] > 1;
  if (rows_split && index_pieces == 1) {
    arrangement.factors.resize(table_rank);
    if (table_rank < length(counts) && rule.factors[table_rank].size % counts[0] == 0) arrangement.scatter_factor = 0;
  } else if (rows_split && table_pieces == counts[0] && index_pieces == counts[table_rank]) {
    arrangement.factors = {table_rank, 0};
  }
  arrangement.repeat_first = table_pieces > 1 && table_pieces < shards;
  return arrangement;
}

Rule gather_rule(const Call& call) {
  const int axis = axis_of(call, 0);
  Rule rule{.arrange = arrange_gather};
  rule.inputs = {rule.add_dims(call.shape(0)), rule.add_dims(call.shape(1))};
  rule.factors[axis] = {.size = call.shape(0)[axis],
                        .role = axis == 0 && call.inputs[1].rank() > 0 ? Role::Sum : Role::Fixed,
                        .name = "table rows",
                        .contiguous = true};
  for (int f = call.inputs[0].rank(); f < length(rule.factors); ++f)
    rule.factors[f].name = fmt::format("index dimension {}", f - call.inputs[0].rank());
  rule.outputs = {gathered(rule.inputs[0], rule.inputs[1], axis)};
  return rule;
}

std::vector<Values> gather_values(const Call& call, std::span<const Values> inputs) {
  const int axis = axis_of(call, 0);
  const int64_t rows = call.shape(0)[axis];
  return {tabulate(call.result_shape(), [&](const Ints& index) {
    const int64_t row =
        saturated(inputs[1][offset_in(call.shape(1), std::span(index).subspan(axis, call.inputs[1].rank()))]);
    if (row < -rows || row >= rows) fail("index {} is outside {}", row, format_list(call.shape(0)));
    Ints source(index.begin(), index.begin() + axis);
    source.push_back(row < 0 ? row + rows : row);
    source.insert(source.end(), index.begin() + axis + call.inputs[1].rank(), index.end());
    return inputs[0][offset_in(call.shape(0), source)];
  })};
}

/// With the rows split, a device shifts the indices to its own rows and clamps them into range. An index that clamping
/// changed is another device's, and its result is multiplied by 0, so that the sum over the devices is the lookup.
std::vector<BufferId> lower_gather(Lowering& lowering) {
  const Call& call = lowering.local();
  if (lowering.count(Role::Sum) == 1) return lowering.run(lowering.inputs(), call.attrs);
  const auto rows = static_cast<double>(call.shape(0)[0]);
  const DType index_type = call.inputs[1].dtype;
  const BufferId shifted = lowering.emit(
      "Sub", {lowering.inputs()[1], lowering.scalar(rows * static_cast<double>(lowering.coordinate(0)), index_type)});
  const BufferId clamped =
      lowering.emit("Min", {lowering.emit("Relu", {shifted}), lowering.scalar(rows - 1, index_type)});
  const BufferId own = lowering.emit("Equal", {shifted, clamped});
  const BufferId found = lowering.run({lowering.inputs()[0], clamped}, call.attrs).front();
  BufferId mask = lowering.emit("Cast", {own}, {{"to", std::string(name_of(call.inputs[0].dtype))}});
  if (call.inputs[0].rank() > 1)
    mask = lowering.emit("Unsqueeze", {mask}, {{"axes", dims_from(call.inputs[1].rank(), call.outputs[0].rank())}});
  return {lowering.emit("Mul", {found, mask})};
}

/// A lookup reads only the rows that it returns.
Work lookup_work(const Call& call) {
  return {.extra_bytes = call.outputs[0].bytes() - call.inputs[0].bytes()};
}

int class_dim(const Call& call) {
  return axis_in(call.attrs.integer("axis", -1), call.inputs[0].rank() + 1);
}

Types infer_one_hot(const Call& call) {
  Shape shape = call.shape(0);
  shape.insert(shape.begin() + class_dim(call), call.attrs.integer("depth"));
  return {{shape, length(call.inputs) > 1 ? call.inputs[1].dtype : DType::Float32}};
}

Rule one_hot_rule(const Call& call) {
  Rule rule = unsplit_rule(call);
  rule.inputs[0] = rule.outputs[0] = rule.add_dims(call.shape(0));
  const int classes = rule.add(call.attrs.integer("depth"), "classes");
  rule.factors[classes].contiguous = true;
  rule.outputs[0].insert(rule.outputs[0].begin() + class_dim(call), {classes});
  rule.first_tuple_is_result = true;
  rule.arrange = [](const Rule& table, const Ints& counts, int64_t) {
    return Arrangement{.factors = indices(length(table.factors)), .repeat_first = counts.back() > 1};
  };
  return rule;
}

/// With the classes split, an index that belongs to another device becomes one that no class has.
std::vector<BufferId> lower_one_hot(Lowering& lowering) {
  const int classes = lowering.whole().inputs[0].rank();
  std::vector<BufferId> operands = lowering.inputs();
  Attrs attrs = lowering.whole().attrs;
  if (lowering.count(classes) > 1) {
    const int64_t depth = attrs.integer("depth") / lowering.count(classes);
    const auto number = [&](int64_t value) {
      return lowering.scalar(static_cast<double>(value), lowering.whole().inputs[0].dtype);
    };
    const BufferId owner = lowering.emit("FloorDiv", {operands[0], number(depth)});
    const BufferId local = lowering.emit("Sub", {operands[0], lowering.emit("Mul", {owner, number(depth)})});
    operands[0] = lowering.emit(
        "Where", {lowering.emit("Equal", {owner, number(lowering.coordinate(classes))}), local, number(depth)});
    attrs.set("depth", Ints{depth});
  }
  return lowering.run(operands, attrs);
}

/// Indexed operators whose operands have one rank: a dimension splits where all agree and the indices do not point.
Rule elements_rule(const Call& call) {
  Ints fixed = {axis_of(call, 0)};
  for (int d = 0; d < call.inputs[0].rank(); ++d) {
    if (call.shape(0)[d] != call.shape(1)[d]) fixed.push_back(d);
  }
  return aligned_rule(call, fixed);
}

Types infer_elements(const Call& call) {
  axis_of(call, 0);
  require_rank(call, 1, call.inputs[0].rank(), call.inputs[0].rank());
  return shaped(call, call.shape(call.op == "GatherElements" ? 1 : 0));
}

Types infer_gather_nd(const Call& call) {
  require_rank(call, 1, 1, limits::kRank);
  Shape shape = call.shape(1);
  const int64_t consumed = checked_add(shape.back(), call.attrs.integer("batch_dims", 0));
  if (consumed < 0 || consumed > call.inputs[0].rank())
    fail("indices {} do not fit {}", format_list(shape), format_list(call.shape(0)));
  shape.pop_back();
  shape.insert(shape.end(), call.shape(0).begin() + consumed, call.shape(0).end());
  return shaped(call, shape);
}

Rule gather_nd_rule(const Call& call) {
  Rule rule = unsplit_rule(call);
  for (int d = 0; d + 1 < call.inputs[1].rank(); ++d) {
    rule.inputs[1][d] = rule.outputs[0][d] = {rule.add(call.shape(1)[d], fmt::format("index dimension {}", d))};
    if (d < call.attrs.integer("batch_dims", 0)) rule.inputs[0][d] = rule.inputs[1][d];
  }
  return rule;
}

}  // namespace

std::vector<OpDef> gather_ops() {
  return {
      {.name = "Gather",
       .aliases = "GatherV2 SparseGatherV2 EmbeddingLookup",
       .family = Family::Gather,
       .operands = 2,
       .folds = "- - axis batch_dims",
       .infer = [](const Call& call) { return shaped(call, gathered(call.shape(0), call.shape(1), axis_of(call, 0))); },
       .rule = gather_rule,
       .keep = Keep::Rest,
       .work = lookup_work,
       .evaluate = gather_values,
       .lower = lower_gather},
      {.name = "OneHot",
       .family = Family::Rearrange,
       .folds = "- depth - - axis",
       .infer = infer_one_hot,
       .rule = one_hot_rule,
       .lower = lower_one_hot},
      {.name = "GatherElements",
       .operands = 2,
       .infer = infer_elements,
       .rule = elements_rule,
       .keep = Keep::Rest,
       .work = lookup_work},
      {.name = "ScatterElements",
       .aliases = "Scatter TensorScatterElements",
       .operands = 3,
       .infer = infer_elements,
       .rule = elements_rule,
       .keep = Keep::Rest},
      {.name = "GatherND",
       .operands = 2,
       .infer = infer_gather_nd,
       .rule = gather_nd_rule,
       .keep = Keep::Rest,
       .work = lookup_work},
      {.name = "ScatterND",
       .aliases = "TensorScatterUpdate",
       .operands = 3,
       .infer = like_first,
       .rule = unsplit_rule,
       .keep = Keep::Rest},
      {.name = "TensorScatter", .operands = 2, .infer = like_first, .rule = unsplit_rule}};
}

}  // namespace stagecut
