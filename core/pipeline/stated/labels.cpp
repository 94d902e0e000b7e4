#include "core/pipeline/stated/labels.h"

#include <set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/graph/queries.h"

namespace stagecut {
namespace {

/// The graph's name for a module that a script reaches through its own variables and wrappers (`net._backbone.h[3]`),
/// or from further down (`layers.3` for `model.layers.3`).
std::string graph_name_of(const Graph& graph, const std::string& written) {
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

/// "layer 3", or "layers 28-29".
std::string numbered_layers(std::vector<int> layers) {
  sort_unique(layers);
  return fmt::format("layer{} {}", layers.size() == 1 ? "" : "s", as_ranges(layers));
}

/// The number of an entry such as "layers.3".
std::optional<int> listed_layer(const std::string& entry) {
  const auto number = entry.starts_with("layers.") ? parse_integer(entry.substr(7)) : std::nullopt;
  return number && *number >= 0 && *number < limits::kNodes ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

void check_listed_layers(const std::vector<int>& listed, int count) {
  std::vector<int> mentions(count);
  std::vector<int> extra;
  std::vector<int> twice;
  std::vector<int> dropped;
  for (const int layer : listed) {
    if (layer >= count || ++mentions[layer] > 1) (layer >= count ? extra : twice).push_back(layer);
  }
  for (int layer = 0; layer < count; ++layer) {
    if (mentions[layer] == 0) dropped.push_back(layer);
  }
  if (!extra.empty())
    fail("the lists name {}, but the model has only {}", numbered_layers(extra), counted(count, "layer"));
  if (!twice.empty()) fail("the lists name {} more than once", numbered_layers(twice));
  if (!dropped.empty())
    fail("the lists hold {} of the model's {} layers, so {} would be dropped", listed.size(), count,
         numbered_layers(dropped));
}

/// torchtitan has its own names for what surrounds the layers.
std::string titan_module(const Graph& graph, const std::string& entry) {
  if (const auto layer = listed_layer(entry)) return graph[graph.layers[*layer]].path;
  if (!graph.transformer) return graph_name_of(graph, entry);
  const ModuleNames& names = graph.transformer->names;
  if (entry == "tok_embeddings") return names.root + '.' + names.embedding;
  if (entry == "norm") return names.root + '.' + names.final_norm;
  return entry == "output" ? "lm_head" : graph_name_of(graph, entry);
}

/// The nodes of a module that compute on data, ascending.
std::vector<NodeId> working_nodes(const Graph& graph, const std::string& name) {
  const ScopeId scope = graph.find_scope(name);
  std::vector<NodeId> nodes = scope ? nodes_under(graph, scope) : match_nodes(graph, name);
  if (std::ranges::any_of(nodes, [&](NodeId node) { return !graph[node].derived; })) {
    std::erase_if(nodes, [&](NodeId node) { return graph[node].derived; });
  }
  return nodes;
}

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

struct Assignment {
  std::string name;
  const Token* value = nullptr;
};

/// Every `name = value` and `name: value`.
std::vector<Assignment> assignments_in(Tokens tokens) {
  std::vector<Assignment> found;
  for (size_t at = 0; at + 2 < tokens.size(); ++at) {
    if (tokens[at + 1].is("=") || tokens[at + 1].is(":")) found.push_back({tokens[at].text, &tokens[at + 2]});
  }
  return found;
}

std::vector<Assignment> stage_assignments(const SettingsText& text) {
  constexpr std::string_view kAttribute = ".pipeline_stage";
  std::vector<Assignment> found;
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

std::optional<StatedSplit> read_module_lists(const SettingsText& text, const Graph& graph) {
  Tokens value = text.value_of("module_fqns_per_model_part");
  if (value.empty() && text.tokens().size() > 1 && text.tokens()[0].is("[") && text.tokens()[1].is("["))
    value = text.tokens();
  const std::vector<Strings> rows = list_rows(value);
  if (rows.empty()) return std::nullopt;
  std::vector<int> layers;
  LayerSplit by_layers{.counts = std::vector<int>(rows.size())};
  bool usual = true;
  for (int piece = 0; piece < length(rows); ++piece) {
    for (const std::string& entry : rows[piece]) {
      if (const auto layer = listed_layer(entry)) {
        layers.push_back(*layer);
        ++by_layers.counts[piece];
      } else {
        usual =
            usual && (entry == "tok_embeddings" ? piece == 0
                                                : (entry == "norm" || entry == "output") && piece == length(rows) - 1);
      }
    }
  }
  if (!layers.empty()) check_listed_layers(layers, length(graph.layers));
  StatedSplit stated{.stages = text.count("pipeline_parallel_degree")};
  if (usual && std::ranges::is_sorted(layers)) {
    stated.layers = by_layers;
    return stated;
  }
  for (int piece = 0; piece < length(rows); ++piece) {
    for (const std::string& entry : rows[piece]) stated.labels.push_back({titan_module(graph, entry), piece});
  }
  return stated;
}

std::optional<StatedSplit> read_split_points(const SettingsText& text, const Graph& graph) {
  std::vector<NodeId> starts;  // of every piece but the first
  for (const auto& [name, value] : assignments_in(text.tokens())) {
    const bool before = value->text.ends_with("SplitPoint.BEGINNING");
    if (!before && !value->text.ends_with("SplitPoint.END")) continue;
    const std::vector<NodeId> nodes = working_nodes(graph, graph_name_of(graph, name));
    if (nodes.empty()) fail("line {}: '{}' computes nothing, so no cut can fall there", value->line, printable(name));
    starts.push_back(before ? nodes.front() : NodeId{nodes.back().index + 1});
  }
  if (starts.empty()) return std::nullopt;
  sort_unique(starts);
  const auto piece_of = [&](NodeId node) {
    return static_cast<int>(std::ranges::upper_bound(starts, node) - starts.begin());
  };
  StatedSplit stated{.layers = LayerSplit{.counts = std::vector<int>(starts.size() + 1)}};
  std::vector<int> piece_of_layer(graph.layers.size(), -1);
  bool whole_layers = !graph.layers.empty();
  for (const NodeId node : graph.nodes.ids()) {
    if (graph[node].derived) continue;
    const int piece = piece_of(node);
    stated.labels.push_back({graph[node].name, piece});
    if (graph[node].layer < 0) {
      whole_layers = whole_layers && (piece == 0 || piece == length(starts));
    } else if (const int earlier = std::exchange(piece_of_layer[graph[node].layer], piece); earlier < 0) {
      ++stated.layers->counts[piece];
    } else if (earlier != piece) {
      whole_layers = false;
    }
  }
  if (whole_layers) {
    stated.labels.clear();
  } else {
    stated.layers.reset();
  }
  if (const int stages = length(list_rows(text.value_of("pieces_of_stage")));
      stages > 1 && (length(starts) + 1) % stages == 0) {
    stated.stages = stages;
    stated.chunks = (length(starts) + 1) / stages;
  }
  return stated;
}

std::optional<StatedSplit> read_cell_stages(const SettingsText& text, const Graph& graph) {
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
