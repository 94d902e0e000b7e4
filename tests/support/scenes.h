#pragma once

#include <string>

#include "core/learn/lesson.h"
#include "core/picture/scene/scene.h"

namespace stagecut::test {

/// The config.json of a small Llama.
std::string llama_config(int layers, int vocabulary = 4096);

/// A graph file with `nodes` operators in a chain, each `period` of them a residual block. Blocks have scopes if
/// `scoped`.
std::string block_chain(int nodes, int period, bool scoped);

/// A graph file with random edges and random scopes, so that scopes are entered more than once.
std::string tangled_graph(unsigned seed, int nodes);

Solution solve_text(const std::string& model, const OptionValues& options);

/// Placed without Graphviz unless `program` names it.
Scene scene_of(const Solution& solution, bool open, const std::string& program = "false");

/// All the text in a drawing, a line for each mark.
std::string words_of(const Drawing& drawing);

}  // namespace stagecut::test
