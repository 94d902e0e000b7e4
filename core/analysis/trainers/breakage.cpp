#include <fmt/core.h>

#include "core/analysis/trainers/trainer_rules.h"
#include "core/base/lists.h"
#include "core/base/units.h"

namespace stagecut {
namespace {

class BreakageFinder {
 public:
  BreakageFinder(const Graph& graph, const Plan& plan, const Analysis& analysis)
      : graph_(graph), plan_(plan), analysis_(analysis) {}

  std::vector<Problem> find(Trainer trainer) && {
    switch (trainer) {
      case Trainer::PyTorch: in_pytorch(); break;
      case Trainer::DeepSpeed: in_deepspeed(); break;
      case Trainer::Megatron: in_megatron(); break;
      case Trainer::TorchTitan: in_torchtitan(); break;
      case Trainer::MindSpore:
      case Trainer::None: break;
    }
    return std::move(problems_);
  }

 private:
  /// Some transfers, with the names of their tensors.
  struct Crossing {
    std::vector<Transfer> transfers;
    std::string names;

    explicit operator bool() const { return !transfers.empty(); }
  };

  template <class Test>
  Crossing crossing(const Test& test) const {
    Crossing found;
    std::ranges::copy_if(analysis_.transfers, std::back_inserter(found.transfers), test);
    std::vector<TensorId> tensors = mapped(found.transfers, [](const Transfer& transfer) { return transfer.tensor; });
    sort_unique(tensors);
    found.names = listed(mapped(tensors, [&](TensorId tensor) { return graph_[tensor].name; }), 3);
    return found;
  }

  Crossing tied_weights() const {
    return crossing([&](const Transfer& transfer) {
      return plan_.setup.training && transfer.parameter && graph_[transfer.tensor].needs_gradient;
    });
  }

  void warn(Code code, std::string message, const Crossing& crossing = {}) {
    Problem problem{Severity::Warning, code, std::move(message)};
    for (const Transfer& transfer : crossing.transfers) {
      problem.nodes.push_back(graph_[transfer.reader].name);
      append(problem.pieces, std::array{transfer.from_piece, transfer.to_piece});
    }
    sort_unique(problem.nodes);
    sort_unique(problem.pieces);
    problems_.push_back(std::move(problem));
  }

  void in_pytorch() {
    if (!plan_.setup.training) return;
    constexpr std::string_view kWayRound =
        "Compute it again in each stage, or build the stages by hand with PipelineStage.";
    const auto is_mask = [&](TensorId id) {
      return graph_[id].from_data && !is_float(graph_[id].type.dtype) && !graph_[graph_[id].producer].notes.measured;
    };
    Crossing masks = crossing(
        [&](const Transfer& transfer) { return graph_[transfer.tensor].producer && is_mask(transfer.tensor); });
    // What the plan computes again on each piece, a traced model computes once and sends.
    for (NodeId node{0}; node.index < graph_.nodes.size() && masks.names.empty(); ++node.index) {
      if (analysis_.placement.pieces_of(node).size() > 1 && is_mask(graph_[node].outputs[0]))
        masks.names = graph_[node].name;
    }
    if (!masks.names.empty()) {
      warn(Code::TrainerMaskCrosses,
           fmt::format("PyTorch's pipeline() cannot train when a tensor that is not floating point crosses stages, as "
                       "with {}. {}",
                       masks.names, kWayRound),
           masks);
    } else if (plan_.setup.pieces() > 1 && (graph_.transformer || shares_a_constant())) {
      warn(Code::TrainerMaskCrosses, fmt::format("PyTorch's pipeline() cannot train when a mask or another tensor that "
                                                 "is not floating point crosses stages. A model that makes its mask "
                                                 "once for all layers, as Hugging Face's do, has such a tensor. {}",
                                                 kWayRound));
    }
    const auto has_two_readers = [&](const Transfer& transfer) {
      const auto is_twin = [&](const Transfer& other) {
        return other.tensor == transfer.tensor && other.to_piece < transfer.to_piece;
      };
      return transfer.skips() && std::ranges::any_of(analysis_.transfers, is_twin);
    };
    if (const Crossing forks = crossing(has_two_readers)) {
      warn(Code::TrainerSkip,
           fmt::format(
               "PyTorch's pipeline() has no backward pass for a tensor that several later stages read, as they do {}.",
               forks.names),
           forks);
    }
    if (const Crossing tied = tied_weights()) {
      warn(Code::TrainerTiedWeight,
           fmt::format(
               "PyTorch's pipeline() copies {} into each stage that uses it, and does not sum the copies' gradients. "
               "All-reduce them before each optimizer step, or the copies drift apart.",
               tied.names),
           tied);
    }
  }

