#pragma once

#include <string>

#include "core/picture/scene/scene.h"
#include "core/picture/text_width.h"

/// The words in and about the picture of a graph.
namespace stagecut {

inline constexpr Font kTitleFont{12.5, true};
inline constexpr Font kDetailFont{11};
inline constexpr Font kBadgeFont{9.5};

std::string box_title(const Solution& solution, const Scene& scene, BoxId id);
std::string box_detail(const Solution& solution, const Scene& scene, BoxId id);

/// A few lines of plain text.
std::string box_tip(const Solution& solution, const Scene& scene, BoxId id);

/// Its name, its type, and the stages that it is sent between.
std::string tensor_tip(const Solution& solution, TensorId id);

/// Whether the box is an operator that only joins the costly ones, such as a reshape, a norm or an activation.
bool is_glue(const Solution& solution, const Scene& scene, BoxId id);

/// The size of a box: enough for its words, and wider the more work it does. It depends on no strategy, so that the
/// picture stays still when a search changes them.
Size caption_size(const Solution& solution, const Scene& scene, BoxId id);

/// "Stage 3", or with chunks "Piece 11 · stage 3".
std::string band_title(const Setup& setup, PieceId piece);

/// "embed_tokens, layers.0-6"
std::string piece_contents(const Solution& solution, const Outline& outline, PieceId piece);

/// An operator's name without its layer's, and so the same in every layer: "mlp.up_proj".
std::string name_in_layer(const Graph& graph, NodeId node);

/// How to read ((2,1),(1,4)), and what a slice is.
inline constexpr std::string_view kTuplesHelp =
    "A strategy has a tuple for each operand, with a number for each of its dimensions:\n"
    "into how many parts the shards split that dimension. 1 leaves it whole.";
inline constexpr std::string_view kSliceHelp = "A slice is the part of a tensor that one shard holds.";

/// All that a band's header says, spelt out.
std::string band_tip(const Solution& solution, const Outline& outline, PieceId piece);

/// What is sent across a boundary for each micro-batch.
double crossing_bytes(const Analysis& analysis, int boundary);

/// "16.0 MiB across, 2 tensors"
std::string crossing_text(const Analysis& analysis, int boundary);

/// A line for each of the largest tensors that cross a boundary.
std::string crossing_tip(const Solution& solution, int boundary);

/// "AllGather + Slice"
std::string moves_text(const Moves& moves);

/// `nodes`, and those that only prepare their weights.
std::vector<NodeId> with_their_weights(const Graph& graph, std::span<const NodeId> nodes);

}  // namespace stagecut
