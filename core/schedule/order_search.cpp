#include "core/schedule/order_search.h"

#include <cmath>
#include <random>

#include "core/base/lists.h"
#include "core/schedule/causes.h"
#include "core/schedule/list_scheduler.h"
#include "core/schedule/schedules.h"

namespace stagecut {
namespace {

// Work is counted in the actions that are listed or simulated.
constexpr int64_t kOrderWork = 500'000;
constexpr int kMostPolicyTries = 200;
constexpr int kMostSwaps = 1000;

std::vector<Policy> all_policies() {
  std::vector<Policy> policies;
  for (const double courtesy : {0.0, 0.5, 1.0}) {
    for (const double patience : {1.0, 0.0, 0.5}) {
      for (const auto first : {Policy::First::InTurn, Policy::First::Gradient, Policy::First::Forward}) {
        if (courtesy == 0 || first != Policy::First::Forward) policies.push_back({first, patience, courtesy});
      }
    }
  }
  return policies;
}

/// A local search that keeps the best order so far. Its moves get finer: one policy for all stages, then another policy
/// for a random run of stages, and last swaps of single passes.
class OrderSearch {
 public:
  OrderSearch(const Workload& workload, const OrderLimits& limits) : workload_(workload), limits_(limits) {}

  /// Keeps the order if it is better than the best so far. Returns whether it is at least as good.
  bool consider(const Schedule& schedule) {
    const Merit merit = merit_of(schedule);
    if (merit > merit_) return false;
    if (merit < merit_) best_ = schedule;
    merit_ = merit;
    return true;
  }

  void try_policies(const Schedule& placement, int64_t work) {
    const std::vector<Policy> policies = all_policies();
    const int64_t until = work_ + work;
    Table<StageId, Policy> chosen;
    Merit chosen_merit{true, HUGE_VAL};
    const auto attempt = [&](const Table<StageId, Policy>& tried) {
      const Schedule schedule = list_schedule(placement, workload_, limits_, tried);
      const Merit merit = merit_of(schedule);
      if (merit < merit_) {
        best_ = schedule;
        merit_ = merit;
      }
      if (merit <= chosen_merit) {
        chosen = tried;
        chosen_merit = merit;
      }
    };
    for (int i = 0; i < length(policies) && (i == 0 || work_ < until); ++i)
      attempt(Table<StageId, Policy>(placement.stages(), policies[i]));
    for (int i = 0; i < kMostPolicyTries && work_ < until; ++i) {
      Table<StageId, Policy> changed = chosen;
      const int first = draw(placement.stages());
      std::fill_n(changed.begin() + first, 1 + draw(placement.stages() - first), policies[draw(length(policies))]);
      attempt(changed);
    }
  }

  /// Only a swap of two neighbours on the critical path can shorten the step. Swaps that change nothing are kept too,
  /// since there may be several such paths.
  void swap_passes(int64_t work) {
    const int64_t until = work_ + work;
    Schedule current = best_;
    std::vector<BlockRef> places;
    for (int i = 0; i < kMostSwaps && work_ < until; ++i) {
      if (places.empty()) places = swappable_places(current);
      if (places.empty()) return;
      const BlockRef place = places[draw(length(places))];
      const auto swap = [&] {
        std::swap(current.orders[place.stage][place.position - 1], current.orders[place.stage][place.position]);
      };
      swap();
      if (consider(current)) {
        places.clear();
      } else {
        swap();
      }
    }
  }

  Schedule best() && { return std::move(best_); }

 private:
  using Merit = std::pair<bool, double>;  ///< whether it breaks a limit, and its step; less is better

  int draw(int count) { return static_cast<int>(dice_() % count); }

  double end_of(const Timeline& timeline, StageId stage) const {
    return timeline.stages[stage].end + (limits_.update.empty() ? 0 : limits_.update[stage]);
  }

  StageId last_to_end(const Timeline& timeline) const {
    return std::ranges::max(timeline.stages.ids(), {}, [&](StageId stage) { return end_of(timeline, stage); });
  }

  /// Among orders that break a limit, the one that holds least is best.
  Merit merit_of(const Schedule& schedule) {
    const Timeline timeline = simulate(schedule, workload_);
    double held = 0;
    for (const StageTimeline& row : timeline.stages) {
      work_ += length(row.blocks);
      held += row.peak_in_flight;
    }
    if (!timeline.wait_cycle.empty()) return {true, HUGE_VAL};
    const auto allowed = [&](StageId stage) { return limits_.allows(stage, schedule.orders[stage]); };
    return std::ranges::all_of(schedule.stage_ids(), allowed) ? Merit{false, end_of(timeline, last_to_end(timeline))}
                                                              : Merit{true, held};
  }

  /// Micro-batches keep their order within a piece and a kind of pass, as trainers expect.
  std::vector<BlockRef> swappable_places(const Schedule& schedule) {
    const Timeline timeline = simulate(schedule, workload_);
    std::vector<BlockRef> places = critical_path(timeline, last_to_end(timeline));
    std::erase_if(places, [&](BlockRef place) {
      const std::vector<Action>& order = schedule.orders[place.stage];
      if (place.position == 0) return true;
      const Action& before = order[place.position - 1];
      const Action& action = order[place.position];
      return before.micro_batch == action.micro_batch || (before.piece == action.piece && before.pass == action.pass);
    });
    return places;
  }

  const Workload& workload_;
  const OrderLimits& limits_;
  Schedule best_;
  Merit merit_{true, HUGE_VAL};
  int64_t work_ = 0;
  std::minstd_rand dice_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): results must repeat
};

}  // namespace

bool OrderLimits::allows(StageId stage, std::span<const Action> order) const {
  int in_flight = 0;
  double bytes = 0;
  for (const Action& action : order) {
    in_flight += change_in_flight(action.pass);
    if (in_flight > max_in_flight.value_or(in_flight)) return false;
    if (memory.empty()) continue;
    const PieceMemory& piece = memory[action.piece];
    if (bytes + std::max(piece.rise_bytes[action.pass], piece.change_bytes(action.pass)) > room_bytes[stage])
      return false;
    bytes += piece.change_bytes(action.pass);
  }
  return true;
}

Schedule search_order(const std::vector<Schedule>& rivals, const Workload& workload, const OrderLimits& limits) {
  OrderSearch search(workload, limits);
  for (const Schedule& rival : rivals) search.consider(rival);
  search.try_policies(rivals.front(), kOrderWork / 2);
  search.swap_passes(kOrderWork / 2);
  return std::move(search).best();
}

std::vector<std::vector<Schedule>> builtin_rivals(int stages, int chunks, int micro_batches) {
  std::vector<std::vector<Schedule>> by_placement;
  for (const ScheduleKind kind : fixed_schedules()) {
    if (!allows_chunks(kind, chunks) || default_chunks(kind) > chunks) continue;
    Schedule schedule = make_schedule(kind, stages, chunks, micro_batches);
    auto alike = std::ranges::find_if(by_placement, [&](const std::vector<Schedule>& group) {
      return group.front().stage_of_piece == schedule.stage_of_piece;
    });
    if (alike == by_placement.end()) alike = by_placement.emplace(alike);
    alike->push_back(std::move(schedule));
  }
  return by_placement;
}

}  // namespace stagecut
