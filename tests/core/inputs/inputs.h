#pragma once

#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/read/read.h"
#include "core/rewrite/bind.h"
#include "tests/support/helpers.h"

namespace stagecut::test {

inline Graph graph_from(std::string_view bytes, const GraphOptions& options = {}) {
  return bind_model(parse_model(bytes, "test"), options);
}

inline std::string refusal_of(std::string_view bytes, const GraphOptions& options = {}) {
  return error_of([&] { graph_from(bytes, options); });
}

inline Strings problem_codes(const Graph& graph) {
  return mapped(graph.problems, [](const Problem& problem) { return std::string(name_of(problem.code)); });
}

inline const Node& node_called(const Graph& graph, const std::string& name) {
  const NodeId id = graph.find_node(name);
  if (!id) fail("no node is called {}", name);
  return graph[id];
}

/// A Llama of `layers` small layers. `more` are further members, each with a comma before it.
inline std::string small_llama(int layers, std::string_view more = "") {
  return fmt::format(
      R"({{"model_type": "llama", "num_hidden_layers": {}, "hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 8,
                         "num_key_value_heads": 2, "vocab_size": 100, "max_position_embeddings": 32{}}})",
      layers, more);
}

}  // namespace stagecut::test
