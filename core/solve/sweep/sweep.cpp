#include "core/solve/sweep.h"

#include "core/base/error.h"
#include "core/base/in_parallel.h"
#include "core/base/lists.h"
#include "core/options/options.h"
#include "core/solve/calibrate.h"
#include "core/solve/settle.h"
#include "core/solve/sweep/ranking.h"
#include "core/solve/sweep/survey.h"

namespace stagecut {
namespace {

constexpr int kRanked = 12;  ///< how many plans are returned
constexpr int kBatch = 8;    ///< plans tried between two rankings, so that results do not depend on timing

/// A plan is tried if its estimate is at most this far above the last ranked step.
constexpr double kEstimateMargin = 1.15;

// Work is counted in the nodes and passes of the plans that are analysed.
constexpr int64_t kQuickWork = 800'000;  ///< about a second of one core
constexpr int64_t kWorkOfAPlan = 2000;   ///< besides those
constexpr int64_t kFullWork = 30'000;    ///< of the plans whose cuts are searched in full

int64_t size_of(const Graph& graph, const Setup& setup) {
  return graph.nodes.size() + (int64_t{setup.pieces()} * setup.micro_batches);
}

/// Analyses the survey's most promising plans with a quick cut, and then solves the best of them in full.
class Sweeper {
 public:
  Sweeper(const std::shared_ptr<const Model>& model, const SweepQuestion& question, const Progress& progress)
      : model_(model), question_(question), progress_(progress), survey_(survey_plans(*model, question, progress)) {}

  Sweep run() && {
    auto next = survey_.candidates.begin();
    while (next != survey_.candidates.end() && is_worth_trying(next->estimate)) {
      progress_.report("Sweeping", 0.4 + (0.4 * std::min(1.0, static_cast<double>(work_) / kQuickWork)));
      std::vector<const SweepCandidate*> batch;
      for (; next != survey_.candidates.end() && length(batch) < kBatch; ++next) {
        if (!settled_.contains({next->request, next->ordering})) batch.push_back(&*next);
      }
      try_quickly(batch);
    }
    sweep_.pruned = length(survey_.candidates) - sweep_.evaluated;
    sweep_.has_every_family = survey_.has_every_family;
    if (!sweep_.plans.empty()) solve_the_ranked();
    if (sweep_.plans.empty()) explain_failure();
    return std::move(sweep_);
  }

 private:
  [[noreturn]] void explain_failure() const {
    const Request& base = question_.base;
    // What is wrong with one plan is likely to be wrong with all.
    const auto family =
        std::ranges::find_if(survey_.families, [](const SweptFamily& each) { return !each.requests.empty(); });
    if (family != survey_.families.end()) {
      const Solution tried = solve(model_, family->requests.back(), progress_.silent());
      if (has_errors(tried.analysis->problems))
        fail("no plan works; in one of them: {}", tried.analysis->problems.front().message);
    }
    fail("no plan divides {} devices and a global batch of {} among stages, replicas and shards{}", *base.devices,
         *base.global_batch,
         question_.graph.dims.contains("batch")
             ? ""
             : fmt::format(", with the model's fixed micro-batch of {}", question_.graph.micro_batch_size));
  }

  /// The search goes on for longer while it has found nothing that fits. If nothing may, the least bad are shown.
  bool is_worth_trying(const Estimate& estimate) const {
    const std::vector<SweptPlan>& plans = sweep_.plans;
    const bool has_a_fit = !plans.empty() && plans.front().fits;
    if (work_ > (has_a_fit ? kQuickWork : 4 * kQuickWork)) return false;
    if (!estimate.may_fit()) return plans.empty() || (!has_a_fit && estimate.fullness < kEstimateMargin);
    return length(plans) < kRanked || !plans.back().fits || estimate.step_s < kEstimateMargin * plans.back().step_s;
  }

  void try_quickly(const std::vector<const SweepCandidate*>& batch) {
    std::vector<std::optional<SweptPlan>> found(batch.size());
    in_parallel(length(batch), [&](int i) {
      try {
        found[i] = summarise_plan(settle_quickly(*batch[i]));
      } catch (const Error&) {
        found[i].reset();  // past a limit, or more pieces than the graph has
      }
    });
    for (int i = 0; i < length(batch); ++i) {
      work_ += kWorkOfAPlan + (found[i] ? size_of(question_.graph, found[i]->setup) : 0);
      if (!found[i]) continue;
      if (found[i]->fits && !found[i]->tight) settled_.insert({batch[i]->request, batch[i]->ordering});
      sweep_.plans.push_back(*std::move(found[i]));
    }
    sweep_.evaluated += length(batch);
    rank_plans(sweep_.plans, kRanked);
  }

