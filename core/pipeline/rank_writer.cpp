#include "core/pipeline/rank_writer.h"

#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/ops/registry.h"

namespace stagecut {

RankWriter::RankWriter(const Graph& whole, const Setup& setup, int rank)
    : whole_(whole),
      setup_(setup),
      builder_(fmt::format("{} on rank {}", whole.name, rank)),
      program_{rank, StageId{rank / (setup.replicas * setup.shards)}} {}

TensorId RankWriter::add_source(TensorId whole, const Layout& layout, Type type) {
  const Tensor& tensor = whole_[whole];
  const TensorId local = builder_.add_source(
      {.name = tensor.name, .type = std::move(type), .kind = tensor.kind, .needs_gradient = tensor.needs_gradient});
  program_.sources.push_back({local, whole, resolved(layout)});
  return local;
}

TensorId RankWriter::add_scalar(double value, DType dtype) {
  return builder_.add_source(
      {.name = fmt::format("{}", value), .type = {{}, dtype}, .kind = TensorKind::Constant, .values = Values{value}});
}

void RankWriter::add_result(TensorId local, TensorId whole, const Layout& layout) {
  builder_.mark_output(local);
  program_.results.push_back({local, whole, layout});
}

std::vector<TensorId> RankWriter::add_step(Node node, const Types& results, StepInfo info) {
  const Node& origin = whole_[origin_];
  node.name = builder_.unique_name(node.name.empty() ? origin.name + '/' + node.op : node.name);
  const Strings names = mapped(indices(length(results)), [&](int i) { return result_name(node.name, i); });
  info.origin = origin_;
  info.piece = piece_;
  program_.steps.add(std::move(info));
  return builder_.graph()[builder_.add_node(std::move(node), whole_[origin.scope].path, names, results)].outputs;
}

std::vector<TensorId> RankWriter::add_inferred(std::string_view op, std::vector<TensorId> operands, Attrs attrs,
                                               int results) {
  const OpDef& def = *find_op(op);
  Call call{std::string(def.name),
            std::move(attrs),
            mapped(operands, [&](TensorId operand) { return type_of(operand); }),
            {},
            results};
  if (def.normalise != nullptr) def.normalise(call);
  Types types = def.infer(call);
  types.resize(results);
  const Node& origin = whole_[origin_];
  const bool stands_for_it = call.op == origin.op || (call.op == "Reshape" && def_of(origin).family == Family::Reshape);
  return add_step(
      {.name = stands_for_it ? origin.name : "", .op = call.op, .inputs = std::move(operands), .attrs = call.attrs},
      types);
}

TensorId RankWriter::add_collective(std::string_view op, TensorId operand, const Type& result, const Axes& axes,
                                    Attrs attrs, StepInfo info) {
  const int first = setup_.rank_of(stage(), 0, 0).index;
  if (op != "Slice")
    info.group = mapped(group_along(axes, program_.rank - first), [&](int member) { return first + member; });
  return add_step({.op = std::string(op), .inputs = {operand}, .attrs = std::move(attrs), .opaque = true}, {result},
                  std::move(info))
      .front();
}

Program RankWriter::finish() && {
  program_.graph = std::move(builder_).finish();
  return std::move(program_);
}

}  // namespace stagecut
