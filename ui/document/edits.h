#pragma once

#include <string>

#include "ui/document/document.h"

/// The edits that several views offer. Each is one undo step.
namespace stagecut::ui {

/// Moves the selected nodes to a piece, along with whatever else must move for the cut to stay legal.
void move_selection(Document& document, PieceId piece);

void toggle_lock(Document& document, int boundary);
void free_all_boundaries(Document& document);

/// Locks for automatic cuts: the selected scope stays whole, or the selection stays on its piece.
void keep_selection_together(Document& document);
void hold_selection(Document& document);

/// Freezes the selected modules, or trains them again if the request freezes them.
void toggle_frozen(Document& document);

/// The selected nodes, without those of `nodes` that are among them and with those that are not.
std::vector<NodeId> toggled_in_selection(const Document& document, std::vector<NodeId> nodes);

/// The name by which an option can refer to the selection. Empty unless it is one node or one whole scope.
std::string selection_name(const Document& document);

void pin_strategy(Document& document, NodeId node, const std::string& strategy, bool every_layer);

/// Drops every pin of the request that covers the node.
void unpin(Document& document, NodeId node);

/// `values` replace what the option had; none restore its default.
void set_plan_option(Document& document, const std::string& name, const Strings& values);

/// Changes the numbers that are given, and keeps the others by adjusting the device count.
void resize_cluster(Document& document, std::optional<int> stages, std::optional<int> replicas,
                    std::optional<int> shards);

/// Keeps the tensor parallelism, and so changes the shards and the device count.
void set_context_parallel(Document& document, int ranks);

/// Cuts again, and drops a schedule that cannot run as many.
void set_chunks(Document& document, int chunks);

/// Throws an Error if the text is no split in any trainer's syntax.
void state_split(Request& request, const Graph& graph, const std::string& text);

/// Reads the model's file again, and keeps the plan where names still match.
void reload_model(Document& document);

}  // namespace stagecut::ui
