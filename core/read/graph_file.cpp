#include <unordered_map>
#include <unordered_set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/read/formats.h"
#include "core/rewrite/builder.h"
#include "core/sharding/notation.h"

namespace stagecut {
namespace {

Strings names_in(const std::vector<Field>& list) {
  return mapped(list, [](const Field& name) { return name.text(); });
}

Dim typed_dim(const Field& field) {
  if (field.is_text() && !parse_real(field.text())) return {.symbol = field.text()};
  if (field.integer() < 0) field.reject("an extent cannot be negative; give an open one a name, such as \"batch\"");
  return {.extent = field.integer()};
}

/// Appends the numbers of a list, or of lists of lists.
void flatten_numbers(const Field& field, std::vector<Field>& numbers) {
  if (!field.is_list()) {
    numbers.push_back(field);
    return;
  }
  for (const Field& item : field.items()) flatten_numbers(item, numbers);
}

Attrs::Value typed_value(const Field& field) {
  if (field.is_text()) return field.text();
  if (field.is_object()) return field.dump();
  std::vector<Field> numbers;
  flatten_numbers(field, numbers);
  if (std::ranges::any_of(numbers,
                          [](const Field& n) { return n.is_object() || (n.is_text() && !parse_real(n.text())); }))
    return field.dump();
  if (std::ranges::all_of(numbers, [](const Field& n) { return n.is_integer() || n.is_flag(); })) {
    return mapped(numbers, [](const Field& n) { return n.is_flag() ? int64_t{n.flag()} : n.integer(); });
  }
  return mapped(numbers, [](const Field& n) { return n.real(); });
}

ModelTensor typed_tensor(const Field& field, TensorKind kind, std::string name) {
  ModelTensor tensor{.name = std::move(name), .kind = kind};
  if (const auto shape = field.find("shape")) tensor.dims = mapped(shape->items(), typed_dim);
  if (const auto dtype = field.find("dtype")) {
    try {
      tensor.dtype = parse_dtype(dtype->text());
    } catch (const Error& error) {
      dtype->reject(error.what());
    }
  }
  return tensor;
}

ModelTensor typed_source(const Field& field, TensorKind kind) {
  if (kind == TensorKind::Input) field.allow_only({"name", "shape", "dtype"});
  if (kind == TensorKind::Parameter) field.allow_only({"name", "shape", "dtype", "trainable", "experts"});
  if (kind == TensorKind::Constant) field.allow_only({"name", "shape", "dtype", "values"});
  if (!field.is_null("shape")) field.at("shape");  // null says that it is unknown
  ModelTensor tensor = typed_tensor(field, kind, field.at("name").text());
  tensor.trainable = kind == TensorKind::Parameter && field.flag_or("trainable", true);
  tensor.experts = field.flag_or("experts", false);
  if (const auto values = field.find("values")) {
    std::vector<Field> numbers;
    flatten_numbers(*values, numbers);
    tensor.values = mapped(numbers, [](const Field& number) { return number.real(); });
  }
  return tensor;
}

std::string typed_pin(const Field& node, std::string_view key) {
  const auto pin = node.find(key);
  if (!pin) return "";
  std::string text = pin->is_text() ? pin->text() : pin->dump();
  try {
    check_strategy_syntax(text);
  } catch (const Error& error) {
    pin->reject(error.what());
  }
  return text;
}

Annotations typed_notes(const Field& node) {
  Annotations notes{.group = node.text_or("group", ""),
                    .pin = typed_pin(node, "strategy"),
                    .result_pin = typed_pin(node, "out_strategy")};
  for (const std::string_view key : {"piece", "stage"}) {
    const auto label = node.find(key);
    if (label && notes.label && *notes.label != label->integer())
      label->reject("it differs from 'piece', which means the same");
    if (label) notes.label = static_cast<int>(label->integer(0, limits::kPieces - 1));
  }
  if (const auto measured = node.find("measured")) {
    measured->allow_only({"forward_s", "backward_s", "resident_bytes", "transfer_s"});
    notes.measured = Measured{measured->amount_or("forward_s", 0), measured->amount_or("backward_s", 0)};
    if (const auto bytes = measured->find("resident_bytes")) notes.measured->resident_bytes = bytes->amount();
    if (const auto seconds = measured->find("transfer_s")) notes.measured->transfer_s = seconds->amount();
  }
  return notes;
}

KernelTraits typed_kernel(const Field& node) {
  const KernelTraits kernel{.fused = node.flag_or("fused", false), .share = node.amount_or("joint_share", 1)};
  if (kernel.share < 1e-9 || kernel.share > 1) node.at("joint_share").reject("it must be above 0, and at most 1");
  return kernel;
}

void add_typed_node(const Field& field, Model& model) {
  field.allow_only({"name", "op", "inputs", "outputs", "attrs", "scope", "piece", "stage", "strategy", "out_strategy",
                    "group", "measured", "fused", "joint_share"});
  ModelNode node{.name = field.at("name").text(),
                 .op = std::string(trim(field.at("op").text())),
                 .inputs = names_in(field.items_of("inputs")),
                 .scope = field.text_or("scope", ""),
                 .kernel = typed_kernel(field),
                 .notes = typed_notes(field)};
  if (node.name.empty()) field.reject("its name is empty");
  if (const auto attrs = field.find("attrs")) {
    for (const auto& [name, value] : attrs->members()) node.attrs.set(name, typed_value(value));
  }
  for (const Field& output : field.items_of("outputs")) {
    output.allow_only({"shape", "dtype"});
    node.outputs.push_back(result_name(node.name, length(node.outputs)));
    model.tensors.push_back(typed_tensor(output, TensorKind::Result, node.outputs.back()));
  }
  if (node.outputs.empty()) node.outputs = {node.name};
  model.nodes.push_back(std::move(node));
}

/// A node has as many results as the highest "name:N" that anything reads.
void add_results_that_are_read(Model& model) {
  std::unordered_map<std::string, ModelNode*> nodes(model.nodes.size());
  for (ModelNode& node : model.nodes) {
    if (!nodes.emplace(node.name, &node).second) fail("two nodes are called '{}'", node.name);
  }
  std::unordered_set<std::string_view> sources;
  for (const ModelTensor& tensor : model.tensors) sources.insert(tensor.name);
  int added = 0;
  const auto note = [&](std::string& name) {
    const size_t colon = name.rfind(':');
    if (colon == std::string::npos || nodes.contains(name) || sources.contains(name)) return;
    const auto index = parse_integer(name.substr(colon + 1));
    const auto maker = nodes.find(name.substr(0, colon));
    if (!index || *index < 0 || *index >= limits::kResults || maker == nodes.end()) return;
    Strings& outputs = maker->second->outputs;
    added += std::max(static_cast<int>(*index) + 1 - length(outputs), 0);
    if (added > limits::kTensors) fail("there are more tensors than the limit of {}", limits::kTensors);
    while (length(outputs) <= *index) outputs.push_back(result_name(maker->first, length(outputs)));
    name = outputs[*index];
  };
  for (ModelNode& node : model.nodes) std::ranges::for_each(node.inputs, note);
  std::ranges::for_each(model.outputs, note);
}

}  // namespace

Model read_graph_file(const Field& root) {
  root.check_format("stagecut-graph", 1);
  root.allow_only({"format", "version", "name", "inputs", "parameters", "constants", "nodes", "outputs", "layers"});
  Model model{.name = root.text_or("name", ""),
              .format = "graph file",
              .outputs = names_in(root.items_of("outputs")),
              .layers = names_in(root.items_of("layers"))};
  for (const auto& [key, kind] : {std::pair{"inputs", TensorKind::Input},
                                  {"parameters", TensorKind::Parameter},
                                  {"constants", TensorKind::Constant}}) {
    for (const Field& source : root.items_of(key)) model.tensors.push_back(typed_source(source, kind));
  }
  for (const Field& node : root.at("nodes").items()) add_typed_node(node, model);
  add_results_that_are_read(model);
  return model;
}

}  // namespace stagecut
