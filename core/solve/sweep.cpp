#include "core/solve/sweep.h"

#include <atomic>
#include <cmath>
#include <future>
#include <map>
#include <thread>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/options/options.h"
#include "core/search/search.h"
#include "core/solve/settle.h"
#include "core/solve/sweep_bounds.h"
#include "core/solve/sweep_space.h"

namespace stagecut {
namespace {

constexpr int kRanked = 12;  ///< how many plans are solved in full and returned
constexpr int kBatch = 16;   ///< plans tried between two updates of the bound, so that results do not depend on timing

constexpr int kUsuallyTried = 300;  ///< only for showing progress

/// `work(i)` for every i below `count`, on every core.
template <class Work>
void in_parallel(int count, const Work& work) {
  std::atomic<int> next = 0;
  const auto worker = [&] {
    for (int i = next++; i < count; i = next++) work(i);
  };
  std::vector<std::future<void>> others;
  for (unsigned i = 1; i < std::min<unsigned>(std::thread::hardware_concurrency(), count); ++i)
    others.push_back(std::async(std::launch::async, worker));
  worker();
  for (auto& other : others) other.get();
}

/// Requests that share a graph and strategies.
struct Kin {
  Frame frame;
  std::shared_ptr<const Strategies> strategies;
};

struct Candidate {
  Request request;
  const Kin* kin = nullptr;
  Bound bound;
};

std::string title_of(const Solution& solution) {
  const Setup& setup = solution.plan.setup;
  const Request& request = solution.plan.request;
  Strings parts = {counted(setup.stages, "stage") + (setup.chunks > 1 ? fmt::format(" x {} chunks", setup.chunks) : ""),
                   counted(setup.replicas, "replica"), counted(setup.shards, "shard"),
                   fmt::format("micro-batch {}", solution.graph->micro_batch_size)};
  if (setup.schedule_kind && setup.stages > 1) parts.emplace_back(name_of(*setup.schedule_kind));
  if (request.search.expert_parallel > 1)
    parts.push_back(fmt::format("experts over {}", request.search.expert_parallel));
  if (!request.recompute_modules.empty()) parts.push_back("recompute " + join(request.recompute_modules, ","));
  if (request.zero > 0) parts.push_back(fmt::format("ZeRO {}", request.zero));
  if (request.recompute != Recompute::None) parts.push_back(fmt::format("recompute {}", name_of(request.recompute)));
  return join(parts, ", ");
}

/// Nothing if the plan has an error other than its memory.
std::optional<SweptPlan> summarise(const Solution& solution) {
  const Analysis& analysis = *solution.analysis;
  const auto rules_it_out = [](const Problem& problem) {
    return problem.severity == Severity::Error && problem.code != Code::OutOfMemory;
  };
  if (std::ranges::any_of(analysis.problems, rules_it_out)) return std::nullopt;
  return SweptPlan{solution.plan.request, title_of(solution),  analysis.step_s,
                   analysis.peak_bytes,   analysis.fits,       analysis.tight,
                   analysis.throughput,   solution.plan.setup, solution.graph->micro_batch_size};
}

/// Of plans that differ only in how they save memory, the best stands for all, and one with room is better than a
/// tight one.
void rank(std::vector<SweptPlan>& plans) {
  const auto merit = [](const SweptPlan& plan) {
    return std::pair(!plan.fits, plan.fits ? plan.step_s : plan.peak_bytes);
  };
  std::ranges::stable_sort(plans, {},
                           [&](const SweptPlan& plan) { return std::tuple(!plan.fits, plan.tight, merit(plan)); });
  std::vector<Request> seen;
  std::vector<SweptPlan> best;
  for (SweptPlan& plan : plans) {
    Request shape = plan.request;
    shape.zero = 0;
    shape.recompute = Recompute::None;
    shape.recompute_modules.clear();
    if (intern(seen, shape) == length(best)) best.push_back(std::move(plan));
  }
  std::ranges::stable_sort(best, {}, merit);
  best.resize(std::min(length(best), kRanked));
  plans = std::move(best);
}

class Sweeper {
 public:
  Sweeper(const std::shared_ptr<const Model>& model, const SweepQuestion& question, const Progress& progress)
      : model_(model), question_(question), progress_(progress) {}

  Sweep run() && {
    std::vector<Candidate> candidates = list_candidates();
    std::ranges::stable_sort(candidates, {}, [](const Candidate& each) {
      return std::pair(!each.bound.may_fit, each.bound.may_fit ? each.bound.step_s : each.bound.bytes);
    });
    int& tried = sweep_.evaluated;
    while (tried < length(candidates) && is_worth_trying(candidates[tried].bound)) {
      progress_.report("Sweeping", 0.3 + (0.5 * std::min(1.0, static_cast<double>(tried) / kUsuallyTried)));
      const auto batch = std::span(candidates).subspan(tried, std::min(kBatch, length(candidates) - tried));
      std::vector<std::optional<SweptPlan>> found(batch.size());
      in_parallel(length(batch), [&](int i) { found[i] = try_quickly(batch[i]); });
      adopt(found);
      tried += length(batch);
    }
    sweep_.pruned = length(candidates) - tried;
    solve_in_full();
    if (sweep_.plans.empty()) explain_failure();
    return std::move(sweep_);
  }