  /// An exporter folds a causal mask of fixed size into a constant.
  bool shares_a_constant() const {
    return std::ranges::any_of(graph_.tensors, [&](const Tensor& tensor) {
      return tensor.kind == TensorKind::Constant && tensor.type.rank() > 2 && !tensor.consumers.empty() &&
             analysis_.placement.home(tensor.consumers.front()) != analysis_.placement.home(tensor.consumers.back());
    });
  }

  void warn_of_skips(std::string_view title) {
    // Megatron hands the last hidden state through a multi-token-prediction stage by itself.
    if (graph_.transformer) return;
    const Crossing skips = crossing(std::mem_fn(&Transfer::skips));
    if (!skips) return;
    double bytes = 0;
    for (const Transfer& transfer : skips.transfers)
      bytes += transfer.bytes * (transfer.to_piece.index - transfer.from_piece.index - 1);
    warn(Code::TrainerSkip,
         fmt::format("{} sends only to the next stage, so it must relay {} through each stage between. That is up to "
                     "{} more for each micro-batch, "
                     "which the figures here leave out.",
                     title, skips.names, format_bytes(bytes)),
         skips);
  }

  void warn_of_other_models(std::string_view title) {
    const auto is_apart = [&](ScopeId layer) { return graph_[layer].parent != graph_[graph_.layers[0]].parent; };
    if (std::ranges::none_of(graph_.layers, is_apart)) return;
    warn(Code::TrainerModel,
         fmt::format("{} places one stack of decoder layers, but this model has several stacks. The "
                     "settings count its {} as one.",
                     title, counted(length(graph_.layers), "layer")));
  }

  void in_megatron() {
    warn_of_other_models("Megatron-LM");
    warn_of_skips("Megatron-LM");
  }

  void in_deepspeed() {
    warn_of_skips("DeepSpeed");
    if (const Crossing tied = tied_weights()) {
      warn(Code::TrainerTiedWeight,
           fmt::format("DeepSpeed keeps the copies of {} equal only if each layer that uses it is a TiedLayerSpec.",
                       tied.names),
           tied);
    }
  }

  void in_torchtitan() {
    warn_of_other_models("torchtitan");
    warn_of_skips("torchtitan");
    if (const Crossing tied = tied_weights()) {
      warn(Code::TrainerTiedWeight,
           fmt::format("torchtitan does not tie {} across stages, so each stage would train its own copy.", tied.names),
           tied);
    }
    const SearchOptions& search = plan_.request.search;
    if (plan_.setup.shards > search.context_parallel && !search.sequence_parallel) {
      warn(Code::TrainerSequenceParallel,
           "torchtitan uses sequence parallelism along with tensor parallelism by default. Add --sequence-parallel for "
           "figures that match.");
    }
  }

  const Graph& graph_;
  const Plan& plan_;
  const Analysis& analysis_;
  std::vector<Problem> problems_;
};

}  // namespace

std::vector<Problem> known_breakage(const TrainerTraits& traits, const Graph& graph, const Plan& plan,
                                    const Analysis& analysis) {
  std::vector<Problem> problems = BreakageFinder(graph, plan, analysis).find(traits.trainer);
  if (plan.setup.shards > 1 && !graph.transformer && traits.searches == std::vector{SearchKind::Megatron}) {
    problems.push_back(
        {Severity::Warning, Code::TrainerOwnSplit,
         fmt::format(
             "{} splits operators over the {} shards in its own way, and these figures are for searched strategies. "
             "Open the model's config.json to plan its split exactly.",
             traits.title, plan.setup.shards)});
  }
  return problems;
}

}  // namespace stagecut