  Solution settle_quickly(const SweepCandidate& candidate) const {
    const Request request = with_choices(question_, *candidate.request, candidate.ordering, candidate.saving);
    return settle(model_, request, make_frame(*model_, request, &candidate.family->frame),
                  {.strategies = candidate.family->strategies, .effort = Effort::Quick}, progress_.silent());
  }

  /// The same plan with the split of its quick cut stated, if that says all of the cut. It needs no search to replay.
  std::optional<Solution> with_its_split(const SweptPlan& plan) const {
    if (plan.split.empty() || plan.request.cut != CutOptions()) return std::nullopt;
    Request request = plan.request;
    request.cut.layers = plan.split;
    try {
      Solution solution = solve(model_, request, progress_.silent());
      const auto stated = summarise_plan(solution);
      if (stated && stated->fits == plan.fits && stated->step_s <= plan.step_s * (1 + 1e-9)) return solution;
    } catch (const Error&) {
      return std::nullopt;  // a layer lies on two pieces
    }
    return std::nullopt;
  }

  /// The figures that are returned are the ones that `solve` gives. The first two plans have their cuts searched in
  /// full, and as many more as there is work left for.
  void solve_the_ranked() {
    const std::vector<SweptPlan> quick = std::exchange(sweep_.plans, {});
    const int64_t searched = std::max<int64_t>(kFullWork / size_of(question_.graph, quick.front().setup), 2);
    std::vector<Solution> solved(quick.size());
    in_parallel(length(quick), [&](int i) {
      progress_.report("Sweeping", 0.8 + (0.2 * i / length(quick)));
      const std::optional<Solution> stated = i < searched ? std::nullopt : with_its_split(quick[i]);
      solved[i] = stated ? *stated : solve(model_, quick[i].request, progress_.silent());
    });
    for (const Solution& solution : solved) {
      if (auto plan = summarise_plan(solution)) sweep_.plans.push_back(*std::move(plan));
    }
    rank_plans(sweep_.plans, kRanked);
    const auto solution_of = [&](const SweptPlan& plan) -> const Solution* {
      return &*std::ranges::find(solved, plan.request,
                                 [](const Solution& each) -> const Request& { return each.plan.request; });
    };
    const Strings reasons = why_they_trail(mapped(sweep_.plans, solution_of));
    for (int i = 0; i < length(reasons); ++i) sweep_.plans[i].trails = reasons[i];
  }

  const std::shared_ptr<const Model>& model_;
  const SweepQuestion& question_;
  const Progress& progress_;
  Survey survey_;
  std::set<std::pair<const Request*, Ordering>> settled_;  ///< they have room, and so need no other saving
  int64_t work_ = 0;
  Sweep sweep_;
};

}  // namespace

std::string_view SweptPlan::fits_text() const {
  if (!fits) return "no";
  return tight ? "tight" : "yes";
}

Request opened_for_sweep(Request request, const std::set<std::string>& kept) {
  const auto batch = request.graph.dims.find("batch");
  if (request.micro_batches && batch != request.graph.dims.end() && !kept.contains("micro-batches"))
    request.global_batch = checked_multiply(batch->second, int64_t{*request.micro_batches} * request.replicas);
  for (const char* name : {"stages", "chunks", "replicas", "micro-batches", "schedule", "schedule-file", "round-size",
                           "recompute", "recompute-layers", "recompute-modules", "zero", "context-parallel",
                           "expert-parallel", "expert-shards", "layers", "labels", "assign", "pin"}) {
    if (!kept.contains(name)) find_option(name).reset(request);
  }
  if (request.global_batch && !kept.contains("dim")) request.graph.dims.erase("batch");
  return request;
}

Request with_calibration_alone(const std::shared_ptr<const Model>& model, Request request, const Progress& progress) {
  request.calibration = calibrated(model, request, progress).calibration;
  request.measured = {};
  return request;
}

Sweep sweep(const std::shared_ptr<const Model>& model, const Request& base, const std::set<std::string>& fixed,
            const Progress& progress) {
  if (!base.devices || !base.global_batch) fail("a sweep needs --devices and --global-batch");
  const Graph graph = bind_model(*model, base.graph);
  Request open = with_calibration_alone(model, base, progress);
  if (!open.stages) open.stages = listed_stages(base);
  const bool labelled = std::ranges::any_of(graph.nodes, [](const Node& node) { return node.notes.label.has_value(); });
  if (labelled && base.cut.layers.empty() && !base.cut.label_file)
    open.cut.kind = base.cut.kind.value_or(CutKind::Best);
  if (base.schedule_file)
    fail("a sweep chooses stages and micro-batches, which --schedule-file fixes; give --schedule instead");
  if (!base.cut.kind && base.cut.layers.empty() &&
      !base.cut.labels.empty()) {  // they were a cut for one number of stages
    open.cut.labels.clear();
    open.cut.kind = CutKind::Best;
  }
  return Sweeper(model, {graph, open, fixed}, progress).run();
}

}  // namespace stagecut
