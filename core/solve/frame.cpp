#include "core/solve/frame.h"

#include <numeric>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/cut/edit.h"
#include "core/cut/locks.h"
#include "core/graph/layers.h"
#include "core/graph/queries.h"
#include "core/measured/run_file.h"
#include "core/options/options.h"
#include "core/pipeline/colour.h"
#include "core/solve/make_setup.h"
#include "core/solve/run_problems.h"
#include "core/trainers/table.h"

namespace stagecut {
namespace {

/// The default of Megatron's `--make-vocab-size-divisible-by`. It pads the vocabulary to this times the tensor shards.
constexpr int64_t kMegatronVocabularyMultiple = 128;

void read_stated_cut(Frame& frame, const Request& request) {
  const CutOptions& cut = request.cut;
  frame.stated = {};
  if (!cut.layers.empty()) frame.stated.layers = within("--layers", [&] { return parse_layer_split(cut.layers); });
  if (cut.label_file)
    frame.stated = within(cut.label_file.name,
                          [&] { return parse_stated_split(cut.label_file.text, *frame.graph, request.stages); });
  const bool file_has_labels =
      std::ranges::any_of(frame.graph->nodes, [](const Node& node) { return node.notes.label.has_value(); });
  frame.by_labels =
      !cut.kind && !frame.stated.layers && (file_has_labels || !cut.labels.empty() || !frame.stated.labels.empty());
}

/// A graph's layers can be counted by more than one rule. If a stated split does not add up to them, but does under
/// another rule, the graph's layers are renumbered by that rule.
void count_layers_as_stated(Frame& frame, const Model& model) {
  if (!frame.stated.layers || model.transformer || !model.layers.empty()) return;
  const std::vector<int>& counts = frame.stated.layers->counts;
  const int64_t stated = std::accumulate(counts.begin(), counts.end(), int64_t{0});
  for (const LayerRule rule : {LayerRule::Blocks, LayerRule::Numbered}) {
    if (length(frame.graph->layers) == stated) return;
    const std::vector<ScopeId> layers = find_layers(*frame.graph, rule);
    if (length(layers) != stated) continue;
    Graph renumbered = *frame.graph;
    set_layers(renumbered, layers);
    frame.graph = std::make_shared<const Graph>(std::move(renumbered));
  }
}

Binding binding_for(const Frame& frame, const Request& request) {
  Binding binding{request.graph};
  binding.options.mtp = request.graph.mtp || (frame.stated.layers && frame.stated.layers->mtp_piece);
  if (frame.setup.search == SearchKind::Megatron) {
    const int64_t ways = std::max(frame.setup.shards / request.search.context_parallel, 1);
    binding.needs.padding = {kMegatronVocabularyMultiple * ways, ways};
  }
  if (request.graph.combine) {
    for (const auto* labels : {&request.cut.labels, &frame.stated.labels})
      append(binding.needs.named, mapped(*labels, [](const Label& label) { return label.target; }));
    append(binding.needs.named, mapped(request.search.pins, [](const Pin& pin) { return pin.target; }));
  }
  return binding;
}

}  // namespace

Frame make_frame(const Model& model, const Request& request, const Frame* earlier) {
  Frame frame{.setup = {.search = search_kind(model, request)}};
  if (request.devices && request.stages)
    frame.setup.shards = std::max(*request.devices / *request.stages / request.replicas, 1);
  const auto bind = [&](const Binding& binding) {
    const bool known = earlier != nullptr && earlier->binding == binding;
    frame.graph =
        known ? earlier->graph : std::make_shared<const Graph>(bind_model(model, binding.options, binding.needs));
    frame.binding = binding;
    read_stated_cut(frame, request);
    count_layers_as_stated(frame, model);
    make_setup(frame, model, request);
  };
  // Padding depends on the shards, which may depend on the graph's labels, so the first binding can be the wrong one.
  bind(earlier != nullptr && earlier->binding.options == request.graph && !request.graph.combine
           ? earlier->binding
           : binding_for(frame, request));
  if (const Binding wanted = binding_for(frame, request); wanted != frame.binding) bind(wanted);
  if (const Attachment& run = request.measured.run)
    frame.run =
        std::make_shared<const MeasuredRun>(within(run.name, [&] { return parse_run_file(Field::parse(run.text)); }));
  frame.run_problems = run_problems(frame.run.get(), *frame.graph, request, frame.setup);
  return frame;
}

Table<NodeId, int> stated_labels(const Frame& frame, const Request& request) {
  std::vector<Label> labels = frame.stated.labels;
  append(labels, request.cut.labels);
  return resolve_labels(*frame.graph, labels, !request.cut.label_file);
}

Cut stated_cut(const Frame& frame, const Request& request) {
  const Graph& graph = *frame.graph;
  if (frame.by_labels) return colour(graph, stated_labels(frame, request));
  Cut cut = cut_by_layers(graph, *frame.stated.layers);
  const Table<NodeId, int> locks = assigned_pieces(graph, request, frame.setup.pieces());
  std::map<PieceId, std::vector<NodeId>> held;
  for (const NodeId id : graph.nodes.ids()) {
    if (locks[id] != kUnlabelled) held[PieceId{locks[id]}].push_back(id);
  }
  for (const auto& [piece, nodes] : held) cut = move_to_piece(graph, std::move(cut), nodes, piece);
  for (const NodeId id : graph.nodes.ids()) {
    if (locks[id] == kUnlabelled || cut.pieces[id] == kWhereUsed) continue;
    if (cut.pieces[id] != PieceId{locks[id]})
      fail("the locks contradict each other: {} cannot be on piece {} without an edge that goes back", graph[id].name,
           locks[id]);
    cut.reasons[id] = Reason::Labelled;
  }
  for (const std::string& scope : request.cut.together) {
    std::vector<PieceId> pieces = mapped(within("--together", [&] { return match_nodes(graph, scope); }),
                                         [&](NodeId id) { return cut.pieces[id]; });
    std::erase(pieces, kWhereUsed);
    sort_unique(pieces);
    if (length(pieces) > 1 && !contains(scope, '*'))
      fail("--together: the layer split puts {} on pieces {}", scope, as_ranges(indices_of(pieces)));
  }
  cut.origin = CutOrigin::Layers;
  cut.locked.clear();
  return cut;
}

}  // namespace stagecut
