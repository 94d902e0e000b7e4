#include "core/read/mindir/inline.h"

#include <array>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/read/inlining.h"
#include "core/read/mindir/attributes.h"
#include "core/read/mindir/values.h"

namespace stagecut::mindir {
namespace {

using Arguments = std::vector<ValueId>;

constexpr auto kCollectives =
    std::to_array<std::string_view>({"AllReduce", "AllGather", "ReduceScatter", "AlltoAll", "AllToAll", "Broadcast",
                                     "NeighborExchange", "NeighborExchangeV2", "Send", "Receive"});

std::string bare_op(std::string_view op) {
  for (const std::string_view prefix : {"MetaFuncGraph::", "ClassType::", "S-Prim-", "S_Prim_", "PrimFunc_"}) {
    if (op.starts_with(prefix)) op.remove_prefix(prefix.size());
  }
  return std::string(op);
}

/// Names are unique in the whole file, and a graph may read those of the graphs around it. So one table binds them all,
/// and each call binds its graph's names anew.
class Inliner {
 public:
  explicit Inliner(const File& file) : file_(file) {
    for (const Primitive& primitive : file.primitives) primitives_[primitive.name] = &primitive;
    for (const Graph& graph : file.functions)
      bound_[graph.name] = values_.add({.kind = Kind::Function, .graph = &graph});
  }

  Inlined run() {
    const Arguments inputs = mapped(file_.graph.inputs, [&](const Input& input) { return values_.input(input); });
    for (const Tensor& tensor : file_.graph.parameters) bound_[tensor.name] = values_.parameter(tensor);
    for (const ValueId output : values_.leaves(call(file_.graph, inputs))) {
      if (values_[output].kind == Kind::Tensor) values_.model().outputs.push_back(values_[output].name);
    }
    result_.model = std::move(values_.model());
    return std::move(result_);
  }

 private:
  using Kind = Value::Kind;

  ValueId named(const std::string& name) const {
    const auto found = bound_.find(name);
    if (found == bound_.end()) fail("it uses '{}', which it never defines: it is cut off or damaged", printable(name));
    return found->second;
  }

  ValueId call(const Graph& graph, const Arguments& arguments) {
    if (length(stack_) >= limits::kNesting) fail("its calls nest deeper than the limit of {} levels", limits::kNesting);
    stack_.push_back(&graph);
    budget_.charge((graph.inputs.size() + graph.outputs.size() + arguments.size()) * sizeof(Value));
    for (int i = 0; i < length(graph.inputs); ++i)
      bound_[graph.inputs[i].name] = i < length(arguments) ? arguments[i] : values_.add({});
    for (const Node& node : graph.nodes) {
      budget_.charge(sizeof(Value) + node.scope.size() + (node.inputs.size() * sizeof(std::string)));
      const ValueId value = evaluate(node);
      bound_[node.output] = value;
    }
    stack_.pop_back();
    const Arguments outputs = mapped(graph.outputs, [&](const std::string& name) { return named(name); });
    return outputs.size() == 1 ? outputs[0] : values_.add({.kind = Kind::Tuple, .items = outputs});
  }

  ValueId call_value(const Node& node, ValueId callee, const Arguments& arguments) {
    const Value& function = values_[callee];
    if (function.kind == Kind::Backward) return callee;
    if (function.kind != Kind::Function) return operate(node, "Call", nullptr, arguments);
    Arguments all = function.items;
    append(all, arguments);
    return call(*function.graph, all);
  }

  ValueId evaluate(const Node& node) {
    if (node.op == "Constant") {
      const auto value = std::ranges::find(node.attributes, "value", &Attribute::name);
      return value == node.attributes.end() ? values_.add({}) : charged([&] { return values_.constant(*value); });
    }
    const Arguments arguments = mapped(node.inputs, [&](const std::string& name) { return named(name); });
    std::string op = node.op;
    const Primitive* primitive = nullptr;
    if (op.starts_with("REF::")) {
      op.erase(0, 5);
      if (const auto found = primitives_.find(op); found != primitives_.end()) {
        primitive = found->second;
        op = primitive->op;
      } else if (!op.starts_with("MetaFuncGraph::") && !op.starts_with("ClassType::")) {
        return call_value(node, named(op), arguments);
      }
    }
    op = bare_op(op);
    if (contains(kCollectives, op)) intern(result_.collectives, op);
    if (const ValueId value = dissolve(node, op, arguments)) return value;
    return operate(node, op, primitive, arguments);
  }

