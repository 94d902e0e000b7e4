#include "tests/support/scenes.h"

#include <random>

#include "core/base/error.h"

namespace stagecut::test {
namespace {

std::string square_graph(const Strings& nodes) {
  return R"({"inputs": [{"name": "n0", "shape": [64, 64]}], "nodes": [)" + join(nodes, ",") + "]}";
}

}  // namespace

std::string llama_config(int layers, int vocabulary) {
  return fmt::format(R"({{"model_type": "llama", "num_hidden_layers": {}, "hidden_size": 1024, "num_attention_heads": 8,
      "intermediate_size": 4096, "vocab_size": {}, "max_position_embeddings": 1024}})",
                     layers, vocabulary);
}

std::string block_chain(int nodes, int period, bool scoped) {
  Strings list;
  for (int i = 0; i < nodes; ++i) {
    const int step = i % period;
    const std::string scope =
        scoped ? fmt::format("block.{}.{}", i / period, 2 * step < period ? "front" : "back") : "";
    const std::string work = step + 1 == period
                                 ? fmt::format(R"("Add", "inputs": ["n{}", "n{}"])", i, i - step)
                                 : fmt::format(R"("{}", "inputs": ["n{}"])", step % 3 == 0 ? "Tanh" : "Relu", i);
    list.push_back(fmt::format(R"({{"name": "n{}", "op": {}, "scope": "{}"}})", i + 1, work, scope));
  }
  return square_graph(list);
}

std::string tangled_graph(unsigned seed, int nodes) {
  std::mt19937 random(seed);
  const Strings scopes{"", "a", "a.x", "b", "b.y.z", "block.0.p", "block.0.q", "block.1.p", "block.1.q"};
  Strings list;
  for (int i = 1; i <= nodes; ++i) {
    const auto near = i - 1 - (random() % std::min(i, 3));
    const auto far = random() % i;
    list.push_back(fmt::format(R"({{"name": "n{}", "op": "Add", "inputs": ["n{}", "n{}"], "scope": "{}"}})", i, near,
                               far, scopes[random() % scopes.size()]));
  }
  return square_graph(list);
}

Solution solve_text(const std::string& model, const OptionValues& options) {
  return solution_of({.models = {{"model", model}}}, {.model = "model", .options = options});
}

Scene scene_of(const Solution& solution, bool open, const std::string& program) {
  const auto outline = std::make_shared<const Outline>(make_outline(*solution.graph));
  Arranger arranger(program);
  return make_scene(solution, outline, Folding::all(*outline, open), arranger);
}

std::string words_of(const Drawing& drawing) {
  std::string words;
  for (const Mark& mark : drawing.marks) {
    if (mark.kind == MarkKind::Text) words += mark.text + "\n";
  }
  return words;
}

}  // namespace stagecut::test
