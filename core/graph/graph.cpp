#include "core/graph/graph.h"

namespace stagecut {
namespace {

bool lies_under(const std::string& path, const std::string& prefix) {
  return path.starts_with(prefix) && (path.size() == prefix.size() || path[prefix.size()] == '.');
}

}  // namespace

std::string Graph::own_name(const std::string& path) const {
  if (!transformer) return path;
  for (const auto& [outer, own] : transformer->aliases) {
    if (lies_under(path, outer)) return own + path.substr(outer.size());
  }
  return path;
}

std::string Graph::outer_name(const std::string& path) const {
  if (!transformer) return path;
  for (const auto& [outer, own] : transformer->aliases) {
    if (lies_under(path, own)) return outer + path.substr(own.size());
  }
  return path;
}

NodeId Graph::find_node(const std::string& node_name) const {
  const auto found = node_by_name.find(node_name);
  return found == node_by_name.end() ? NodeId{} : found->second;
}

ScopeId Graph::find_scope(const std::string& path) const {
  const auto found = scope_by_path.find(path);
  return found == scope_by_path.end() ? ScopeId{} : found->second;
}

}  // namespace stagecut
