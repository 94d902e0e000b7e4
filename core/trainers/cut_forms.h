#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "core/plan/layer_split.h"
#include "core/plan/plan.h"

// A cut in each of the three forms in which trainers take one. Where the form cannot hold it, `misfits` say why.
// Only the nodes of the Backbone count: every trainer works out masks and positions where it likes.
namespace stagecut {

/// One place where a plan's cut does not fit a form.
struct Misfit {
  std::string reason;  ///< "the plan cuts inside model.layers.3, between stage 0 and stage 1"
  std::vector<NodeId> nodes;
  std::vector<PieceId> pieces;
};

/// Whole layers in order, after the embedding and before the head.
struct LayerForm {
  LayerSplit split;    ///< with misfits, the nearest: each layer goes where most of it is
  PieceId norm_piece;  ///< of a config's final norm; otherwise the last
  std::vector<Misfit> misfits;
};

/// What a trainer may place besides the layers. Without either, all that follows the layers is on the last piece.
struct LayerFreedom {
  bool mtp = false;   ///< a multi-token-prediction layer; the final norm then stays with the last layer or the head
  bool norm = false;  ///< the final norm
};

LayerForm layer_form(const Graph& graph, const Plan& plan, LayerFreedom freedom);

/// Whether a model from a config has a multi-token-prediction layer.
bool has_mtp(const Graph& graph);

/// Cuts in the order of execution, each just before or just after a module.
struct PointForm {
  struct Point {
    ScopeId module;
    bool after = false;
  };
  std::vector<Point> points;
  std::vector<Misfit> misfits;
};

PointForm point_form(const Graph& graph, const Plan& plan);

/// A stage for each outermost module that lies on one piece. Operators outside them follow their producers.
struct CellForm {
  struct Cell {
    ScopeId scope;
    PieceId piece;
  };
  std::vector<Cell> cells;  ///< in the order in which they run
  std::vector<Misfit> misfits;
};

CellForm cell_form(const Graph& graph, const Plan& plan);

}  // namespace stagecut
