#include "core/trainers/module_names.h"

#include "core/base/lists.h"
#include "core/base/text.h"
#include "core/graph/queries.h"

namespace stagecut {

std::string graph_name_of(const Graph& graph, const std::string& written) {
  // Both loops drop the leading parts of the name one by one, until what is left is known. The first keeps brackets,
  // which may be part of a name. The second reads them as indices, and also accepts the end of a longer path, if only
  // one scope has it at the least depth.
  for (std::string rest = written; contains(rest, ']'); rest.erase(0, std::min(rest.find('.'), rest.size() - 1) + 1)) {
    if (graph.find_scope(rest) || graph.find_node(rest)) return rest;
  }
  std::string path = replace_all(replace_all(written, "[", "."), "]", "");
  for (std::string rest = path; !is_number(rest); rest.erase(0, rest.find('.') + 1)) {
    if (graph.find_scope(rest) || graph.find_node(rest)) return rest;
    const std::string ending = '.' + rest;
    std::vector<const Scope*> outermost;
    for (const Scope& scope : graph.scopes) {
      if (!scope.path.ends_with(ending) || (!outermost.empty() && scope.depth > outermost[0]->depth)) continue;
      if (!outermost.empty() && scope.depth < outermost[0]->depth) outermost.clear();
      outermost.push_back(&scope);
    }
    if (outermost.size() == 1) return outermost[0]->path;
    if (!contains(rest, '.')) break;
  }
  if (path.ends_with("loss_fn") && graph.find_scope("loss")) return "loss";
  match_name(graph, path);  // a pattern passes; anything else is refused with a suggestion
  return path;
}

std::vector<NodeId> working_nodes(const Graph& graph, const std::string& name) {
  const ScopeId scope = graph.find_scope(name);
  std::vector<NodeId> nodes = scope ? nodes_under(graph, scope) : match_nodes(graph, name);
  if (std::ranges::any_of(nodes, [&](NodeId node) { return !graph[node].derived; })) {
    std::erase_if(nodes, [&](NodeId node) { return graph[node].derived; });
  }
  return nodes;
}

}  // namespace stagecut
