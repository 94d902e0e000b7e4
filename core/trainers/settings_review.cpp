#include "core/trainers/settings_review.h"

#include <fmt/core.h>

#include <utility>

#include "core/base/lists.h"
#include "core/plan/choice_names.h"

namespace stagecut {
namespace {

std::optional<std::string> unmet_batch_rule(const TrainerDef& trainer, ScheduleKind kind, int stages, int count) {
  return trainer.unmet_batch_rule != nullptr ? trainer.unmet_batch_rule(kind, stages, count) : std::nullopt;
}

/// `--search megatron` can be planned only from a config. For another model, searched strategies on as many shards
/// stand in for it.
std::vector<SearchKind> searches_on(const Graph& graph, std::vector<SearchKind> searches) {
  if (!graph.transformer) std::ranges::replace(searches, SearchKind::Megatron, SearchKind::Dp);
  return searches;
}

/// Each `review_` step records an objection and at once mends `nearest_`, so that later steps build on the mended
/// request.
class SettingsReviewer {
 public:
  SettingsReviewer(const TrainerDef& trainer, const Graph& graph, const Plan& plan)
      : trainer_(trainer),
        searches_(searches_on(graph, trainer.searches)),
        graph_(graph),
        plan_(plan),
        setup_(plan.setup),
        nearest_(plan.request) {}

  SettingsReview review() {
    review_schedule();
    review_shards();
    review_features();
    if (setup_.training) {
      review_zero();
      review_recomputation();
    }
    return {std::move(objections_), std::move(nearest_)};
  }

 private:
  void object(Code code, std::string_view reason, std::string change) {
    objections_.push_back({{Severity::Error, code, fmt::format("{} {}.", trainer_.title, reason)}, std::move(change)});
  }

  void review_schedule() {
    std::optional<ScheduleKind> kind = setup_.schedule_kind;
    const bool interleaves = contains(trainer_.schedules, ScheduleKind::Interleaved) &&
                             (setup_.stages > 1 || trainer_.interleaves_one_stage);
    const bool chunks_fit = setup_.chunks == 1 || interleaves;
    if (!chunks_fit || !(kind ? contains(trainer_.schedules, *kind) : trainer_.own_schedule)) {
      const std::string old_name(kind ? name_of(*kind) : "from a file");
      const Strings names = mapped(trainer_.schedules, [](ScheduleKind each) { return std::string(name_of(each)); });
      nearest_.stages = setup_.stages;
      nearest_.chunks = chunks_fit ? setup_.chunks : 1;
      kind = nearest_.chunks > 1 ? ScheduleKind::Interleaved : ScheduleKind::OneFOneB;
      nearest_.schedule = kind;
      // A schedule file also gave the number of micro-batches, which must outlast it.
      if (nearest_.schedule_file && !nearest_.global_batch) nearest_.micro_batches = setup_.micro_batches;
      nearest_.schedule_file = {};
      object(Code::TrainerSchedule,
             chunks_fit ? fmt::format("cannot run the schedule {}; it has {}", old_name, listed(names, 9))
                        : fmt::format("cannot run {} chunks on {}", setup_.chunks,
                                      setup_.stages > 1 ? "each stage" : "a single stage"),
             fmt::format("the schedule {}{}", name_of(*kind), chunks_fit ? "" : " with one chunk"));
    }
    if (!kind) return;
    if (const auto rule = unmet_batch_rule(trainer_, *kind, setup_.stages, setup_.micro_batches)) {
      nearest_.global_batch.reset();
      nearest_.micro_batches = launchable_micro_batches(trainer_, *kind, setup_.stages, setup_.micro_batches);
      object(Code::TrainerMicroBatches,
             fmt::format("needs {} under {}, but the plan has {}", *rule, name_of(*kind), setup_.micro_batches),
             fmt::format("{} micro-batches (for a larger global batch)", *nearest_.micro_batches));
    }
  }

