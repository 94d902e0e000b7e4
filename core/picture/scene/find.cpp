#include "core/picture/scene/find.h"

#include "core/base/lists.h"

namespace stagecut {
namespace {

struct Term {
  std::string field;  ///< empty for any
  std::string word;
};

std::vector<Term> terms_of(std::string_view query) {
  std::string text = replace_all(replace_all(lower(query), ", ", ","), ": ", ":");
  if (text.starts_with("stage ") && is_number(trim(text.substr(6))))
    text = "stage:" + std::string(trim(text.substr(6)));
  std::vector<Term> terms;
  for (const std::string_view word : split(text, ' ')) {
    const std::string_view field = word.substr(0, word.find(':'));
    if (field != word && contains(Strings{"op", "shape", "stage", "piece"}, field)) {
      terms.push_back({std::string(field), std::string(word.substr(field.size() + 1))});
    } else if (!word.empty()) {
      terms.push_back({"", std::string(word)});
    }
  }
  return terms;
}

bool term_matches(const Solution& solution, NodeId id, const Term& term) {
  const Graph& graph = *solution.graph;
  const Node& node = graph[id];
  const auto has = [&](const std::string& text) {
    return contains(term.word, '*') ? matches_glob('*' + term.word + '*', lower(text))
                                    : lower(text).find(term.word) != std::string::npos;
  };
  if (term.field == "stage" || term.field == "piece") {
    return std::ranges::any_of(solution.analysis->placement.pieces_of(id), [&](PieceId piece) {
      return std::to_string(term.field == "stage" ? solution.plan.setup.stage_of(piece).index : piece.index) ==
             term.word;
    });
  }
  if (term.field == "op") return has(node.op);
  const bool shape = term.field == "shape" || term.word.find_first_of("[,]") != std::string::npos;
  const auto tensor_has = [&](TensorId tensor) {
    return has(shape ? shape_text(graph[tensor].type) : graph[tensor].name);
  };
  const auto source_has = [&](TensorId tensor) { return !graph[tensor].producer && tensor_has(tensor); };
  if (std::ranges::any_of(node.outputs, tensor_has) || std::ranges::any_of(node.inputs, source_has)) return true;
  return !shape &&
         (has(node.name) || has(node.op) || has(graph[node.scope].path) || std::ranges::any_of(node.members, has));
}

}  // namespace

std::vector<NodeId> find_nodes(const Solution& solution, std::string_view query, const Progress& progress) {
  const std::vector<Term> terms = terms_of(query);
  std::vector<NodeId> found;
  if (terms.empty()) return found;
  for (const NodeId id : solution.graph->nodes.ids()) {
    progress.check();
    if (std::ranges::all_of(terms, [&](const Term& term) { return term_matches(solution, id, term); }))
      found.push_back(id);
  }
  // What is drawn comes before what only prepares a weight.
  std::ranges::stable_partition(found, [&](NodeId id) { return !(*solution.graph)[id].derived; });
  return found;
}

}  // namespace stagecut
