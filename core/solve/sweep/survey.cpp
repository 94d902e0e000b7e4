#include "core/solve/sweep/survey.h"

#include <map>
#include <mutex>

#include "core/base/error.h"
#include "core/base/in_parallel.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/search/search.h"
#include "core/trainers/table.h"

namespace stagecut {
namespace {

// Work is counted in the nodes that are priced. This much takes about two seconds of one core.
constexpr int64_t kSurveyWork = 450'000;
constexpr int64_t kWorkOfAFamily = 1500;  ///< besides its nodes: lowering one layer of each kind
constexpr int64_t kBindingsToAPricing = 3;

/// A plan that fills less than this share of its memory is not also tried with stronger savings. It is a judgement.
constexpr double kAtEase = 0.7;

class Surveyor {
 public:
  Surveyor(const Model& model, const SweepQuestion& question, const Progress& progress)
      : model_(model), question_(question), progress_(progress), sizes_(family_sizes(question)) {}

  Survey run() && {
    visit(first_points(), {});
    // With nothing found, the work goes on: the families so far may be impossible, and those cost little.
    while (!frontier_.empty() && (work_ < kSurveyWork || survey_.candidates.empty())) {
      progress_.report("Sweeping", 0.4 * std::min(static_cast<double>(work_) / kSurveyWork, 1.0));
      const auto [estimate, point] = frontier_.extract(frontier_.begin()).value();
      visit(neighbours_of(point), estimate);
    }
    survey_.has_every_family =
        std::ranges::all_of(frontier_, [&](const auto& each) { return neighbours_of(each.second).empty(); });
    std::ranges::stable_sort(survey_.candidates, {}, &SweepCandidate::estimate);
    return std::move(survey_);
  }

 private:
  /// Each number of tensor shards, with experts together, spread over a few ranks, and spread over all.
  std::vector<FamilyPoint> first_points() const {
    constexpr int kMostFirstShards = 8;
    const int spreads = length(sizes_[kExpertRanks]) - 1;
    std::vector<FamilyPoint> points;
    for (int tensor = 0; tensor < std::min(length(sizes_[kTensorShards]), kMostFirstShards); ++tensor) {
      for (const int experts : {spreads / 3, 2 * spreads / 3, spreads}) points.push_back({tensor, 0, 0, experts, 0});
    }
    sort_unique(points);
    return points;
  }

  std::vector<FamilyPoint> neighbours_of(const FamilyPoint& point) const {
    std::vector<FamilyPoint> points;
    for (int axis = 0; axis < kFamilyAxes; ++axis) {
      for (const int step : {-1, 1}) {
        FamilyPoint next = point;
        next[axis] += step;
        if (next[axis] >= 0 && next[axis] < length(sizes_[axis]) && !visited_.contains(next)) points.push_back(next);
      }
    }
    return points;
  }

  /// Prices the families at `points`, and puts each on the frontier under its best estimate. One without plans gets an
  /// estimate 2% worse than the one `before` it, so that the search can still pass through it.
  void visit(const std::vector<FamilyPoint>& points, const Estimate& before) {
    const size_t first = survey_.families.size();
    survey_.families.resize(first + points.size());
    std::vector<std::vector<SweepCandidate>> found(points.size());
    in_parallel(length(points), [&](int i) {
      try {
        found[i] = candidates_at(points[i], survey_.families[first + i]);
      } catch (const Error&) {
        found[i].clear();  // the model cannot be split this way
      }
    });
    for (int i = 0; i < length(points); ++i) {
      visited_.insert(points[i]);
      const Estimate passing{before.step_s * 1.02, before.fullness * 1.02};
      frontier_.emplace(found[i].empty() ? passing : std::ranges::min(found[i], {}, &SweepCandidate::estimate).estimate,
                        points[i]);
      append(survey_.candidates, found[i]);
      const Frame& frame = survey_.families[first + i].frame;
      if (!frame.graph) continue;
      const bool is_new_graph = frames_.try_emplace(graph_key(points[i]), &frame).second;
      work_ += kWorkOfAFamily + (frame.graph->nodes.size() * (is_new_graph ? 1 + kBindingsToAPricing : 1));
    }
  }

