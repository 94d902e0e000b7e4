#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/picture/scene/arrange.h"
#include "core/picture/scene/outline.h"
#include "core/solve/solve.h"

/// Where everything in the picture of a graph lies. Each piece is a band, and the bands are stacked around x = 0.
namespace stagecut {

using BoxId = Id<struct BoxTag>;

enum class BoxKind : uint8_t {
  Band,
  Open,
  Closed,
  Run,  ///< equal closed groups in a row
  Operator,
  Port,  ///< where a tensor enters a band or an open group
};

/// An edge between two children of a box.
struct Wire {
  BoxId from;
  BoxId to;
  TensorId tensor;  ///< the largest, if several go this way
};

/// The part of a group that lies on one piece.
struct Box {
  BoxKind kind = BoxKind::Band;
  Rect rect;  ///< a band is only as wide as its content
  GroupId group;
  int repeats = 1;  ///< a run stands for this many groups, from `group` on
  TensorId tensor;  ///< of a port
  int first = 0;    ///< its nodes in Scene::nodes
  int count = 0;
  BoxId parent;
  BoxId first_child;  ///< siblings have consecutive ids
  int children = 0;
  std::vector<Wire> wires;                      ///< one for each of the arrangement's curves
  std::shared_ptr<const Arranged> arrangement;  ///< of its children
  Point origin;                                 ///< of the arrangement

  BoxId child(int index) const { return {first_child.index + index}; }
  bool is_leaf() const { return kind == BoxKind::Closed || kind == BoxKind::Run || kind == BoxKind::Operator; }
};

enum class RouteKind : uint8_t {
  Direct,  ///< from the bottom of one band to the top of the next
  Rail,    ///< along the side, to boxes further on
  Skip,    ///< a rail that passes a whole band
  Weight,  ///< a rail for a parameter that several stages use
  Backward,
};

/// Edges between the bands' own children that no arrangement holds.
struct Route {
  RouteKind kind = RouteKind::Direct;
  TensorId tensor;
  BoxId from;
  std::vector<BoxId> to;
  int lane = 0;  ///< rails that overlap have different ones
};

struct Scene {
  std::shared_ptr<const Outline> outline;
  Table<BoxId, Box> boxes;  ///< the bands come first, and every box after its parent
  int bands = 0;
  std::vector<NodeId> nodes;
  Table<NodeId, BoxId> leaves;  ///< the innermost box that shows each node
  std::vector<Route> routes;
  double rails_x = 0;  ///< of the first lane
  Rect bounds;
  bool makeshift = false;  ///< Graphviz failed, so some boxes are in plain rows; kMakeshiftNote tells the user

  const Box& operator[](BoxId id) const { return boxes[id]; }
  const Box& band(PieceId piece) const { return boxes[BoxId{piece.index}]; }
  std::span<const NodeId> nodes_of(BoxId id) const {
    return std::span(nodes).subspan(boxes[id].first, boxes[id].count);
  }

  /// A run's box is divided into equal slats, one for each of its groups. These give one group's nodes and its slat.
  std::span<const NodeId> nodes_of(BoxId run, int repeat) const;
  Rect slat(BoxId run, int repeat) const;

  /// The band at a height, or the nearest.
  PieceId band_at(double y) const;

  /// The innermost box there other than a band, if any.
  BoxId box_at(Point point) const;
};

inline constexpr std::string_view kMakeshiftNote =
    "Graphviz's dot is missing, crashed or took too long, so the graph has a plainer layout.";
inline constexpr double kOpenHeader = 26;
inline constexpr double kLaneGap = 12;

/// Lays out the solution's graph, folded as `folding` says. It may wait for Graphviz, so the window calls it in a job.
Scene make_scene(const Solution& solution, std::shared_ptr<const Outline> outline, const Folding& folding,
                 Arranger& arranger, const Progress& progress = {});

/// The last step of make_scene. `routes` come with one target each; it merges them, adds those for shared weights and
/// gives them lanes.
void lay_routes(Scene& scene, const Solution& solution, std::vector<Route> routes);

}  // namespace stagecut
