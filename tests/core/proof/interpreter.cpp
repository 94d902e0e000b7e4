#include "tests/core/proof/interpreter.h"

#include <cmath>
#include <deque>

#include "core/ops/registry.h"
#include "core/ops/shapes.h"
#include "core/pipeline/program.h"
#include "tests/core/proof/kernels.h"

namespace stagecut::test {
namespace {

/// The indices along `dim` that `shard` holds, ascending.
Ints held_indices(const Layout& layout, int dim, int64_t extent, int64_t shard) {
  Ints held;
  for (int64_t i = 0; i < extent; ++i) {
    const auto agrees = [&](const Split& s) {
      return s.dim != dim || i / s.run % s.axis.size == s.axis.coordinate(shard);
    };
    if (std::ranges::all_of(layout.splits, agrees)) held.push_back(i);
  }
  return held;
}

/// Where each element of a shard's slice lies in the whole.
Ints global_offsets(const Shape& shape, const Layout& layout, int shard) {
  const auto held = mapped(indices(length(shape)), [&](int d) { return held_indices(layout, d, shape[d], shard); });
  const Values offsets = tabulate(slice_of({shape}, layout).shape, [&](Ints index) {
    for (size_t d = 0; d < index.size(); ++d) index[d] = held[d][index[d]];
    return static_cast<double>(offset_in(shape, index));
  });
  return mapped(offsets, saturated);
}

void run_node(const Graph& graph, NodeId id, Table<TensorId, Values>& values) {
  Call call = call_of(graph, id);
  const Types inferred = def_of(graph[id]).infer(call);
  const auto results = run_kernel(call, mapped(graph[id].inputs, [&](TensorId input) { return values[input]; }));
  for (int i = 0; i < length(call.outputs); ++i) {
    if (inferred[i].shape != call.outputs[i].shape)
      fail("{} makes {}, not {}", graph[id].name, shape_text(inferred[i]), shape_text(call.outputs[i]));
    values[graph[id].outputs[i]] = results.at(i);
  }
}

class Cluster {
 public:
  Cluster(const Solution& solution, const Named& sources)
      : whole_(*solution.graph), shards_(solution.plan.setup.shards) {
    for (int rank = 0; rank < solution.plan.setup.devices(); ++rank) {
      Rank& made = ranks_.emplace_back(Rank{make_program(
          whole_, solution.plan, *solution.costs, solution.analysis->placement, solution.analysis->transfers, rank)});
      for (const Tensor& tensor : made.program.graph.tensors) made.values.add(tensor.values.value_or(Values()));
      for (const auto& [local, whole, layout] : made.program.sources) {
        made.values[local] =
            slice_for(sources.at(whole_[whole].name), whole_[whole].type.shape, layout, rank % shards_);
      }
    }
  }

  void run() {
    for (bool moved = true; moved;) {
      moved = false;
      for (int rank = 0; rank < length(ranks_); ++rank) {
        while (!ranks_[rank].is_done() && step(rank)) moved = true;
      }
    }
    if (!std::ranges::all_of(ranks_, &Rank::is_done)) fail("the ranks deadlock");
    if (!mail_.empty()) fail("a message is never received");
  }

  std::string compare(const Named& expected) const {
    std::set<std::string> seen;
    for (const Rank& rank : ranks_) {
      for (const auto& [local, whole, layout] : rank.program.results) {
        const Values wanted =
            slice_for(expected.at(whole_[whole].name), whole_[whole].type.shape, layout, rank.program.rank % shards_);
        const auto close = [](double a, double b) { return std::abs(a - b) <= 1e-4 * (1 + std::abs(b)); };
        if (!std::ranges::equal(rank.values[local], wanted, close))
          return fmt::format("{} differs on rank {}", whole_[whole].name, rank.program.rank);
        seen.insert(whole_[whole].name);
      }
    }
    return seen.size() == expected.size() ? "" : "an output is made on no rank";
  }

 private:
  struct Rank {
    Program program;
    Table<TensorId, Values> values;
    NodeId next{0};

    bool is_done() const { return next.index == program.graph.nodes.size(); }
    const Node& node() const { return program.graph[next]; }
    const StepInfo& info() const { return program.steps[next]; }
    const Values& operand() const { return values[node().inputs[0]]; }

    void finish(Values result) {
      values[node().outputs[0]] = std::move(result);
      ++next.index;
    }
  };

  /// False if the rank must wait.
  bool step(int index) {
    Rank& rank = ranks_[index];
    const StepInfo& info = rank.info();
    if (rank.node().op == "Send") {
      if (!mail_.emplace(std::tuple(index, *info.peer, info.tag), rank.operand()).second)
        fail("two messages have one tag");
      rank.finish({});
    } else if (rank.node().op == "Receive") {
      auto letter = mail_.extract({*info.peer, index, info.tag});
      if (!letter) return false;
      rank.finish(std::move(letter.mapped()));
    } else if (rank.node().opaque) {
      return meet(info.group.empty() ? std::vector{index} : std::vector(info.group));
    } else {
      run_node(rank.program.graph, rank.next, rank.values);
      ++rank.next.index;
    }
    return true;
  }