  void review_shards() {
    SearchOptions& search = nearest_.search;
    if (search.expert_parallel > 1 && !trainer_.expert_parallel) {
      object(Code::TrainerSharding,
             fmt::format("cannot spread a pipeline's experts over {} ranks", search.expert_parallel),
             "no expert parallelism");
      search.expert_parallel = 1;
    }
    if (setup_.shards == 1) return;
    if (searches_.empty()) {
      nearest_.devices = setup_.devices();
      nearest_.replicas = setup_.replicas * setup_.shards;
      // More replicas need fewer micro-batches each for the same global batch.
      const int count = nearest_.micro_batches.value_or(setup_.micro_batches);
      const bool same_batch =
          count % setup_.shards == 0 && setup_.schedule_kind &&
          launches(trainer_, nearest_.schedule.value_or(*setup_.schedule_kind), setup_.stages, count / setup_.shards);
      nearest_.micro_batches = same_batch ? count / setup_.shards : count;
      nearest_.global_batch.reset();
      search = {};
      object(
          Code::TrainerSharding,
          fmt::format("does not split a pipeline's operators, but the plan has {} shards on each stage", setup_.shards),
          fmt::format("{} replicas of one shard (for {} global batch)", nearest_.replicas,
                      same_batch ? "the same" : "a larger"));
      return;
    }
    if (!contains(searches_, setup_.search)) {
      search.kind = searches_.front();
      object(Code::TrainerSharding,
             fmt::format("splits operators only as --search {} does, not as --search {} chose", name_of(*search.kind),
                         name_of(setup_.search)),
             fmt::format("the strategies of --search {}", name_of(*search.kind)));
    }
    const bool has_experts = graph_.transformer && graph_.transformer->experts.count > 0;
    if (has_experts && trainer_.experts_need_sequence_parallel && setup_.shards > search.context_parallel &&
        !setup_.sequence_parallel) {
      object(Code::TrainerSharding, "needs sequence parallelism for a model with experts under tensor parallelism",
             "sequence parallelism");
      search.sequence_parallel = true;
    }
    if (!search.pins.empty() && !trainer_.pins) {
      object(Code::TrainerSharding,
             fmt::format("takes no strategies for single operators, but the plan has {}",
                         counted(length(search.pins), "pin")),
             "no pins");
      search.pins.clear();
    }
  }

  void review_features() {
    for (const FeatureDef& def : feature_defs()) {
      if (!def.is_used(plan_)) continue;
      std::string reason = fmt::format("cannot be given {}", def.title);
      if (contains(trainer_.features, def.feature)) {
        const auto rule = trainer_.unmet_feature_rule != nullptr
                              ? trainer_.unmet_feature_rule(def.feature, graph_, plan_)
                              : std::nullopt;
        if (!rule) continue;
        reason = fmt::format("needs {} for {}", *rule, def.title);
      }
      object(Code::TrainerSetting, reason, std::string(def.instead));
      def.remove(nearest_);
    }
  }

  /// The nearest level is the next one up, which needs no more memory, or else the trainer's highest.
  void review_zero() {
    if (plan_.request.weight_copies() == 1 || contains(trainer_.zero_levels, nearest_.zero)) return;
    const auto above = std::ranges::lower_bound(trainer_.zero_levels, nearest_.zero);
    const int level = above == trainer_.zero_levels.end() ? trainer_.zero_levels.back() : *above;
    object(Code::TrainerZero, fmt::format("cannot run a pipeline with ZeRO {}", nearest_.zero),
           fmt::format("ZeRO {}", level));
    nearest_.zero = level;
  }

  /// The nearest setting recomputes more rather than less, so that it needs no more memory.
  void review_recomputation() {
    const std::vector<int>& counts =
        plan_.request.recompute_layers.empty() ? plan_.cut.recompute_layers : plan_.request.recompute_layers;
    const int most = counts.empty() ? 0 : std::ranges::max(counts);
    const bool partly = most > 0 && (nearest_.recompute != Recompute::Full || !nearest_.recompute_layers.empty());
    if ((partly && !trainer_.recompute_count) ||
        (nearest_.recompute == Recompute::Selective && !contains(trainer_.recompute, nearest_.recompute))) {
      object(Code::TrainerRecompute,
             partly ? "cannot recompute only some of a stage's layers" : "has no selective recomputation",
             "full recomputation");
      nearest_.recompute = Recompute::Full;
      nearest_.recompute_layers.clear();
    } else if (partly && !trainer_.recompute_per_piece &&
               (std::ranges::min(counts) < most || nearest_.recomputes_modules())) {
      object(Code::TrainerRecompute,
             nearest_.recomputes_modules()
                 ? "cannot mix selective and full recomputation"
                 : fmt::format("takes one number of recomputed layers for all stages, but the plan has from {} to {}",
                               std::ranges::min(counts), most),
             fmt::format("{} recomputed everywhere", counted(most, "layer")));
      nearest_.recompute = Recompute::None;
      nearest_.recompute_modules.clear();
      nearest_.recompute_layers = {most};
    }
  }

  const TrainerDef& trainer_;
  std::vector<SearchKind> searches_;
  const Graph& graph_;
  const Plan& plan_;
  const Setup& setup_;
  Request nearest_;
  std::vector<Objection> objections_;
};

}  // namespace

bool launches(const TrainerDef& trainer, ScheduleKind kind, int stages, int micro_batches) {
  return contains(trainer.schedules, kind) && !unmet_batch_rule(trainer, kind, stages, micro_batches);
}

int launchable_micro_batches(const TrainerDef& trainer, ScheduleKind kind, int stages, int wanted) {
  while (unmet_batch_rule(trainer, kind, stages, wanted)) ++wanted;
  return wanted;
}

SettingsReview review_settings(const TrainerDef& trainer, const Graph& graph, const Plan& plan) {
  return SettingsReviewer(trainer, graph, plan).review();
}

}  // namespace stagecut
