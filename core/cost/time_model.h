#pragma once

#include "core/cost/cost_model.h"
#include "core/cost/machine.h"
#include "core/step/parameter_steps.h"

namespace stagecut {

/// Seconds for each training step on the first stage's hardware. Each node, parameter and edge is lowered by itself, so
/// no traffic is hidden.
class TimeModel final : public CostModel {
 public:
  TimeModel(const Graph& graph, const Request& request, const Setup& setup);

  Price node(const Form& form, const Strategy& strategy, const Sharding& sharding) const override;
  Price parameter(const Tensor& tensor, const Layout& layout) const override;
  Price edge(const Tensor& tensor, const Layout& from, const Layout& to, bool kept) const override;
  bool shares_redistributions() const override { return true; }

  /// What a node keeps for its backward pass besides its operands and results.
  double state_bytes(const Form& form, const Sharding& sharding) const;
  /// A parameter in a layout over one replica's shards.
  StoredTensor stored(const Tensor& tensor, const Layout& layout) const;

 private:
  Call local_call(const Form& form, const Sharding& sharding) const;
  Price price_of(const Routine& routine, double times) const;

  const Graph& graph_;
  StepRules rules_;
  Machine machine_;
  double micro_batches_;
};

}  // namespace stagecut
