#include "core/rewrite/infer.h"

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/ops/registry.h"
#include "core/rewrite/attributes.h"
#include "core/rewrite/builder.h"
#include "core/rewrite/guards.h"
#include "core/rewrite/masks.h"

namespace stagecut {
namespace {

/// Why a node has no inferred types.
enum class Gap : uint8_t {
  None,
  UnknownOp,
  RuntimeOperand,  ///< an operand that decides the shape is no constant
  UnknownInput,    ///< an input's shape is not known
  Overruled,       ///< inference failed or disagreed, and the file's stored shapes win
};

class Inference {
 public:
  Inference(const Model& model, const Dims& dims) : model_(model), dims_(dims) {}

  Draft run() && {
    for (const ModelTensor& tensor : model_.tensors) {
      if (tensor.kind == TensorKind::Result) {
        stored_[tensor.name] = &tensor;
      } else {
        within(fmt::format("tensor '{}'", tensor.name), [&] { add_source(tensor); });
      }
    }
    for (const int index : order()) {
      const ModelNode& node = model_.nodes[index];
      try {
        add_node(node);
      } catch (const Error& error) {
        fail("node '{}' ({}): {}", node.name, node.op, error.what());
      }
    }
    relink(draft_);
    for (const std::string& name : model_.outputs)
      draft_[tensor_named(name, "the list of outputs names")].is_output = true;
    for (Tensor& tensor : draft_.tensors) {
      if (model_.outputs.empty() && tensor.producer && tensor.consumers.empty()) tensor.is_output = true;
    }
    report_gaps();
    return std::move(draft_);
  }

 private:
  TensorId add_tensor(Tensor tensor) {
    if (draft_.tensors.size() >= limits::kTensors)
      fail("there are more tensors than the limit of {}", limits::kTensors);
    const TensorId id{draft_.tensors.size()};
    if (!by_name_.emplace(tensor.name, id).second) fail("the name '{}' is used twice", tensor.name);
    return draft_.tensors.add(std::move(tensor));
  }

  TensorId tensor_named(const std::string& name, std::string_view user) const {
    const auto found = by_name_.find(name);
    if (found != by_name_.end()) return found->second;
    fail("{} '{}', which is no input, parameter or result{}", user, name,
         did_you_mean(name, mapped(draft_.tensors, [](const Tensor& t) { return t.name; })));
  }

  Type stated_type(const ModelTensor& tensor, DType otherwise) const {
    const auto shape = tensor.dims ? evaluate_dims(*tensor.dims, dims_) : std::nullopt;
    return {shape.value_or(Shape()), tensor.dtype.value_or(otherwise), shape.has_value()};
  }

  void add_source(const ModelTensor& tensor) {
    const Type type = stated_type(tensor, DType::Float32);
    check_shape(type.shape);
    const bool whole = tensor.values && type.known && length(*tensor.values) == type.elements();
    if (!type.known) shapeless_.push_back(tensor.name);
    add_tensor({.name = tensor.name,
                .type = type,
                .kind = tensor.kind,
                .needs_gradient = tensor.trainable && is_float(type.dtype),
                .experts = tensor.experts,
                .values = whole ? tensor.values : std::nullopt});
  }

  std::vector<int> order() const {
    if (length(model_.nodes) > limits::kNodes)
      fail("it has {} nodes, over the limit of {}", model_.nodes.size(), limits::kNodes);
    std::unordered_map<std::string_view, int> made_by(model_.nodes.size());
    for (int i = 0; i < length(model_.nodes); ++i) {
      for (const std::string& output : model_.nodes[i].outputs) made_by.emplace(output, i);
    }
    const auto producers = [&](int index) {
      std::vector<int> found;
      for (const std::string& input : model_.nodes[index].inputs) {
        if (const auto maker = made_by.find(input); !input.empty() && maker != made_by.end())
          found.push_back(maker->second);
      }
      return found;
    };
    return running_order(length(model_.nodes), producers, [&](const std::vector<int>& cycle) {
      fail("the graph has a cycle through {}",
           listed(mapped(cycle, [&](int i) { return fmt::format("'{}'", model_.nodes[i].name); }), 6));
    });
  }

  /// Sorts the operands into tensors and attributes, as `OpDef::folds` says. Where an operand is left out before one
  /// that is given, the attribute "absent" lists its position. False if one that must be an attribute has no constant
  /// value.
  bool resolve_operands(const ModelNode& given, const OpDef* def, Node& node) const {
    const auto folds = split(def != nullptr ? def->folds : "", ' ');
    bool constant = true;
    Ints absent;
    for (int i = 0; i < length(given.inputs); ++i) {
      const bool is_attribute = i < length(folds) && !folds[i].empty() && folds[i] != "-" && !node.attrs.has(folds[i]);
      if (given.inputs[i].empty()) {
        if (!is_attribute) absent.push_back(i);
        continue;
      }
      const TensorId input = tensor_named(given.inputs[i], "it reads");
      const Tensor& tensor = draft_[input];
      // Where MindSpore's MatMul has its first flag, ours may have a bias.
      const bool is_bias = is_attribute && def->family == Family::MatMul && is_float(tensor.type.dtype);
      if (!is_attribute || is_bias || !tensor.values) {
        if (!absent.empty()) node.attrs.set("absent", absent);
        node.inputs.push_back(input);
        constant = constant && (!is_attribute || is_bias || def->family == Family::Dropout);
      } else if (!tensor.values->empty() || folds[i] == "shape") {
        node.attrs.set(folds[i],
                       is_float(tensor.type.dtype) ? Attrs::Value(*tensor.values) : mapped(*tensor.values, saturated));
        if (def->operands == 0 && folds[i] != "shape") node.attrs.set("dtype", std::string(name_of(tensor.type.dtype)));
      }
    }
    return constant;
  }

