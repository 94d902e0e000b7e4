#include "core/rewrite/builder.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/graph/layers.h"

namespace stagecut {

void check_shape(const Shape& shape) {
  if (length(shape) > limits::kRank) fail("it has {} dimensions, over the limit of {}", shape.size(), limits::kRank);
  double elements = 1;
  for (const int64_t extent : shape) {
    if (extent < 0) fail("the shape {} has a negative extent", format_list(shape));
    elements *= static_cast<double>(std::max<int64_t>(extent, 1));
  }
  if (elements > limits::kElements) fail("the shape {} is over the limit of 2^50 elements", format_list(shape));
}

std::string result_name(const std::string& node, int index) {
  return index == 0 ? node : fmt::format("{}:{}", node, index);
}

GraphBuilder::GraphBuilder(std::string name) {
  graph_.name = std::move(name);
  graph_.scope_by_path[""] = graph_.scopes.add({});
}

TensorId GraphBuilder::add_source(Tensor tensor) {
  tensor.from_data = tensor.kind == TensorKind::Input;
  tensor.from_weights = tensor.kind == TensorKind::Parameter;
  return graph_.tensors.add(std::move(tensor));
}

NodeId GraphBuilder::add_node(Node node, const std::string& scope, const Strings& result_names,
                              const Types& result_types) {
  const NodeId id{graph_.nodes.size()};
  if (!graph_.node_by_name.emplace(node.name, id).second) fail("two nodes are called '{}'", node.name);
  for (const std::string& member : node.members) graph_.node_by_name.emplace(member, id);

  bool from_data = node.notes.measured.has_value() && node.opaque;
  bool needs_gradient = false;
  bool from_weights = false;
  for (const TensorId input : node.inputs) {
    Tensor& tensor = graph_.tensors[input];
    if (tensor.consumers.empty() || tensor.consumers.back() != id) tensor.consumers.push_back(id);
    from_data = from_data || tensor.from_data;
    needs_gradient = needs_gradient || tensor.needs_gradient;
    from_weights = from_weights || tensor.from_weights;
  }
  node.derived = !from_data && !node.notes.measured;
  for (int i = 0; i < length(result_types); ++i) {
    node.outputs.push_back(graph_.tensors.add({.name = result_names[i],
                                               .type = result_types[i],
                                               .needs_gradient = needs_gradient && is_float(result_types[i].dtype),
                                               .from_weights = from_weights && is_float(result_types[i].dtype),
                                               .from_data = !node.derived,
                                               .producer = id}));
  }
  node.scope = scope_at(scope);
  node.form = form_of(node);
  graph_.scopes[node.scope].nodes.push_back(id);
  return graph_.nodes.add(std::move(node));
}

std::string GraphBuilder::unique_name(const std::string& wanted) {
  std::string name = wanted;
  while (graph_.find_node(name)) name = fmt::format("{}#{}", wanted, ++name_counters_[wanted] + 1);
  return name;
}

ScopeId GraphBuilder::scope_at(const std::string& path) {
  if (const ScopeId known = graph_.find_scope(path)) return known;
  if (std::ranges::count(path, '.') >= limits::kNesting)
    fail("its scope nests deeper than the limit of {} levels", limits::kNesting);
  const size_t dot = path.rfind('.');
  const ScopeId parent = dot == std::string::npos ? kRootScope : scope_at(path.substr(0, dot));
  const ScopeId id = graph_.scopes.add({.path = path, .parent = parent, .depth = graph_[parent].depth + 1});
  graph_.scopes[parent].children.push_back(id);
  return graph_.scope_by_path[path] = id;
}

int GraphBuilder::form_of(const Node& node) {
  std::string key = node.op + (node.opaque ? '?' : '(');
  for (const auto& [name, value] : node.attrs.all()) key.append(name).append("=").append(value_text(value)).append(";");
  if (const KernelTraits& kernel = node.kernel; kernel != KernelTraits{})
    key += fmt::format("{:d}{:d}{:d}{}", kernel.fp8, kernel.fused, kernel.unfused_loss, kernel.share);
  for (const auto* tensors : {&node.inputs, &node.outputs}) {
    for (const TensorId id : *tensors) {
      const Tensor& tensor = graph_[id];
      key += shape_text(tensor.type);
      const bool is_parameter = tensor.kind == TensorKind::Parameter;
      for (const int trait : std::initializer_list<int>{static_cast<int>(tensor.type.dtype), tensor.needs_gradient,
                                                        tensor.from_data, tensor.experts, is_parameter}) {
        key += static_cast<char>('A' + trait);
      }
    }
    key += '>';
  }
  return forms_.try_emplace(std::move(key), length(forms_)).first->second;
}

Graph GraphBuilder::finish(const Strings& layers) && {
  graph_.forms = length(forms_);
  set_layers(graph_, layers.empty() ? find_layers(graph_) : mapped(layers, [&](const std::string& path) {
               const ScopeId scope = graph_.find_scope(path);
               if (!scope) fail("the layer '{}' is no node's scope", path);
               return scope;
             }));
  return std::move(graph_);
}

}  // namespace stagecut
