#include <set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/trainers/mindspore/mindspore.h"
#include "core/trainers/module_names.h"

namespace stagecut {
namespace {

/// MindSpore interleaves by using each stage's number again: 0,1,0,1 is four pieces. So a label whose module reads from
/// a later piece moves on to its stage's next chunk. If that does not fill whole chunks, the backward edge is a
/// mistake, and the labels stay as they are for the analysis to report.
void unroll_chunks(const Graph& graph, StatedSplit& stated) {
  const int stages = *stated.stages;
  std::vector<int> pieces = mapped(stated.labels, [](const Label& label) { return label.piece; });
  std::vector<int> outermost_first = indices(length(pieces));
  std::ranges::stable_sort(outermost_first, {}, [&](int label) { return stated.labels[label].target.size(); });
  Table<NodeId, int> label_of(graph.nodes.size(), -1);
  for (const int label : outermost_first) {
    for (const NodeId node : working_nodes(graph, stated.labels[label].target)) label_of[node] = label;
  }
  Table<NodeId, int> reached(graph.nodes.size(), 0);
  for (const NodeId node : graph.nodes.ids()) {
    if (graph[node].derived) continue;
    graph.for_producers(node, [&](NodeId producer) { reached[node] = std::max(reached[node], reached[producer]); });
    if (label_of[node] < 0) continue;
    int& piece = pieces[label_of[node]];
    while (piece < reached[node]) piece += stages;
    reached[node] = piece;
  }
  const int used = length(std::set(pieces.begin(), pieces.end()));
  if (used <= stages || used % stages != 0 || std::ranges::max(pieces) != used - 1) return;
  for (int label = 0; label < length(pieces); ++label) stated.labels[label].piece = pieces[label];
  stated.chunks = used / stages;
}

std::vector<NamedValue> stage_assignments(const SettingsText& text) {
  constexpr std::string_view kAttribute = ".pipeline_stage";
  std::vector<NamedValue> found;
  if (const Tokens config = text.value_of("stage_config"); !config.empty()) {
    // In `Pipeline(net, 4, stage_config=stage_config)` the value is a variable, which was set further up.
    const Tokens all = text.tokens();
    for (size_t at = 0; at + 2 < all.size(); ++at) {
      if (!all[at].text.ends_with("stage_config") || !all[at + 2].is("{")) continue;
      const Tokens rest = all.subspan(at + 2);
      found = assignments_in(
          rest.first(std::ranges::find_if(rest, [](const Token& token) { return token.is("}"); }) - rest.begin()));
    }
  }
  for (const auto& [name, value] : assignments_in(text.tokens())) {
    if (name.ends_with(kAttribute) && !name.ends_with("parallel_config.pipeline_stage"))
      found.push_back({name.substr(0, name.size() - kAttribute.size()), value});
  }
  return found.empty() ? assignments_in(text.tokens()) : found;
}

}  // namespace

std::optional<StatedSplit> read_cell_stages(const SettingsText& text, const Graph& graph,
                                            std::optional<int> /*stages*/) {
  StatedSplit stated;
  int stages = text.count("pipeline_stages").value_or(0);
  for (const auto& [name, value] : stage_assignments(text)) {
    const auto stage = parse_integer(value->text);
    if (!stage || *stage < 0 || *stage >= limits::kPieces) {
      fail("line {}: the stage of '{}' must be a plain number from 0 to {}, not '{}'", value->line, printable(name),
           limits::kPieces - 1, printable(value->text));
    }
    stated.labels.push_back(
        {within(fmt::format("line {}", value->line), [&, &written = name] { return graph_name_of(graph, written); }),
         static_cast<int>(*stage)});
    stages = std::max(stages, static_cast<int>(*stage) + 1);
  }
  if (stated.labels.empty()) return std::nullopt;
  stated.stages = stages;
  unroll_chunks(graph, stated);
  // Otherwise the numbers may as well be pieces, and the options say how many stages hold them.
  if (!stated.chunks && !text.count("pipeline_stages")) stated.stages.reset();
  return stated;
}

}  // namespace stagecut
