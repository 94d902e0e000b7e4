#include <cmath>

#include "core/base/limits.h"
#include "core/ops/families/families.h"
#include "core/ops/shapes.h"

namespace stagecut {
namespace {

void normalise_reduce(Call& call) {
  Attrs& attrs = call.attrs;
  const int rank = call.inputs[0].rank();
  if (call.op.starts_with("Global")) {
    attrs.set("axes", dims_from(2, rank));
  } else if (call.op.starts_with("Arg") && !attrs.has("axes")) {
    attrs.set("axes", Ints{attrs.integer("axis", 0)});
  }
  const bool mindspore = call.op.ends_with("WithValue") || (attrs.has("axis") && !call.op.starts_with("Arg"));
  attrs.rename("axis", "axes");
  attrs.rename("keep_dims", "keepdims");
  attrs.set("keepdims", Ints{attrs.flag("keepdims", !mindspore) ? 1 : 0});
  const Ints axes = axes_in(attrs.integers("axes", {}), rank);
  attrs.set("axes", axes.empty() && !attrs.flag("noop_with_empty_axes") ? dims_from(0, rank) : axes);
}

/// A list with an entry for each dimension, without the reduced ones or with `kept` in their place.
template <class Entry>
std::vector<Entry> reduced(const Call& call, const std::vector<Entry>& dims, const Entry& kept) {
  const Ints axes = call.attrs.integers("axes");
  std::vector<Entry> result;
  for (int d = 0; d < length(dims); ++d) {
    if (!contains(axes, d) || call.attrs.flag("keepdims")) result.push_back(contains(axes, d) ? kept : dims[d]);
  }
  return result;
}

Types infer_reduce(const Call& call) {
  return shaped(call, reduced<int64_t>(call, call.shape(0), 1));
}

template <Role kRole>
Rule reduce_rule(const Call& call) {
  Rule rule;
  rule.inputs = {rule.add_dims(call.shape(0))};
  for (const int64_t axis : call.attrs.integers("axes")) {
    rule.factors[axis].role = axis == 0 && call.attrs.flag("cross_batch") ? Role::Free : kRole;
  }
  rule.outputs.resize(call.outputs.size(), reduced(call, rule.inputs[0], {}));
  return rule;
}

/// Folds each group of elements with `combine`, starting from `start`.
auto reducing(double start, double (*combine)(double, double), bool average = false) {
  return [=](const Call& call, std::span<const Values> inputs) {
    Shape kept = call.shape(0);
    for (const int64_t axis : call.attrs.integers("axes")) kept[axis] = 1;
    Values result(product(kept), start);
    const double scale = average ? static_cast<double>(result.size()) / static_cast<double>(inputs[0].size()) : 1;
    tabulate(call.shape(0), [&](const Ints& index) {
      double& total = result[offset_in(kept, index)];
      return total = combine(total, scale * inputs[0][offset_in(call.shape(0), index)]);
    });
    return std::vector<Values>{result};
  };
}

/// The devices' results are added, and their slices are equal in size, so each one's mean is divided by their number.
std::vector<BufferId> lower_mean(Lowering& lowering) {
  const BufferId local = lowering.run(lowering.inputs(), lowering.whole().attrs).front();
  const int64_t devices = lowering.count(Role::Sum);
  if (devices == 1) return {local};
  return {
      lowering.emit("Div", {local, lowering.scalar(static_cast<double>(devices), lowering.whole().inputs[0].dtype)})};
}

OpDef reduction(std::string_view name, std::string_view aliases, Rule (*rule)(const Call&), Keep keep,
                decltype(OpDef::evaluate) evaluate = {}) {
  return {.name = name,
          .aliases = aliases,
          .family = Family::Reduce,
          .folds = "- axes keepdims skip_mode",
          .normalise = normalise_reduce,
          .infer = infer_reduce,
          .rule = rule,
          .keep = keep,
          .evaluate = std::move(evaluate)};
}

OpDef mean(std::string_view name) {
  OpDef def = reduction(name, "", reduce_rule<Role::Sum>, Keep::Nothing,
                        reducing(0, [](double a, double b) { return a + b; }, true));
  def.lower = lower_mean;
  return def;
}

/// Indices from slices of the axis would not be those of the whole, so it stays unsplit.
OpDef arg_reduction(std::string_view name) {
  OpDef def = reduction(name, "", reduce_rule<Role::Fixed>, Keep::Nothing);
  def.all_results = name.ends_with("WithValue");
  // The value's gradient goes to where the index points.
  if (def.all_results) def.work = [](const Call& call) { return Work{.kept_bytes = call.outputs[0].bytes()}; };
  def.infer = [](const Call& call) {
    const Type value = infer_reduce(call)[0];
    return Types{{value.shape, call.op.ends_with("WithValue") ? DType::Int32 : DType::Int64}, value};
  };
  return def;
}

Rule along_axis_rule(const Call& call) {
  return aligned_rule(call, {axis_of(call, -1)});
}

/// It keeps the int64 index of each result.
OpDef top_k() {
  return {
      .name = "TopK",
      .folds = "- k",
      .infer =
          [](const Call& call) {
            Shape shape = call.shape(0);
            shape[axis_of(call, -1)] = call.attrs.integer("k");
            return Types{{shape, call.inputs[0].dtype}, {shape, DType::Int64}};
          },
      .all_results = true,
      .rule = along_axis_rule,
      .work = [](const Call& call) { return Work{.kept_bytes = 8 * static_cast<double>(call.outputs[0].elements())}; }};
}

OpDef cumulative_sum() {
  return {.name = "CumSum",
          .folds = "- axis",
          .infer =
              [](const Call& call) {
                axis_of(call, -1);
                return like_first(call);
              },
          .rule = along_axis_rule,
          .evaluate =
              [](const Call& call, std::span<const Values> inputs) {
                const int axis = axis_of(call, -1);
                const int64_t step = call.attrs.flag("reverse") ? 1 : -1;
                return std::vector<Values>{tabulate(call.shape(0), [&](Ints index) {
                  double sum = 0;
                  for (index[axis] += call.attrs.flag("exclusive") ? step : 0;
                       index[axis] >= 0 && index[axis] < call.shape(0)[axis]; index[axis] += step) {
                    sum += inputs[0][offset_in(call.shape(0), index)];
                  }
                  return sum;
                })};
              }};
}

}  // namespace

std::vector<OpDef> reduce_ops() {
  const auto largest = reducing(-HUGE_VAL, [](double a, double b) { return std::max(a, b); });
  std::vector ops = {reduction("ReduceSum", "", reduce_rule<Role::Sum>, Keep::Nothing,
                               reducing(0, [](double a, double b) { return a + b; })),
                     reduction("ReduceSumSquare", "", reduce_rule<Role::Sum>, Keep::First,
                               reducing(0, [](double a, double b) { return a + (b * b); })),
                     reduction("ReduceL1", "", reduce_rule<Role::Sum>, Keep::First,
                               reducing(0, [](double a, double b) { return a + std::abs(b); })),
                     reduction("ReduceMax", "", reduce_rule<Role::Max>, Keep::First, largest),
                     reduction("GlobalMaxPool", "", reduce_rule<Role::Max>, Keep::First, largest),
                     reduction("ReduceMin", "", reduce_rule<Role::Min>, Keep::First,
                               reducing(HUGE_VAL, [](double a, double b) { return std::min(a, b); })),
                     reduction("ReduceProd", "", reduce_rule<Role::Fixed>, Keep::First,
                               reducing(1, [](double a, double b) { return a * b; })),
                     mean("ReduceMean"),
                     mean("GlobalAveragePool"),
                     top_k(),
                     cumulative_sum()};
  for (const std::string_view name :
       {"ReduceAll", "ReduceAny", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "GlobalLpPool"}) {
    ops.push_back(reduction(name, "", reduce_rule<Role::Fixed>, Keep::First));
  }
  for (const std::string_view name : {"ArgMax", "ArgMin", "ArgMaxWithValue", "ArgMinWithValue"})
    ops.push_back(arg_reduction(name));
  return ops;
}

}  // namespace stagecut
