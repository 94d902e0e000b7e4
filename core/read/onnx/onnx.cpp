#include <map>
#include <unordered_map>
#include <unordered_set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/read/formats.h"
#include "core/read/inlining.h"
#include "core/read/onnx/proto.h"
#include "core/read/onnx/runtime_ops.h"
#include "core/read/onnx/scopes.h"
#include "core/read/onnx/weights.h"
#include "core/rewrite/guards.h"

namespace stagecut {
namespace onnx {
namespace {

/// Where a node is being read: the main graph, or one call of a function.
struct Site {
  std::string prefix;  ///< makes the names inside a call unique
  std::string scope;
  std::unordered_map<std::string, std::string> names;  ///< the function's inputs and outputs, as the caller has them
  std::vector<Attribute> attributes;
  std::optional<int> stage;
  int depth = 0;
  std::vector<Guard> guards;

  std::string rename(const std::string& name) const {
    const auto found = names.find(name);
    if (found != names.end()) return found->second;
    return name.empty() ? name : prefix + name;
  }
};

const Attribute* find_attribute(const std::vector<Attribute>& attributes, const std::string& name) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

/// Those that nodes use: first the ones with pipeline stages, and otherwise in the file's order.
Strings used_configurations(const File& file) {
  std::map<std::string, bool> has_stages;
  Strings names = file.configurations;
  const auto look_at = [&](const std::vector<Node>& nodes) {
    for (const Node& node : nodes) {
      for (const Placement& placement : node.placements) {
        if (!has_stages.contains(placement.configuration)) intern(names, placement.configuration);
        has_stages[placement.configuration] |= placement.stage.has_value();
      }
    }
  };
  look_at(file.graph.nodes);
  for (const Function& function : file.functions) look_at(function.nodes);
  std::erase_if(names, [&](const std::string& name) { return !has_stages.contains(name); });
  std::ranges::stable_partition(names, [&](const std::string& name) { return has_stages.at(name); });
  return names;
}

class Converter {
 public:
  explicit Converter(const File& file) : file_(file), configurations_(used_configurations(file)) {
    for (const Function& function : file.functions)
      functions_[{function.domain, function.name, function.overload}] = &function;
  }

  Model convert() && {
    const Graph& graph = file_.graph;
    model_.tensors = graph.initializers;
    for (const Node& node : graph.nodes) add_node(node, {});
    restore_named_copies(model_);
    find_weights(model_, constants_);
    add_inputs();
    append(model_.tensors, constants_);
    append(model_.tensors, branch_results_);
    append(model_.tensors, graph.value_infos);
    append(model_.tensors, graph.outputs);
    for (const ModelTensor& output : graph.outputs) model_.outputs.push_back(output.name);
    merge_repeated_calls(model_);
    recover_scopes(model_, mapped(model_.nodes, [&](const ModelNode& node) { return lost_.contains(node.name); }));
    if (std::ranges::any_of(graph.nodes, [](const Node& node) { return !node.name_scopes.empty(); }))
      restore_unnamed_copies(model_);
    if (configurations_.size() > 1) {
      model_.problems.push_back({Severity::Warning, Code::UnknownAttribute,
                                 fmt::format("The file has the device configurations {}. Only '{}' is used.",
                                             listed(configurations_), configurations_.front())});
    }
    return std::move(model_);
  }

 private:
  void add_inputs() {
    std::unordered_set<std::string> initialised;
    for (const ModelTensor& tensor : model_.tensors) initialised.insert(tensor.name);
    std::vector<ModelTensor> inputs;
    for (ModelTensor input : file_.graph.inputs) {
      if (initialised.contains(input.name)) continue;
      // Without its parameters, an export lists the weights among its inputs.
      input.trainable = input.name.ends_with(".weight") || input.name.ends_with(".bias") ||
                        input.name.starts_with("onnx::MatMul") || input.name.starts_with("onnx::Conv");
      input.trainable = input.trainable && !inputs.empty();
      input.kind = input.trainable ? TensorKind::Parameter : TensorKind::Input;
      for (int d = 0; input.dims && d < length(*input.dims); ++d) {
        Dim& dim = (*input.dims)[d];
        if (dim.extent < 0 && dim.symbol.empty()) dim.symbol = d == 0 ? "batch" : fmt::format("{}_{}", input.name, d);
      }
      inputs.push_back(std::move(input));
    }
    model_.tensors.insert(model_.tensors.begin(), inputs.begin(), inputs.end());
  }

  static std::vector<Attribute> resolve(const std::vector<Attribute>& attributes, const Site& site) {
    std::vector<Attribute> resolved;
    for (const Attribute& attribute : attributes) {
      const Attribute* source =
          attribute.reference.empty() ? &attribute : find_attribute(site.attributes, attribute.reference);
      if (source != nullptr) resolved.emplace_back(*source).name = attribute.name;
    }
    return resolved;
  }