  /// The result of an operator that only passes values around. None for any other.
  ValueId dissolve(const Node& node, const std::string& op, const Arguments& arguments) {
    const std::string key = replace_all(lower(op), "_", "");
    if (key == "updatestate") return values_.add({});
    if (key == "maketuple" || key == "makelist" || key == "realmaketuple")
      return values_.add({.kind = Kind::Tuple, .items = arguments});
    if (arguments.empty()) return {};
    if (key == "load" || key == "depend" || key == "return" || key == "mutable") return arguments[0];
    if ((key == "tuplegetitem" || key == "listgetitem" || key == "realtuplegetitem") && arguments.size() == 2)
      return item(node, arguments);
    if (key == "switch" && arguments.size() == 3) return branch(arguments);
    if (key == "partial" && values_[arguments[0]].kind == Kind::Function) {
      Value function = values_[arguments[0]];
      append(function.items, std::span(arguments).subspan(1));
      budget_.charge(function.items.size() * sizeof(ValueId));
      return values_.add(std::move(function));
    }
    return {};
  }

  ValueId item(const Node& node, const Arguments& arguments) {
    const Value& whole = values_[arguments[0]];
    const std::optional<Ints>& index = values_[arguments[1]].integers;
    if (whole.kind == Kind::Tensor)
      return operate(node, "Gather", nullptr, arguments);  // a tuple of numbers, such as a shape
    if (whole.kind != Kind::Tuple) return arguments[0];
    if (!index || index->size() != 1) return {};
    const int64_t count = length(whole.items);
    if (index->front() < -count || index->front() >= count)
      fail("'{}' reads element {} of a tuple of {}", printable(node.scope), index->front(), count);
    return whole.items[(index->front() + count) % count];
  }

  /// A loop is a branch whose body calls it again. Taking the side that is not already running goes round it once.
  ValueId branch(const Arguments& arguments) {
    if (const auto& known = values_[arguments[0]].integers; known && known->size() == 1)
      return arguments[known->front() != 0 ? 1 : 2];
    const bool running = contains(stack_, values_[arguments[1]].graph);
    result_.branches += running ? 0 : 1;
    return arguments[running ? 2 : 1];
  }

  ValueId operate(const Node& node, const std::string& op, const Primitive* primitive, const Arguments& arguments) {
    if (node.scope.starts_with("Gradients/") || node.scope.starts_with("recompute_")) {
      ++result_.backward_nodes;
      return values_.add({.kind = Kind::Backward});
    }
    const std::string last = node.scope.substr(node.scope.rfind('/') + 1);
    ModelNode made{.name = last.empty() ? op : last, .op = op, .scope = cell_path(node.scope)};
    if (primitive != nullptr) apply_attributes(primitive->attributes, made);
    apply_attributes(node.attributes, made);
    const StoredResults stored = op == "Shape" ? StoredResults() : stored_results(node);
    return charged([&] { return values_.apply(std::move(made), arguments, stored.tensors, stored.is_tuple); });
  }

  /// Runs `write`, and charges for what it adds to the model.
  template <class Write>
  ValueId charged(const Write& write) {
    const Model& model = values_.model();
    const size_t nodes = model.nodes.size();
    const size_t tensors = model.tensors.size();
    const ValueId value = write();
    for (const ModelNode& node : std::span(model.nodes).subspan(nodes)) budget_.charge(node);
    for (const ModelTensor& tensor : std::span(model.tensors).subspan(tensors)) budget_.charge(tensor);
    return value;
  }

  const File& file_;
  std::unordered_map<std::string, const Primitive*> primitives_;
  std::unordered_map<std::string, ValueId> bound_;
  std::vector<const Graph*> stack_;
  ValueWriter values_;
  Inlined result_;
  InliningBudget budget_;
};

}  // namespace

Inlined inline_calls(const File& file) {
  return Inliner(file).run();
}

}  // namespace stagecut::mindir