  /// Runs a collective, if all of its group have come to it.
  bool meet(const std::vector<int>& group) {
    std::map<int, Values> brought;
    for (const int member : group) {
      const Rank& rank = ranks_[member];
      if (rank.is_done() || (length(group) > 1 && rank.info().group != group)) return false;
      if (rank.node().name != ranks_[group[0]].node().name) fail("ranks meet at different collectives");
      brought[member % shards_] = rank.operand();
    }
    for (const int member : group) {
      Rank& rank = ranks_[member];
      const StepInfo& info = rank.info();
      Shape shape = rank.program.graph[rank.node().inputs[0]].type.shape;
      for (const Split& split : info.before.splits) shape[split.dim] *= split.axis.size;
      rank.finish(rank.node().op == "NeighborExchange"
                      ? with_halo(rank, shape, brought)
                      : collect(shape, info.before, info.after, brought, member % shards_));
    }
    return true;
  }

  Values with_halo(const Rank& rank, const Shape& shape, const std::map<int, Values>& brought) const {
    const Attrs& attrs = rank.node().attrs;
    const int64_t axis = attrs.integer("axis");
    const Ints neighbours = attrs.integers("neighbours");
    const int64_t before = attrs.integers("widths")[0];
    return tabulate(rank.program.graph[rank.node().outputs[0]].type.shape, [&](Ints index) {
      const int64_t place = index[axis] - before + shape[axis];
      const int64_t holder =
          std::array<int64_t, 3>{neighbours[0], rank.program.rank % shards_, neighbours[1]}.at(place / shape[axis]);
      index[axis] = place % shape[axis];
      return holder < 0 ? 0 : brought.at(static_cast<int>(holder))[offset_in(shape, index)];
    });
  }

  const Graph& whole_;
  int shards_;
  std::deque<Rank> ranks_;
  std::map<std::tuple<int, int, int>, Values> mail_;
};

}  // namespace

Named random_sources(const Graph& graph, Dice& dice, int integers_below) {
  Named sources;
  for (const Tensor& tensor : graph.tensors) {
    if (tensor.producer) continue;
    const int top = tensor.type.dtype == DType::Bool ? 1 : integers_below - 1;
    sources[tensor.name] = tensor.values.value_or(tabulate(tensor.type.shape, [&](const Ints&) {
      return is_float(tensor.type.dtype) ? dice.real() / 2 : dice.between(0, top);
    }));
  }
  return sources;
}

Named run_whole(const Graph& graph, const Named& sources) {
  Table<TensorId, Values> values;
  for (const Tensor& tensor : graph.tensors) values.add(tensor.producer ? Values() : sources.at(tensor.name));
  for (const NodeId id : graph.nodes.ids()) run_node(graph, id, values);
  Named outputs;
  for (const TensorId id : graph.tensors.ids()) {
    if (graph[id].is_output) outputs[graph[id].name] = values[id];
  }
  return outputs;
}

Values slice_for(const Values& whole, const Shape& shape, const Layout& layout, int shard) {
  return mapped(global_offsets(shape, layout, shard), [&](int64_t offset) { return whole[offset]; });
}

Values collect(const Shape& shape, const Layout& before, const Layout& after, const std::map<int, Values>& members,
               int shard) {
  std::vector<std::optional<double>> known(product(shape));
  for (const auto& [member, slice] : members) {
    const Ints offsets = global_offsets(shape, before, member);
    if (offsets.size() != slice.size()) fail("a slice has the wrong size");
    for (size_t i = 0; i < offsets.size(); ++i) {
      std::optional<double>& value = known[offsets[i]];
      if (value && before.partial == after.partial) fail("a group holds an element twice");
      const double extreme = before.reduction == Role::Max ? std::max(value.value_or(slice[i]), slice[i])
                                                           : std::min(value.value_or(slice[i]), slice[i]);
      value = before.reduction == Role::Sum ? value.value_or(0) + slice[i] : extreme;
    }
  }
  return mapped(global_offsets(shape, after, shard), [&](int64_t offset) {
    if (!known[offset]) fail("a group lacks an element that shard {} needs", shard);
    return *known[offset];
  });
}

std::string disagreement(const Solution& solution, const Named& sources, const Named& expected) {
  Cluster cluster(solution, sources);
  cluster.run();
  return cluster.compare(expected);
}

std::string disagreement(const Solution& solution, int integers_below) {
  Dice dice(1);
  const Named sources = random_sources(*solution.graph, dice, integers_below);
  return disagreement(solution, sources, run_whole(*solution.graph, sources));
}

Solution with_strategies(Solution solution, Table<NodeId, Strategy> strategies) {
  Plan& plan = solution.plan;
  plan.strategies = std::make_shared<const Strategies>(Strategies{std::move(strategies), plan.strategies->sources});
  solution.costs = std::make_shared<const Costs>(price(*solution.graph, plan.request, plan.setup, *plan.strategies));
  return with_cut(solution, plan.cut);
}

}  // namespace stagecut::test
