#include "tests/core/proof/interpreter.h"

#include <deque>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/search/space.h"
#include "core/sharding/notation.h"
#include "tests/core/proof/rank.h"
#include "tests/core/proof/slices.h"

namespace stagecut::test {
namespace {

Program tampered(Program program, const Tamper& tamper) {
  const auto change = [&](std::vector<ProgramPart>& parts) {
    for (ProgramPart& part : parts) std::ranges::for_each(part.routine.steps, tamper);
  };
  if (!tamper) return program;
  for (PieceProgram& piece : program.pieces) change(piece.parts);
  change(program.updates);
  return program;
}

/// What a rank has after a collective, from what each member brought.
Values outcome_of(const Rank& rank, const std::map<int, Values>& brought, int shards) {
  const Step& step = rank.step();
  const Exchange& exchange = *step.exchange;
  const Type& result = rank.routine().buffers[step.outputs[0]].type;
  if (!exchange.stages.empty()) {
    Values sum(result.elements());
    for (const auto& [member, values] : brought) std::ranges::transform(sum, values, sum.begin(), std::plus());
    return sum;
  }
  if (step.op.starts_with("NeighborExchange")) {
    std::map<int, Values> by_shard;
    for (const auto& [member, values] : brought) by_shard[member % shards] = values;
    const Halo halo{step.derivative ? result.shape : rank.routine().buffers[step.inputs[0]].type.shape,
                    step.attrs.integer("axis"), step.attrs.integers("widths"), step.attrs.integers("neighbours"),
                    rank.position() % shards};
    return step.derivative ? halo.gradient(by_shard) : halo.widened(by_shard);
  }
  // A parameter is flattened and padded on its way, and has its own length again afterwards.
  std::map<int, Values> by_position;
  for (const auto& [member, values] : brought) {
    Values& slice = by_position[member - rank.id().index + rank.position()] = values;
    if (exchange.bucketed) slice.resize(slice_of({exchange.whole}, exchange.before).elements());
  }
  Values values = collect(exchange.whole, exchange.before, exchange.after, by_position, rank.position());
  if (exchange.bucketed) values.resize(result.elements());
  return values;
}

class Interpreter {
 public:
  Interpreter(const Solution& solution, const Exercise& exercise, const Tamper& tamper) : setup_(solution.plan.setup) {
    for (const RankId rank : ids<RankId>(setup_.devices()))
      ranks_.emplace_back(solution, tampered(make_program(setup_, *solution.costs, *solution.analysis, rank), tamper),
                          exercise);
  }

  void run() {
    for (bool moved = true; moved;) {
      moved = false;
      for (Rank& rank : ranks_) {
        while (!rank.is_done() && advance(rank)) moved = true;
      }
    }
    if (!std::ranges::all_of(ranks_, &Rank::is_done)) fail("the ranks deadlock");
    if (!mail_.empty()) fail("a message is never received");
  }

  std::string compare(const Graph& graph, const Outcome& expected) const {
    std::set<std::string> seen;
    for (const Rank& rank : ranks_) {
      if (std::string difference = rank.compare(expected, seen); !difference.empty()) return difference;
    }
    for (const Tensor& tensor : graph.tensors) {
      const bool is_updated = setup_.training && tensor.is_trainable() && !tensor.consumers.empty();
      if ((tensor.is_output || is_updated) && !seen.contains(tensor.name)) return tensor.name + " is on no rank";
    }
    return "";
  }

 private:
  /// From, to, tag, micro-batch, and whether it is a gradient.
  using Address = std::tuple<RankId, RankId, int, int, bool>;

  std::vector<RankId> partners_of(const Rank& rank) const {
    const Step& step = rank.step();
    return step.is_traffic() ? partners_in(setup_, *step.exchange, rank.id()) : std::vector{rank.id()};
  }

  /// False if the rank must wait.
  bool advance(Rank& rank) {
    const Step& step = rank.step();
    if (!step.exchange) {
      rank.compute();
      return true;
    }
    const std::vector<RankId> partners = partners_of(rank);
    const bool is_gradient = step.phase != Phase::Forward;
    if (step.kind == StepKind::Send) {
      const Address address{rank.id(), partners[0], step.exchange->tag, rank.micro_batch(), is_gradient};
      if (!mail_.emplace(address, rank.read(step.inputs[0])).second) fail("two messages have one tag");
      rank.finish({});
      return true;
    }
    if (step.kind != StepKind::Receive) return meet(partners);
    auto letter = mail_.extract({partners[0], rank.id(), step.exchange->tag, rank.micro_batch(), is_gradient});
    if (letter) rank.finish({std::move(letter.mapped())});
    return static_cast<bool>(letter);
  }

  /// Runs a collective, if all of its group have come to it.
  bool meet(const std::vector<RankId>& group) {
    std::map<int, Values> brought;
    for (const RankId member : group) {
      Rank& rank = ranks_[member.index];
      if (rank.is_done() || !rank.step().exchange || partners_of(rank) != group) return false;
      brought[member.index] = rank.read(rank.step().inputs[0]);
    }
    const auto purpose = [&](RankId member) {
      const Rank& rank = ranks_[member.index];
      return std::tuple(rank.step().op, rank.step().operation, rank.micro_batch());
    };
    if (std::ranges::any_of(group, [&](RankId member) { return purpose(member) != purpose(group[0]); }))
      fail("ranks meet at different collectives");
    for (const RankId member : group)
      ranks_[member.index].finish({outcome_of(ranks_[member.index], brought, setup_.shards)});
    return true;
  }

  const Setup& setup_;
  std::deque<Rank> ranks_;
  std::map<Address, Values> mail_;
};

}  // namespace

std::string disagreement(const Solution& solution, const Exercise& exercise, const Outcome& expected,
                         const Tamper& tamper) {
  Interpreter interpreter(solution, exercise, tamper);
  interpreter.run();
  return interpreter.compare(*solution.graph, expected);
}

std::string disagreement(const Solution& solution, int integers_below, const Tamper& tamper) {
  Dice dice(1);
  const Setup& setup = solution.plan.setup;
  const Exercise exercise =
      random_exercise(*solution.graph, setup.replicas * setup.micro_batches, dice, integers_below);
  return disagreement(solution, exercise, train_whole(*solution.graph, exercise), tamper);
}

std::vector<Strategy> every_strategy(const Form& form, int shards) {
  std::vector<Strategy> strategies = legal_strategies(form.rule, form.call, shards, false);
  const Periods periods =
      mapped(form.rule.factors, [&](const Factor& factor) { return divisors(factor.size, factor.size); });
  for (const Strategy& first : with_axis(form.rule, periods, {}, {1, 2}, shards)) {
    for (const Strategy& both : with_axis(form.rule, periods, first, {2, 2}, shards)) intern(strategies, both);
  }
  return strategies;
}

Solution with_strategies(Solution solution, Table<NodeId, Strategy> strategies) {
  Plan& plan = solution.plan;
  plan.strategies = std::make_shared<const Strategies>(Strategies{std::move(strategies), plan.strategies->sources});
  solution.costs = std::make_shared<const Costs>(price(*solution.graph, plan.request, plan.setup, plan.strategies));
  return with_cut(solution, plan.cut);
}

}  // namespace stagecut::test
