#include "ui/document/edits.h"

#include "core/base/lists.h"
#include "core/cut/edit.h"
#include "core/graph/queries.h"
#include "core/options/options.h"
#include "core/solve/explain.h"
#include "core/solve/frame.h"
#include "core/trainers/stated_split.h"
#include "ui/document/known_files.h"
#include "ui/document/setting_words.h"

namespace stagecut::ui {
namespace {

void commit_locks(Document& document, const QString& title, std::set<int> locked) {
  Solution after = document.solution();
  if (after.plan.cut.locked == locked) return;
  after.plan.cut.locked = std::move(locked);
  document.commit(title, std::move(after));
}

/// Drops what the request states piece by piece, which would be wrong for another number of pieces.
void forget_pieces(Request& request) {
  request.cut.layers.clear();
  request.cut.labels.clear();
  request.cut.label_file = {};
  request.schedule_file = {};
  if (request.recompute_layers.size() > 1) request.recompute_layers.clear();
}

}  // namespace

void move_selection(Document& document, PieceId piece) {
  const Solution& before = document.solution();
  Cut cut = move_to_piece(document.graph(), before.plan.cut, document.selection().nodes, piece);
  if (cut.pieces == before.plan.cut.pieces) return;
  document.commit(QString::fromStdString("Move to " + piece_name(before.plan.setup, piece)),
                  with_cut(before, std::move(cut)));
}

void toggle_lock(Document& document, int boundary) {
  std::set<int> locked = document.solution().plan.cut.locked;
  const bool freed = locked.erase(boundary) > 0;
  if (!freed) locked.insert(boundary);
  commit_locks(document, freed ? Document::tr("Free boundary") : Document::tr("Lock boundary"), std::move(locked));
}

void free_all_boundaries(Document& document) {
  commit_locks(document, Document::tr("Free all boundaries"), {});
}

std::vector<NodeId> toggled_in_selection(const Document& document, std::vector<NodeId> nodes) {
  sort_unique(nodes);
  std::vector<NodeId> result;
  std::ranges::set_symmetric_difference(nodes, document.selection().nodes, std::back_inserter(result));
  return result;
}

std::string selection_name(const Document& document) {
  const std::vector<NodeId>& nodes = document.selection().nodes;
  if (nodes.empty()) return {};
  if (nodes.size() == 1) return document.graph()[nodes.front()].name;
  const Group& group = (*document.outline())[document.outline()->around(nodes)];
  return group.scope && group.count <= length(nodes) ? document.graph()[group.scope].path : "";
}

void keep_selection_together(Document& document) {
  document.revise(Document::tr("Keep together"),
                  [&](Request& request) { set_option(request, "together", selection_name(document)); });
}

namespace {

/// A name for each whole module of the selection, such as each layer of a run, with one of its nodes.
std::map<std::string, NodeId> selected_modules(const Document& document) {
  const Graph& graph = document.graph();
  const std::vector<NodeId>& nodes = document.selection().nodes;
  std::map<std::string, NodeId> modules;
  const std::string whole = selection_name(document);
  const Outline& outline = *document.outline();
  const auto selected = [&](NodeId node) { return std::ranges::binary_search(nodes, node); };
  for (const NodeId node : nodes) {
    std::string name = whole.empty() ? graph[node].name : whole;
    for (GroupId group = outline[outline.leaves[node]].parent; whole.empty() && group != kRootGroup;
         group = outline[group].parent) {
      if (!std::ranges::all_of(outline.nodes_of(group), selected)) break;
      if (outline[group].scope) name = graph[outline[group].scope].path;
    }
    modules[name] = node;
  }
  return modules;
}

}  // namespace

void toggle_frozen(Document& document) {
  const Graph& graph = document.graph();
  const std::vector<NodeId>& nodes = document.selection().nodes;
  Strings scopes = document.solution().plan.request.graph.frozen;
  const auto covers_selection = [&](const std::string& scope) {
    return std::ranges::any_of(match_nodes(graph, scope),
                               [&](NodeId id) { return std::ranges::binary_search(nodes, id); });
  };
  const bool thaws = is_frozen(graph, nodes) && std::erase_if(scopes, covers_selection) > 0;
  if (!thaws) {
    for (const auto& [name, node] : selected_modules(document)) intern(scopes, name);
  }
  document.revise(thaws ? Document::tr("Train again") : Document::tr("Freeze"),
                  [&](Request& request) { request.graph.frozen = scopes; });
}

void hold_selection(Document& document) {
  std::map<std::string, PieceId> labels;
  for (const auto& [name, node] : selected_modules(document))
    labels[name] = document.solution().analysis->placement.home(node);
  document.revise(Document::tr("Hold on its stage"), [&](Request& request) {
    // Alone, a label would state the whole cut. Beside an automatic cut it is a lock.
    if (!request.cut.kind && request.cut.layers.empty()) set_option(request, "cut", "best");
    for (const auto& [name, piece] : labels) set_option(request, "assign", fmt::format("{}={}", name, piece));
  });
}

void pin_strategy(Document& document, NodeId node, const std::string& strategy, bool every_layer) {
  std::string target = pin_target(document.graph(), node, every_layer);
  if (target.empty()) target = pin_target(document.graph(), node, false);
  document.revise(Document::tr("Pin strategy"),
                  [&](Request& request) { set_option(request, "pin", target + "=" + strategy); });
}

void unpin(Document& document, NodeId node) {
  document.revise(Document::tr("Unpin strategy"), [&](Request& request) {
    const auto covers = [&](const Pin& pin) { return contains(match_nodes(document.graph(), pin.target), node); };
    if (std::erase_if(request.search.pins, covers) == 0)
      fail("this pin is in the model's file; pin another strategy to override it");
  });
}

void set_plan_option(Document& document, const std::string& name, const Strings& values) {
  document.revise(QString::fromStdString(fmt::format("Set {}", setting_title(name))), [&](Request& request) {
    find_option(name).reset(request);
    for (const std::string& value : values) set_option(request, name, value);
    if (name == "schedule" && request.schedule && request.chunks && !allows_chunks(*request.schedule, *request.chunks))
      request.chunks.reset();
    const Setup& setup = document.solution().plan.setup;
    if (name == "schedule" && request.schedule &&
        request.chunks.value_or(default_chunks(*request.schedule)) != setup.chunks) {
      request.stages = setup.stages;
      forget_pieces(request);
    }
    // Without a list, the number of stages would fall back to the usual one.
    if (listed_stages(document.solution().plan.request) && !listed_stages(request) && !request.stages)
      request.stages = setup.stages;
    const bool is_list = request.hardware.text.empty() && contains(request.hardware.name, ',');
    if (name == "hardware" && !is_list) remember_hardware(request.hardware.name);
  });
}

void resize_cluster(Document& document, std::optional<int> stages, std::optional<int> replicas,
                    std::optional<int> shards) {
  const Setup& setup = document.solution().plan.setup;
  document.revise(Document::tr("Resize cluster"), [&](Request& request) {
    const int old_stages = request.stages.value_or(setup.stages);
    const int old_shards = std::max(1, request.devices.value_or(0) / (old_stages * request.replicas));
    const CutOrigin origin = document.solution().plan.cut.origin;
    const bool stated = origin == CutOrigin::Layers || origin == CutOrigin::Labels;
    if (stages && *stages > 1 && stated && setup.pieces() % *stages == 0) {
      // The user's split stays, as chunks.
      request.chunks = setup.pieces() / *stages;
      request.schedule_file = {};
      if (request.schedule && !allows_chunks(*request.schedule, *request.chunks)) request.schedule.reset();
    } else if (stages && *stages != old_stages) {
      forget_pieces(request);
    }
    request.stages = stages.value_or(old_stages);
    request.replicas = replicas.value_or(request.replicas);
    const int64_t ranks = int64_t{request.replicas} * shards.value_or(old_shards);
    // Experts cannot be spread over more ranks than a stage has.
    request.search.expert_parallel = static_cast<int>(std::min<int64_t>(request.search.expert_parallel, ranks));
    set_option(request, "devices", std::to_string(*request.stages * ranks));
  });
}

void set_context_parallel(Document& document, int ranks) {
  const Setup& setup = document.solution().plan.setup;
  document.revise(Document::tr("Resize cluster"), [&](Request& request) {
    const int64_t others = request.devices.value_or(setup.devices()) / request.search.context_parallel;
    request.stages = request.stages.value_or(setup.stages);
    request.search.context_parallel = ranks;
    set_option(request, "devices", std::to_string(others * ranks));
  });
}

void set_chunks(Document& document, int chunks) {
  document.revise(Document::tr("Set chunks"), [&](Request& request) {
    request.stages = request.stages.value_or(document.solution().plan.setup.stages);
    request.chunks = chunks;
    forget_pieces(request);
    const bool interleaves_nothing = chunks == 1 && request.schedule == ScheduleKind::Interleaved;
    if (request.schedule && (interleaves_nothing || !allows_chunks(*request.schedule, chunks)))
      request.schedule.reset();
  });
}

void state_split(Request& request, const Graph& graph, const std::string& text) {
  const StatedSplit split = parse_stated_split(text, graph, request.stages);
  const int shards = request.devices && request.stages ? *request.devices / (*request.stages * request.replicas) : 0;
  forget_pieces(request);
  request.cut.kind.reset();
  request.cut.label_file = {"pasted split", text};
  int pieces = split.layers ? length(split.layers->counts) : 0;
  for (const Label& label : split.labels) pieces = std::max(pieces, label.piece + 1);

  // The split decides the number of pieces, and the rest of the plan gives way as little as it can.
  const int chunks =
      split.chunks.value_or(request.chunks.value_or(request.schedule ? default_chunks(*request.schedule) : 1));
  request.chunks = pieces % chunks == 0 ? chunks : 1;
  request.stages = split.stages.value_or(std::max(1, pieces / *request.chunks));
  if (request.schedule && !allows_chunks(*request.schedule, *request.chunks)) request.schedule.reset();
  if (shards > 0) request.devices = *request.stages * request.replicas * shards;
}

void reload_model(Document& document) {
  if (!document.is_open() || document.solution().model_path.empty()) return;
  document.replace(Document::tr("Reload model"), [before = document.solution()](const Progress& progress) {
    return rebase(before, std::make_shared<Model>(reread_model(before)), progress);
  });
}

}  // namespace stagecut::ui
