#pragma once

#include <string>

#include "core/pipeline/program.h"
#include "core/rewrite/builder.h"

namespace stagecut {

/// Appends steps to one rank's program. Each takes its name and scope from the node of the whole graph that it serves.
class RankWriter {
 public:
  RankWriter(const Graph& whole, const Setup& setup, int rank);

  StageId stage() const { return program_.stage; }
  int shard() const { return program_.rank % setup_.shards; }
  const Type& type_of(TensorId local) const { return builder_.graph()[local].type; }

  /// What the steps from now on are for.
  void serve(NodeId node, PieceId piece) {
    origin_ = node;
    piece_ = piece;
  }

  /// This rank's slice of an input, a parameter or a constant. `type` is the slice's.
  TensorId add_source(TensorId whole, const Layout& layout, Type type);
  TensorId add_scalar(double value, DType dtype);
  void add_result(TensorId local, TensorId whole, const Layout& layout);

  /// A step with results of given types. An empty `name` becomes "node/Op".
  std::vector<TensorId> add_step(Node node, const Types& results, StepInfo info = {});

  /// A step whose types follow from its operator.
  std::vector<TensorId> add_inferred(std::string_view op, std::vector<TensorId> operands, Attrs attrs, int results);

  /// A collective among the ranks of this stage that differ from this one along `axes`.
  TensorId add_collective(std::string_view op, TensorId operand, const Type& result, const Axes& axes, Attrs attrs = {},
                          StepInfo info = {});

  Program finish() &&;

 private:
  const Graph& whole_;
  const Setup& setup_;
  GraphBuilder builder_;
  Program program_;
  NodeId origin_;
  PieceId piece_;
};

}  // namespace stagecut
