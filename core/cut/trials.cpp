#include "core/cut/trials.h"

#include "core/base/lists.h"
#include "core/cut/recompute.h"

namespace stagecut {
namespace {

/// Work is counted in nodes and actions analysed.
constexpr int64_t kSearchWork = 2'500'000;
/// Lowering a fragment takes about as long as analysing this many.
constexpr int64_t kFragmentWork = 2'000;
constexpr int64_t kAdditionsForANode = 200;

}  // namespace

Trials::Trials(const Graph& graph, Plan plan, const Costs& costs, const Units& units, bool alike_recomputation,
               const Progress& progress)
    : graph_(graph),
      plan_(std::move(plan)),
      costs_(costs),
      units_(units),
      alike_recomputation_(alike_recomputation),
      progress_(progress) {}

void Trials::adopt(const std::vector<int>& piece_of) {
  for (const NodeId id : graph_.nodes.ids())
    plan_.cut.pieces[id] = units_.of[id] == kNoUnit ? kWhereUsed : PieceId{piece_of[units_.of[id]]};
}

Trial Trials::attempt(std::vector<int> piece_of) {
  progress_.report("Cutting: simulating cuts", 0);
  const Setup& setup = plan_.setup;
  const bool chooses = plan_.request.recompute == Recompute::Auto && setup.training;
  const int fragments = length(cache_);
  adopt(piece_of);
  if (chooses) plan_.cut.recompute_layers = fit_recomputation(graph_, plan_, costs_, alike_recomputation_, cache_);
  const Analysis analysis = measure(graph_, plan_, costs_, cache_);
  work_ += work_of_an_attempt() / kAdditionsForANode;
  work_ += kFragmentWork * (length(cache_) - fragments);

  const auto fullness = [&](StageId stage) { return analysis.stages[stage].memory.peak() / setup.usable_bytes(stage); };
  Trial trial{.piece_of = std::move(piece_of),
              .recompute_layers = plan_.cut.recompute_layers,
              .step_s = analysis.step_s,
              .bottleneck_s = analysis.bottleneck_s,
              .peak_bytes = analysis.peak_bytes,
              .fullness = fullness(analysis.fullest_stage)};
  for (const StageId stage : setup.stage_ids())
    trial.excess_bytes += std::max(analysis.stages[stage].memory.peak() - setup.usable_bytes(stage), 0.0);
  for (const PieceFigures& piece : analysis.pieces)
    trial.imbalance += (piece.forward_s + piece.backward_s) * (piece.forward_s + piece.backward_s);
  trial.finishes = analysis.timeline.wait_cycle.empty();
  trial.strain = mapped(analysis.pieces, [&](const PieceFigures& piece) {
    return analysis.fits ? piece.load_s + analysis.stages[piece.stage].load_s : fullness(piece.stage);
  });
  return trial;
}

Cut Trials::cut_of(const Trial& trial) {
  adopt(trial.piece_of);
  plan_.cut.recompute_layers = trial.recompute_layers;
  return plan_.cut;
}

int64_t Trials::work_of_an_attempt() const {
  const Setup& setup = plan_.setup;
  // Choosing the recomputation takes several analyses of memory, which are counted as two more whole ones.
  const int analyses = plan_.request.recompute == Recompute::Auto && setup.training ? 3 : 1;
  return kAdditionsForANode * analyses * (graph_.nodes.size() + (int64_t{setup.pieces()} * setup.micro_batches));
}

bool Trials::is_out_of_work() const {
  return work_ > kSearchWork;
}

}  // namespace stagecut
