#include <nlohmann/json.hpp>

#include <cmath>
#include <limits>
#include <unordered_set>

#include "core/base/json.h"
#include "core/base/lists.h"
#include "core/ops/registry.h"
#include "core/rewrite/builder.h"
#include "core/solve/explain.h"
#include "core/write/formats/formats.h"

namespace stagecut {
namespace {

using Json = nlohmann::ordered_json;

/// JSON has no infinity, which masks are full of.
Json finite_numbers(const Values& values) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  return mapped(values, [&](double value) { return std::isnan(value) ? 0 : std::clamp(value, -kLargest, kLargest); });
}

Json attribute_json(const Attrs::Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  const Json list =
      std::holds_alternative<Ints>(value) ? Json(std::get<Ints>(value)) : finite_numbers(std::get<Values>(value));
  return list.size() == 1 ? list[0] : list;
}

Json measured_json(const Measured& measured) {
  Json json = {{"forward_s", measured.forward_s}, {"backward_s", measured.backward_s}};
  if (measured.resident_bytes) json["resident_bytes"] = *measured.resident_bytes;
  if (measured.transfer_s) json["transfer_s"] = *measured.transfer_s;
  return json;
}

class GraphFileWriter {
 public:
  explicit GraphFileWriter(const Solution& solution)
      : solution_(solution), graph_(*solution.graph), names_(graph_.tensors.size()) {
    // In the file a result bears its node's name, so a source that has the same name must give way.
    std::unordered_set<std::string> taken;
    for (const Node& node : graph_.nodes) {
      for (int i = 0; i < length(node.outputs); ++i) {
        names_[node.outputs[i]] = result_name(node.name, i);
        taken.insert(names_[node.outputs[i]]);
      }
    }
    for (const TensorId id : graph_.tensors.ids()) {
      if (graph_[id].producer) continue;
      names_[id] = graph_[id].name;
      while (taken.contains(names_[id])) names_[id] += '\'';
      taken.insert(names_[id]);
    }
  }

  Json file() const {
    Json file = {{"format", "stagecut-graph"}, {"version", 1}, {"name", graph_.name}};
    for (const auto& [key, kind] : {std::pair{"inputs", TensorKind::Input},
                                    {"parameters", TensorKind::Parameter},
                                    {"constants", TensorKind::Constant}}) {
      for (const TensorId id : graph_.tensors.ids()) {
        const bool unused = kind == TensorKind::Constant && graph_[id].consumers.empty() && !graph_[id].is_output;
        if (graph_[id].kind == kind && !unused) file[key].push_back(source(id));
      }
    }
    for (const NodeId id : graph_.nodes.ids()) file["nodes"].push_back(node(id));
    for (const TensorId id : graph_.tensors.ids()) {
      if (graph_[id].is_output) file["outputs"].push_back(names_[id]);
    }
    for (const ScopeId layer : graph_.layers) file["layers"].push_back(graph_[layer].path);
    return file;
  }

 private:
  static Json type(const Type& type) {
    return {{"shape", type.known ? Json(type.shape) : Json()}, {"dtype", name_of(type.dtype)}};
  }

  Json source(TensorId id) const {
    constexpr int kMostValues = 64;
    const Tensor& tensor = graph_[id];
    Json json = {{"name", names_[id]}};
    json.update(type(tensor.type));
    if (tensor.kind == TensorKind::Parameter && !tensor.is_trainable()) json["trainable"] = false;
    if (tensor.experts) json["experts"] = true;
    if (tensor.kind == TensorKind::Constant && tensor.values && length(*tensor.values) <= kMostValues)
      json["values"] = finite_numbers(*tensor.values);
    return json;
  }

  Json node(NodeId id) const {
    const Node& node = graph_[id];
    // An opaque node whose operator is known is renamed. Otherwise reading the file would apply the definition that did
    // not fit it.
    const bool overruled = node.opaque && find_op(node.op) != nullptr;
    Json json = {{"name", node.name},
                 {"op", overruled ? node.op + " (opaque)" : node.op},
                 {"inputs", mapped(node.inputs, [&](TensorId input) { return names_[input]; })}};
    for (const auto& [name, value] : node.attrs.all()) json["attrs"][name] = attribute_json(value);
    json["outputs"] = mapped(node.outputs, [&](TensorId output) { return type(graph_[output].type); });
    if (node.scope != kRootScope) json["scope"] = graph_[node.scope].path;
    if (const PieceId piece = solution_.plan.cut.pieces[id]; piece != kWhereUsed) json["piece"] = piece.index;
    if (solution_.plan.setup.shards > 1 && !node.inputs.empty()) json["strategy"] = view_strategy(solution_, id).text;
    if (solution_.plan.setup.shards > 1 && !node.notes.result_pin.empty()) json["out_strategy"] = node.notes.result_pin;
    if (!node.notes.group.empty()) json["group"] = node.notes.group;
    if (node.kernel.fused) json["fused"] = true;
    if (node.kernel.share < 1) json["joint_share"] = node.kernel.share;
    if (node.notes.measured) json["measured"] = measured_json(*node.notes.measured);
    return json;
  }

  const Solution& solution_;
  const Graph& graph_;
  Table<TensorId, std::string> names_;
};

}  // namespace

std::string graph_file_text(const Solution& solution) {
  return to_text(GraphFileWriter(solution).file());
}

}  // namespace stagecut
