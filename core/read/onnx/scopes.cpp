#include "core/read/onnx/scopes.h"

#include <unordered_map>
#include <unordered_set>

#include "core/base/lists.h"

namespace stagecut::onnx {
namespace {

std::string_view parent_path(std::string_view path) {
  return path.substr(0, contains(path, '.') ? path.rfind('.') : 0);
}

bool is_under(std::string_view path, std::string_view outer) {
  return outer.empty() || (path.starts_with(outer) && (path.size() == outer.size() || path[outer.size()] == '.'));
}

std::string_view shared_path(std::string_view a, std::string_view b) {
  while (!is_under(b, a)) a = parent_path(a);
  return a;
}

/// The module that owns a weight with a name like "down.0.3.weight".
std::optional<std::string> owner_of(const ModelNode& node,
                                    const std::unordered_map<std::string_view, int>& weight_readers) {
  for (const std::string& input : node.inputs) {
    const auto readers = weight_readers.find(input);
    if (readers != weight_readers.end() && readers->second == 1 && contains(input, '.') && !contains(input, '/'))
      return std::string(parent_path(input));
  }
  return std::nullopt;
}

}  // namespace

std::string scope_from_name(std::string_view name) {
  auto segments = split(name, '/');
  segments.pop_back();
  std::string path;
  for (const std::string_view segment : segments) {
    // An entry of a list starts with the list's name, which is already there if the list itself was called.
    for (std::string_view repeated = parent_path(segment); !repeated.empty(); repeated = parent_path(repeated)) {
      if (path != repeated && !path.ends_with('.' + std::string(repeated))) continue;
      path.resize(path.size() - std::min(path.size(), repeated.size() + 1));
      break;
    }
    if (!segment.empty()) path.append(path.empty() ? "" : ".").append(segment);
  }
  return path;
}

std::string scope_from_list(std::string_view python) {
  const auto parts = split(python, '\'');
  return parts.size() < 5 ? "" : std::string(parts[parts.size() - 4]);
}

void recover_scopes(Model& model, const std::vector<bool>& lost) {
  std::unordered_map<std::string_view, int> weight_readers;
  for (const ModelTensor& tensor : model.tensors) {
    if (tensor.kind == TensorKind::Parameter) weight_readers[tensor.name] = 0;
  }
  for (const ModelNode& node : model.nodes) {
    for (const std::string& input : node.inputs) {
      if (const auto readers = weight_readers.find(input); readers != weight_readers.end()) ++readers->second;
    }
  }
  std::vector<bool> placed = mapped(lost, std::logical_not());
  for (int i = 0; i < length(model.nodes); ++i) {
    const auto owner = lost[i] ? owner_of(model.nodes[i], weight_readers) : std::nullopt;
    if (owner) model.nodes[i].scope = *owner;
    placed[i] = placed[i] || owner;
  }

  // The rest go where their readers are, one level up if those are modules of their own.
  std::unordered_map<std::string_view, std::string_view> read_in;
  std::unordered_map<std::string_view, std::string_view> made_in;
  for (int i = 0; i < length(model.nodes); ++i) {
    for (const std::string& output : model.nodes[i].outputs) {
      if (placed[i]) made_in[output] = model.nodes[i].scope;
    }
  }
  for (int i = length(model.nodes) - 1; i >= 0; --i) {
    ModelNode& node = model.nodes[i];
    const auto reader = node.outputs.empty() ? read_in.end() : read_in.find(node.outputs[0]);
    if (!placed[i] && reader != read_in.end()) {
      const auto maker = node.inputs.empty() ? made_in.end() : made_in.find(node.inputs[0]);
      const std::string_view between =
          maker == made_in.end() ? reader->second : shared_path(reader->second, maker->second);
      const bool in_a_list = between.size() < reader->second.size() &&
                             is_digit(reader->second[between.size() + (between.empty() ? 0 : 1)]);
      node.scope = between.empty() || in_a_list ? parent_path(reader->second) : between;
    }
    for (const std::string& input : node.inputs) {
      std::string_view& scope = read_in.try_emplace(input, node.scope).first->second;
      scope = shared_path(scope, node.scope);
    }
  }
}

void merge_repeated_calls(Model& model) {
  std::unordered_set<std::string> modules;  // those seen so far, and those that own a weight
  for (const ModelTensor& tensor : model.tensors) {
    if (tensor.kind != TensorKind::Parameter) continue;
    for (std::string_view path = parent_path(tensor.name); !path.empty(); path = parent_path(path))
      modules.emplace(path);
  }
  for (ModelNode& node : model.nodes) {
    std::string path;
    for (const std::string_view segment : split(node.scope, '.')) {
      path.append(path.empty() ? "" : ".").append(segment);
      const size_t bar = segment.rfind('_');
      if (bar != std::string_view::npos && is_number(segment.substr(bar + 1)) && !modules.contains(path)) {
        const std::string first_call = path.substr(0, path.size() - segment.size() + bar);
        if (modules.contains(first_call)) path = first_call;
      }
      modules.insert(path);
    }
    node.scope = path;
  }
}

}  // namespace stagecut::onnx
