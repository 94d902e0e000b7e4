#pragma once

#include <memory>

#include "core/plan/plan.h"
#include "core/step/forms.h"

namespace stagecut {

/// A cost in a model's own units, and the part of it that is communication.
struct Price {
  double total = 0;
  double communication = 0;
};

/// What strategy searches minimise: the sum over nodes, parameters and edges.
class CostModel {
 public:
  virtual ~CostModel() = default;

  /// Running an operator under a strategy, without bringing its operands into the layouts that it needs.
  virtual Price node(const Form& form, const Strategy& strategy, const Sharding& sharding) const = 0;

  /// Holding and training a parameter in the layout in which its first reader wants it.
  virtual Price parameter(const Tensor& tensor, const Layout& layout) const = 0;

  /// Bringing a tensor from the layout in which it is made or stored to a reader's. `kept`: the backward pass reads it.
  virtual Price edge(const Tensor& tensor, const Layout& from, const Layout& to, bool kept) const = 0;

  /// True if readers that want a tensor in the same layout pay for one redistribution together, and a partial result is
  /// summed on its way to them. False if each edge is priced by itself, and summing is part of the node's price.
  virtual bool shares_redistributions() const = 0;
};

/// The model that `--cost` names. It refers to its arguments, which must outlive it.
std::unique_ptr<CostModel> make_cost_model(const Graph& graph, const Request& request, const Setup& setup);

}  // namespace stagecut
