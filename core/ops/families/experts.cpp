#include <numeric>

#include "core/base/limits.h"
#include "core/ops/families/families.h"
#include "core/ops/shapes.h"

// Dispatch(x [batch, sequence, hidden], gates [batch, sequence, chosen]) gives [experts, tokens each, hidden], and
// Combine(that, gates) undoes it. Routing is even: copy j of token t goes to expert (t x chosen + j) mod experts.

namespace stagecut {
namespace {

Types infer_dispatch(const Call& call) {
  for (const int i : {0, 1}) require_rank(call, i, 3, 3);
  const int64_t experts = call.attrs.integer("experts");
  if (experts < 1) fail("it needs at least one expert");
  if (!std::equal(call.shape(0).begin(), call.shape(0).end() - 1, call.shape(1).begin())) {
    fail("gates {} do not fit tokens {}", format_list(call.shape(1)), format_list(call.shape(0)));
  }
  return shaped(call, {experts, ceil_divide(call.inputs[1].elements(), experts), call.shape(0)[2]});
}

Types infer_combine(const Call& call) {
  for (const int i : {0, 1}) require_rank(call, i, 3, 3);
  if (call.shape(0)[0] * call.shape(0)[1] < call.inputs[1].elements()) {
    fail("gates {} do not fit the experts' results {}", format_list(call.shape(1)), format_list(call.shape(0)));
  }
  return shaped(call, {call.shape(1)[0], call.shape(1)[1], call.shape(0)[2]});
}

/// Tokens split only in runs that fill every expert equally. Moving them to the experts' devices is then a
/// redistribution. A sample has sequence x chosen copies, so each expert gets copies / experts of them, and a split of
/// the sequence must divide both that and the sequence: hence their gcd.
Rule routing_rule(const Call& call) {
  const bool dispatch = call.op == "Dispatch";
  const Shape& gates = call.shape(1);
  const Shape& stacked = dispatch ? call.result_shape() : call.shape(0);
  Rule rule;
  TensorFactors tokens(3);
  TensorFactors by_expert(3);
  if (const int64_t copies = gates[1] * gates[2];
      copies > 0 && stacked[0] > 0 && gates[0] * copies == stacked[0] * stacked[1] && copies % stacked[0] == 0) {
    tokens[0] = {rule.add(gates[0], "batch")};
    tokens[1] = {rule.add(std::gcd(gates[1], copies / stacked[0]), "tokens")};
    by_expert[1] = {tokens[0][0], tokens[1][0]};
  }
  const TensorFactors gate_factors = tokens;
  tokens[2] = by_expert[2] = {rule.add(stacked[2], "hidden size")};
  rule.inputs.resize(call.inputs.size());
  for (int i = 0; i < length(call.inputs); ++i) rule.inputs[i].resize(call.inputs[i].rank());
  rule.inputs[0] = dispatch ? tokens : by_expert;
  rule.inputs[1] = gate_factors;
  rule.outputs = {dispatch ? by_expert : tokens};
  return rule;
}

/// GroupedMatMul(x [rows, in], weights [experts, in, out]) is PyTorch's product for sorted tokens. Routing is even here
/// too: row r goes to expert r mod experts.
OpDef grouped_product() {
  return {.name = "GroupedMatMul",
          .operands = 2,
          .infer =
              [](const Call& call) {
                require_rank(call, 0, 2, 2);
                require_rank(call, 1, 3, 3);
                if (call.shape(1)[0] < 1 || call.shape(0)[1] != call.shape(1)[1])
                  fail("{} cannot be multiplied by {}", format_list(call.shape(0)), format_list(call.shape(1)));
                return shaped(call, {call.shape(0)[0], call.shape(1)[2]});
              },
          .rule =
              [](const Call& call) {
                const Shape& weights = call.shape(1);
                const int64_t rows = call.shape(0)[0];
                Rule rule = unsplit_rule(call);
                const int rounds = rule.add(rows % weights[0] == 0 ? rows / weights[0] : 1, "rows");
                const int inner = rule.add(weights[1], "inner dimension", Role::Sum);
                const int columns = rule.add(weights[2], "columns");
                rule.inputs[0] = {{rounds}, {inner}};
                rule.inputs[1] = {{}, {inner}, {columns}};
                rule.outputs[0] = {{rounds}, {columns}};
                return rule;
              },
          .keep = Keep::Opposite,
          .work =
              [](const Call& call) {
                const auto size = [&](int input, int dim) { return static_cast<double>(call.shape(input)[dim]); };
                return Work{.product = {size(1, 0), size(0, 0) / size(1, 0), size(1, 2), size(1, 1)}};
              }};
}

}  // namespace

std::vector<OpDef> expert_ops() {
  return {grouped_product(),
          {.name = "Dispatch",
           .family = Family::Routing,
           .operands = 2,
           .infer = infer_dispatch,
           .rule = routing_rule,
           .keep = Keep::Rest},
          {.name = "Combine",
           .family = Family::Routing,
           .operands = 2,
           .infer = infer_combine,
           .rule = routing_rule,
           .keep = Keep::Inputs}};
}

}  // namespace stagecut