  /// Families that agree in these two sizes can share a graph.
  static std::pair<int, int> graph_key(const FamilyPoint& point) {
    return {point[kTensorShards], point[kMicroBatchSize]};
  }

  std::vector<SweepCandidate> candidates_at(const FamilyPoint& point, SweptFamily& family) {
    family.requests = family_requests(question_, sizes_, point);
    if (family.requests.empty()) return {};
    Request first = family.requests.front();
    if (first.recompute_modules.empty()) first.recompute_modules = swept_modules(question_);
    const auto known = frames_.find(graph_key(point));
    family.frame = make_frame(model_, first, known != frames_.end() ? known->second : nullptr);
    const Graph& graph = *family.frame.graph;
    family.strategies =
        std::make_shared<const Strategies>(search_strategies(graph, first, family.frame.setup, progress_.silent()));
    if (has_errors(family.strategies->problems)) return {};
    const FamilyCost cost = family_cost(graph, first, family.frame.setup, family.strategies);
    std::vector<SweepCandidate> candidates;
    for (const Request& request : family.requests) add_candidates(family, cost, request, candidates);
    return candidates;
  }

  void add_candidates(const SweptFamily& family, const FamilyCost& cost, const Request& request,
                      std::vector<SweepCandidate>& candidates) {
    const int micro_batches = micro_batches_of(question_, request);
    const std::vector<Saving> savings = savings_of(question_, request);
    Request sharded = request;
    Setup setup = family.frame.setup;
    setup.stages = *request.stages;
    setup.replicas = request.replicas;
    const std::vector<Habits> habits = mapped(savings, [&](const Saving& saving) {
      sharded.zero = saving.zero;
      return habits_of(*family.frame.graph, sharded, setup);
    });
    for (const Ordering ordering : orderings_of(question_, request)) {
      if (int64_t{setup.stages} * ordering.chunks * micro_batches > limits::kPasses) continue;
      const ScheduleShape& shape = known_shape(ordering, setup, micro_batches);
      for (int i = 0; i < length(savings); ++i) {
        const Estimate estimate =
            estimate_of(cost, {request, micro_batches, ordering.chunks, savings[i].recompute, habits[i]}, shape);
        // Of the plans that cannot fit, only the smallest is of interest.
        if (estimate.may_fit() || i + 1 == length(savings))
          candidates.push_back({&family, &request, ordering, savings[i], estimate});
        if (estimate.may_fit() && estimate.fullness < kAtEase) break;
      }
    }
  }

  const ScheduleShape& known_shape(Ordering ordering, const Setup& setup, int micro_batches) {
    const int count = std::min(micro_batches, kRoundsOfAShape * setup.stages);
    const std::scoped_lock lock(shapes_mutex_);
    const auto key = std::tuple(ordering, setup.stages, count);
    if (!shapes_.contains(key)) shapes_[key] = shape_of(ordering, setup.stages, count, setup.training);
    return shapes_[key];
  }

  const Model& model_;
  const SweepQuestion& question_;
  const Progress& progress_;
  FamilySizes sizes_;
  std::set<FamilyPoint> visited_;
  std::set<std::pair<Estimate, FamilyPoint>> frontier_;  ///< priced families whose neighbours may not be
  std::map<std::pair<int, int>, const Frame*> frames_;   ///< whose graphs later families share
  std::map<std::tuple<Ordering, int, int>, ScheduleShape> shapes_;
  std::mutex shapes_mutex_;
  int64_t work_ = 0;
  Survey survey_;
};

}  // namespace

Survey survey_plans(const Model& model, const SweepQuestion& question, const Progress& progress) {
  return Surveyor(model, question, progress).run();
}

}  // namespace stagecut