  void add_constant(const std::string& name, const std::vector<Attribute>& attributes) {
    ModelTensor tensor{.kind = TensorKind::Constant};
    for (const Attribute& attribute : attributes) {
      if (attribute.tensor) tensor = *attribute.tensor;
      if (!attribute.value || attribute.name.starts_with("value_string")) continue;
      tensor.values = Attrs{{"value", *attribute.value}}.reals("value");
      tensor.dims = fixed_dims(attribute.name.ends_with('s') ? Shape{length(*tensor.values)} : Shape{});
      tensor.dtype = attribute.name.starts_with("value_int") ? DType::Int64 : DType::Float32;
    }
    tensor.name = name;
    constants_.push_back(std::move(tensor));
  }

  void inline_call(const Function& function, const ModelNode& call, std::vector<Attribute> attributes,
                   const Site& caller) {
    const int depth = caller.depth;
    if (depth >= limits::kNesting)
      fail("the function '{}' calls itself, or calls nest deeper than the limit of {}", function.name,
           limits::kNesting);
    append(attributes, function.defaults);
    charge({.inputs = function.inputs, .outputs = function.outputs}, attributes, caller);
    Site site{call.name + '/', call.scope, {}, std::move(attributes), call.notes.label, depth + 1, caller.guards};
    for (int i = 0; i < length(function.inputs); ++i)
      site.names[function.inputs[i]] = i < length(call.inputs) ? call.inputs[i] : "";
    std::vector<Node> handed_back;  // inputs that the function returns as they are
    for (int i = 0; i < std::min(length(function.outputs), length(call.outputs)); ++i) {
      if (call.outputs[i].empty() || site.names.emplace(function.outputs[i], call.outputs[i]).second) continue;
      handed_back.push_back(
          {.op = "Identity", .inputs = {function.outputs[i]}, .outputs = {fmt::format("/returned{}", i)}});
      site.names[handed_back.back().outputs[0]] = call.outputs[i];
    }
    for (const Node& node : function.nodes) add_node(node, site);
    for (const Node& node : handed_back) add_node(node, site);
  }

  std::string unique_name(const std::string& wanted) {
    std::string name = wanted;
    while (!node_names_.insert(name).second) name = fmt::format("{}#{}", wanted, visited_++);
    return name;
  }

  static std::string scope_of(const Node& node, const Site& site) {
    std::string own = node.name_scopes.empty() ? scope_from_name(node.name) : scope_from_list(node.name_scopes);
    if (site.depth == 0) return own;
    // A function's body carries the path of whichever call was traced, which has as many parts as this call's.
    const auto parts = split(own, '.');
    const size_t skipped = node.name.starts_with('/') || !node.name_scopes.empty() ? split(site.scope, '.').size() : 0;
    std::string scope = site.scope;
    for (size_t i = site.scope.empty() ? 0 : skipped; i < parts.size() && !parts[i].empty(); ++i)
      scope.append(scope.empty() ? "" : ".").append(parts[i]);
    return scope;
  }

  void add_attributes(ModelNode& node, const std::vector<Attribute>& attributes, const Site& site) {
    for (const Attribute& attribute : attributes) {
      if (attribute.value) node.attrs.set(attribute.name, *attribute.value);
      if (attribute.tensor && attribute.tensor->values) node.attrs.set(attribute.name, *attribute.tensor->values);
      if (attribute.tensor) node.attrs.set("dtype", std::string(name_of(*attribute.tensor->dtype)));
      for (const std::string& captured : attribute.captures) node.inputs.push_back(site.rename(captured));
      for (ModelTensor weight : attribute.weights) {
        weight.name = unique_name(fmt::format("{}:{}", node.name, weight.name));
        node.inputs.push_back(weight.name);
        model_.tensors.push_back(std::move(weight));
      }
    }
    constexpr int64_t kLastAxisSoftmax = 13;
    if (node.op.ends_with("Softmax") && file_.opset > 0 && file_.opset < kLastAxisSoftmax && !node.attrs.has("axis"))
      node.attrs.set("axis", Ints{1});
  }

  void add_branch(const Graph& branch, const ModelNode& choice, Site site, Verdict verdict) {
    const auto own = [&](const std::string& name) {
      return site.names[name] = fmt::format("{}/{}/{}", choice.name, verdict == Verdict::True ? "then" : "else", name);
    };
    for (const ModelTensor& constant : branch.initializers) constants_.emplace_back(constant).name = own(constant.name);
    site.guards.push_back({choice.inputs[0], verdict});
    for (const Node& node : branch.nodes) {
      for (const std::string& output : node.outputs) {
        if (!output.empty()) own(output);
      }
      add_node(node, site);
    }
    for (int i = 0; i < std::min(length(branch.outputs), length(choice.outputs)); ++i) {
      const std::string alias = fmt::format("/returned{}", i);
      site.names[alias] = choice.outputs[i];
      add_node({.name = choice.name + alias, .op = "Identity", .inputs = {branch.outputs[i].name}, .outputs = {alias}},
               site);
      model_.nodes.back().scope = choice.scope;
      if (verdict == Verdict::True) branch_results_.emplace_back(branch.outputs[i]).name = choice.outputs[i];
    }
  }