  /// Evaluates the attributes that are written in symbolic dims. False if one depends on data.
  bool resolve_sizes(const ModelNode& given, Attrs& attrs) const {
    for (const auto& [name, sizes] : given.sized_attrs) {
      const std::optional<Shape> numbers = evaluate_dims(sizes, dims_);
      if (!numbers) return false;
      attrs.set(name, *numbers);
    }
    return true;
  }

  Types stored_types(const ModelNode& given, const Types& inputs) const {
    const DType usual = inputs.empty() ? DType::Float32 : inputs.front().dtype;
    return mapped(given.outputs, [&](const std::string& name) {
      const auto stored = stored_.find(name);
      return stored == stored_.end() ? Type{{}, usual, false} : stated_type(*stored->second, usual);
    });
  }

  /// Fills in `call.outputs` by the operator's definition. False if the shapes that the file stores overrule it.
  bool infer(const ModelNode& given, const OpDef& def, const Types& stored, Call& call) const {
    try {
      if (length(call.inputs) < def.operands)
        fail("it needs {}, and has {}", counted(def.operands, "input"), call.inputs.size());
      if (def.normalise != nullptr) def.normalise(call);
      call.outputs = def.infer(call);
      if (length(call.outputs) < call.results)
        fail("it has only {}, not {}", counted(length(call.outputs), "result"), call.results);
      if (!def.all_results) call.outputs.resize(std::max(call.results, 1));
      call.results = length(call.outputs);
      for (int i = 0; i < length(stored) && model_.stored_shapes != StoredShapes::Fallback; ++i) {
        if (!stored[i].known) continue;
        if (stored[i].shape != call.outputs[i].shape)
          fail("its result has shape {}, not the stated {}", shape_text(call.outputs[i]), shape_text(stored[i]));
        call.outputs[i].dtype = stored_.at(given.outputs[i])->dtype.value_or(call.outputs[i].dtype);
      }
      return true;
    } catch (const Error&) {
      if (model_.stored_shapes != StoredShapes::Win || !std::ranges::all_of(stored, &Type::known)) throw;
      return false;
    }
  }

  bool is_written_by_hand() const { return !model_.exported && model_.stored_shapes == StoredShapes::MustAgree; }

  /// Each attribute of each kind of operator is looked into once.
  void check_attributes(const OpDef& def, const Node& node, Call call) {
    const auto is_new = [&](const auto& attribute) {
      return checked_attributes_.emplace(node.op, attribute.first).second;
    };
    if (std::ranges::count_if(node.attrs.all(), is_new) == 0) return;
    call.attrs = node.attrs;
    for (const std::string& name : unread_attributes(def, call))
      unread_attributes_.try_emplace({node.op, name}, node.name);
  }

  /// Whether the results are constants, so that the node itself can go.
  bool folds_away(const Node& node, const OpDef& def, const Call& call) const {
    if (def.reads_only_shapes) return true;
    if (is_written_by_hand()) return false;
    const auto is_constant = [&](TensorId input) { return draft_[input].kind == TensorKind::Constant; };
    return std::ranges::all_of(node.inputs, is_constant) && !def.name.starts_with("Random") &&
           work_of(def, call).product.flops() == 0;
  }

  /// The values of a folded node's results. Empty if they are too large, or the operator or an input gives none.
  std::vector<Values> evaluate(const Node& node, const OpDef& def, const Call& call) {
    int64_t elements = 0;
    for (const Type& output : call.outputs) elements += output.elements();
    if (!def.evaluate || elements > limits::kEvaluatedElements) return {};
    std::vector<Values> inputs;
    for (const TensorId input : node.inputs) {
      if (!draft_[input].values && !def.reads_only_shapes) return {};
      inputs.push_back(draft_[input].values.value_or(Values()));
      evaluated_ += length(inputs.back());
    }
    evaluated_ += elements;
    if (evaluated_ > limits::kEvaluatedTotal)
      fail("folding constants is over the limit of {} elements", limits::kEvaluatedTotal);
    return def.evaluate(call, inputs);
  }

  bool holds(const Guard& guard) const {
    const auto condition = by_name_.find(guard.condition);
    if (condition == by_name_.end()) return false;  // it is in a branch that does not run
    const auto& values = draft_[condition->second].values;
    if (!values || values->empty()) return guard.verdict == Verdict::Unknown;
    return guard.verdict == (values->front() != 0 ? Verdict::True : Verdict::False);
  }