 private:
  [[noreturn]] void explain_failure() const {
    const Request& base = question_.base;
    const auto families = sweep_families(question_);
    if (!families.empty()) {  // what is wrong with one plan is likely to be wrong with all
      const Solution tried = solve(model_, families.front().back(), progress_.silent());
      if (has_errors(tried.analysis->problems))
        fail("no plan works; in one of them: {}", tried.analysis->problems.front().message);
    }
    fail("no plan divides {} devices and a global batch of {} among stages, replicas and shards{}", *base.devices,
         *base.global_batch,
         question_.graph.dims.contains("batch")
             ? ""
             : fmt::format(", with the model's fixed micro-batch of {}", question_.graph.micro_batch_size));
  }

  bool is_worth_trying(const Bound& bound) const {
    if (!bound.may_fit) return sweep_.plans.empty();  // then the least bad are shown
    return length(sweep_.plans) < kRanked || !sweep_.plans.back().fits || bound.step_s < sweep_.plans.back().step_s;
  }

  void adopt(const std::vector<std::optional<SweptPlan>>& found) {
    for (const auto& plan : found) {
      if (plan) sweep_.plans.push_back(*plan);
    }
    rank(sweep_.plans);
  }

  std::vector<Candidate> list_candidates() {
    const auto families = sweep_families(question_);
    kins_.resize(families.size());
    std::vector<std::vector<Candidate>> found(families.size());
    in_parallel(length(families), [&](int i) {
      progress_.report("Sweeping", 0.3 * i / length(families));
      try {
        found[i] = candidates_of(families[i], kins_[i]);
      } catch (const Error&) {
        found[i].clear();  // the model cannot be split this way
      }
    });
    std::vector<Candidate> candidates;
    for (const auto& some : found) append(candidates, some);
    return candidates;
  }

  std::vector<Candidate> candidates_of(const std::vector<Request>& family, Kin& kin) const {
    const Request& first = family.front();
    kin.frame = make_frame(*model_, first);
    const Graph& graph = *kin.frame.graph;
    kin.strategies =
        std::make_shared<const Strategies>(search_strategies(graph, first, kin.frame.setup, progress_.silent()));
    if (has_errors(kin.strategies->problems)) return {};
    std::vector<Candidate> candidates;
    for (const Request& request : family) {
      std::map<int, Totals> by_zero;
      for (const Request& frugal : memory_variants(question_, request)) {
        const auto [totals, is_new] = by_zero.try_emplace(frugal.zero);
        if (is_new) totals->second = totals_of(graph, frugal, kin.frame.setup, kin.strategies);
        for (Request& variant : schedule_variants(question_, frugal)) {
          const Bound bound = bound_of(totals->second, variant);
          candidates.push_back({std::move(variant), &kin, bound});
        }
      }
    }
    return candidates;
  }

  std::optional<SweptPlan> try_quickly(const Candidate& candidate) const {
    try {
      Frame frame = make_frame(*model_, candidate.request, &candidate.kin->frame);
      return summarise(settle(model_, candidate.request, std::move(frame),
                              {.strategies = candidate.kin->strategies, .effort = Effort::Quick}, progress_.silent()));
    } catch (const Error&) {
      return std::nullopt;  // past a limit, or more pieces than the graph has
    }
  }

  /// The quick figures only rank. Those that are returned are the ones that `solve` gives.
  void solve_in_full() {
    std::vector<std::optional<SweptPlan>> solved(sweep_.plans.size());
    in_parallel(length(solved), [&](int i) {
      progress_.report("Sweeping", 0.8 + (0.2 * i / length(solved)));
      solved[i] = summarise(solve(model_, sweep_.plans[i].request, progress_.silent()));
    });
    sweep_.plans.clear();
    adopt(solved);
  }

  const std::shared_ptr<const Model>& model_;
  const SweepQuestion& question_;
  const Progress& progress_;
  std::vector<Kin> kins_;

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
  for (const char* name :
       {"stages", "chunks", "replicas", "micro-batches", "schedule", "schedule-file", "round-size", "recompute",
        "recompute-layers", "zero", "expert-parallel", "layers", "labels", "assign", "pin"}) {
    if (!kept.contains(name)) find_option(name).reset(request);
  }
  if (request.search.expert_shards > 1 && !kept.contains("expert-shards")) request.search.expert_shards.reset();
  return request;
}

Sweep sweep(const std::shared_ptr<const Model>& model, const Request& base, const std::set<std::string>& fixed,
            const Progress& progress) {
  if (!base.devices || !base.global_batch) fail("a sweep needs --devices and --global-batch");
  const Graph graph = bind_model(*model, base.graph);
  Request open = base;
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