  /// Branches with weights of their own stay closed, so that those count once.
  void add_branches(ModelNode& choice, const std::vector<Attribute>& attributes, const Site& site) {
    const std::array branches = {find_attribute(attributes, "else_branch"), find_attribute(attributes, "then_branch")};
    const auto opens = [](const Attribute* branch) {
      return branch != nullptr && branch->graph &&
             std::ranges::all_of(branch->weights, [](const ModelTensor& weight) { return weight.values.has_value(); });
    };
    if (choice.inputs.empty() || !std::ranges::all_of(branches, opens)) return;
    for (const Verdict verdict : {Verdict::False, Verdict::True})
      add_branch(*branches[static_cast<int>(verdict)]->graph, choice, site, verdict);
    add_guard(choice.attrs, {choice.inputs[0], Verdict::Unknown});
  }

  void charge(const ModelNode& node, const std::vector<Attribute>& attributes, const Site& site) {
    budget_.charge(node);
    budget_.charge(2 * site.prefix.size());  // for the node's name
    for (const Attribute& attribute : attributes) {
      budget_.charge(attribute.name.size() + (attribute.captures.size() * (sizeof(std::string) + site.prefix.size())));
      if (attribute.value) budget_.charge(*attribute.value);
      if (attribute.tensor) budget_.charge(*attribute.tensor);
      for (const ModelTensor& weight : attribute.weights) budget_.charge(weight);
    }
  }

  Annotations notes_of(const Node& node, const Site& site) const {
    Annotations notes{.label = site.stage};
    for (const Placement& placement : node.placements) {
      if (configurations_.empty() || placement.configuration != configurations_.front()) continue;
      if (placement.stage) notes.label = placement.stage;
      for (const TensorSplit& split : placement.splits)
        notes.splits.push_back({site.rename(split.tensor), split.dim, split.parts});
    }
    return notes;
  }

  void add_node(const Node& node, const Site& site) {
    ++visited_;
    const auto rename = [&](const std::string& name) { return site.rename(name); };
    ModelNode made{.op = node.op,
                   .inputs = mapped(node.inputs, rename),
                   .outputs = mapped(node.outputs, rename),
                   .scope = scope_of(node, site),
                   .notes = notes_of(node, site)};
    while (!made.outputs.empty() && made.outputs.back().empty()) made.outputs.pop_back();
    const std::vector<Attribute> attributes = resolve(node.attributes, site);
    if (site.depth > 0) charge(made, attributes, site);
    if (made.outputs.empty()) return;
    if (node.op == "Constant") return add_constant(made.outputs[0], attributes);

    const std::string own_name = node.name.empty() ? fmt::format("{}_{}", node.op, model_.nodes.size()) : node.name;
    made.name = unique_name(site.prefix + own_name.substr(site.depth > 0 && own_name.starts_with('/') ? 1 : 0));
    if (const auto function = functions_.find({node.domain, node.op, node.overload}); function != functions_.end()) {
      return inline_call(*function->second, made, attributes, site);
    }
    // Other domains have their own meanings for ONNX's names. Of ONNX Runtime's operators, only this one clashes.
    const bool standard =
        node.domain.empty() || node.domain == "ai.onnx" || (node.domain == "com.microsoft" && node.op != "Attention");
    if (!standard) made.op = fmt::format("{}.{}", node.domain, node.op);
    add_attributes(made, attributes, site);
    for (const Guard& guard : site.guards) add_guard(made.attrs, guard);
    if (made.op == "If") add_branches(made, attributes, site);
    const bool is_lost = node.name_scopes.empty() && !contains(node.name, '/') && site.depth == 0;
    for (ModelNode& part : unfused(std::move(made))) {
      if (is_lost) lost_.insert(part.name);
      model_.nodes.push_back(std::move(part));
    }
  }

  const File& file_;
  Strings configurations_;
  std::map<std::array<std::string, 3>, const Function*> functions_;
  Model model_{.format = "ONNX", .stored_shapes = StoredShapes::Fallback, .exported = true};
  std::vector<ModelTensor> constants_;
  std::vector<ModelTensor> branch_results_;  ///< the types that an If's branches state for its results
  std::unordered_set<std::string> lost_;     ///< the nodes to which the file gives no scope
  std::unordered_set<std::string> node_names_;
  InliningBudget budget_;
  int visited_ = 0;  ///< numbers the nodes whose names repeat
};

}  // namespace
}  // namespace onnx

Model read_onnx(std::string_view bytes) {
  return onnx::Converter(onnx::parse(bytes)).convert();
}

}  // namespace stagecut