  /// Gives a node its types. With a gap it stays as an opaque box with the stored shapes. If constants alone decide it,
  /// only its results stay.
  void add_node(const ModelNode& given) {
    const OpDef* def = find_op(given.op);
    Node node{.name = given.name,
              .op = def != nullptr ? std::string(def->name) : given.op,
              .attrs = given.attrs,
              .kernel = given.kernel,
              .notes = given.notes,
              .members = given.members,
              .part = given.part};
    if (!std::ranges::all_of(take_guards(node.attrs), [&](const Guard& guard) { return holds(guard); })) return;
    const bool constant_operands = resolve_operands(given, def, node) && resolve_sizes(given, node.attrs);
    Call call{node.op,
              node.attrs,
              mapped(node.inputs, [&](TensorId input) { return draft_[input].type; }),
              {},
              length(given.outputs)};
    const Types stored = stored_types(given, call.inputs);

    Gap gap = Gap::None;
    if (def == nullptr) {
      gap = Gap::UnknownOp;
    } else if (!std::ranges::all_of(call.inputs, &Type::known)) {
      gap = Gap::UnknownInput;
    } else if (!constant_operands) {
      gap = Gap::RuntimeOperand;
    } else if (!infer(given, *def, stored, call)) {
      gap = Gap::Overruled;
    }
    node.opaque = gap != Gap::None;
    if (node.opaque) call.outputs = stored;
    if (!node.opaque && is_written_by_hand()) check_attributes(*def, node, call);
    if (!node.opaque) node.attrs = call.attrs;
    for (const Type& output : call.outputs) check_shape(output.shape);
    const bool loses_a_product = gap == Gap::Overruled && model_.is_torch_program &&
                                 contains(std::array{Family::MatMul, Family::Conv, Family::Attention}, def->family);
    if (((gap == Gap::UnknownOp && !given.only_moves_data) || loses_a_product) && !node.notes.measured)
      unknown_ops_[node.op].push_back(node.name);
    if (!std::ranges::all_of(call.outputs, &Type::known) && !node.notes.measured) {
      ++incomplete_;
      if (gap != Gap::UnknownInput) shapeless_.push_back(node.name);
    }

    const bool folded = !node.opaque && folds_away(node, *def, call);
    std::vector<Values> values = folded ? evaluate(node, *def, call) : std::vector<Values>();
    for (int i = 0; i < length(call.outputs); ++i) {
      const bool named = i < length(given.outputs) && !given.outputs[i].empty();
      Tensor result{.name = named ? given.outputs[i] : result_name(given.name, i),
                    .type = call.outputs[i],
                    .kind = folded ? TensorKind::Constant : TensorKind::Result};
      if (i < length(values)) result.values = std::move(values[i]);
      node.outputs.push_back(add_tensor(std::move(result)));
    }
    if (model_.exported) trace_masks(draft_, node);
    if (!folded) draft_.nodes.add({std::move(node), given.scope});
  }

  void report_gaps() {
    const Strings known = mapped(all_ops(), [](const OpDef& def) { return std::string(def.name); });
    for (const auto& [op, nodes] : unknown_ops_) {
      const std::string hint = model_.exported ? "" : did_you_mean(op, known);
      draft_.problems.push_back(
          {Severity::Warning, Code::UnknownOp,
           fmt::format("{} ({}) is kept as one box with its stored shapes, and priced by its memory traffic alone{}",
                       op, counted(length(nodes), "node"), hint.empty() ? "." : hint),
           nodes});
    }
    for (const auto& [attribute, node] : unread_attributes_) {
      const auto& [op, name] = attribute;
      draft_.problems.push_back({Severity::Warning,
                                 Code::UnknownAttribute,
                                 fmt::format("{} does not read the attribute '{}', so it is ignored, first at {}{}", op,
                                             name, node, attribute_hint(name)),
                                 {node}});
    }
    if (incomplete_ == 0) return;
    draft_.problems.push_back({Severity::Warning, Code::UnknownShape,
                               fmt::format("The shapes of {} cannot be known, starting at {}. FLOPs, times, memory and "
                                           "transfer sizes leave them out, and so are too low.",
                                           counted(incomplete_, "node"), listed(shapeless_, 3)),
                               shapeless_});
  }

  const Model& model_;
  const Dims& dims_;
  Draft draft_;
  std::unordered_map<std::string, TensorId> by_name_;
  std::unordered_map<std::string_view, const ModelTensor*> stored_;
  std::map<std::string, Strings> unknown_ops_;
  std::set<std::pair<std::string, std::string>> checked_attributes_;              ///< by operator and name
  std::map<std::pair<std::string, std::string>, std::string> unread_attributes_;  ///< with the first node that has one
  Strings shapeless_;                                                             ///< where shapes first go missing
  int incomplete_ = 0;
  int64_t evaluated_ = 0;
};

}  // namespace

Draft infer_types(const Model& model, const Dims& dims) {
  return Inference(model, dims).run();
}

}  // namespace stagecut
