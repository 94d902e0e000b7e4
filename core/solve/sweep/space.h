#pragma once

#include <array>
#include <set>
#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "core/plan/request.h"

/// The plans that a sweep considers: a family, a number of stages, an ordering and a saving.
namespace stagecut {

/// What a sweep was asked.
struct SweepQuestion {
  const Graph& graph;  ///< bound with the base request
  const Request& base;
  const std::set<std::string>& fixed;

  bool is_fixed(const std::string& option) const;
};

/// The sizes that decide the strategies. Plans that share them are a family.
enum FamilyAxis : uint8_t { kTensorShards, kContextShards, kMicroBatchSize, kExpertRanks, kExpertShards, kFamilyAxes };

/// The values that each size may take, ascending. Expert shards of 0 stand for the request's own.
using FamilySizes = std::array<Ints, kFamilyAxes>;
/// A family, as a place in each of those lists.
using FamilyPoint = std::array<int, kFamilyAxes>;

FamilySizes family_sizes(const SweepQuestion& question);

/// A request for each number of stages that the devices allow, ascending, with replicas to match.
std::vector<Request> family_requests(const SweepQuestion& question, const FamilySizes& sizes, const FamilyPoint& point);

int micro_batches_of(const SweepQuestion& question, const Request& request);

struct Ordering {
  ScheduleKind schedule{};
  int chunks = 1;

  auto operator<=>(const Ordering&) const = default;
};

/// The schedules and chunk counts that are worth trying for a request of family_requests, and that its trainer can run.
std::vector<Ordering> orderings_of(const SweepQuestion& question, const Request& request);

/// A way to save memory.
struct Saving {
  int zero = 0;
  Recompute recompute = Recompute::None;  ///< Selective repeats `swept_modules`, if there are any
};

/// The mildest first.
std::vector<Saving> savings_of(const SweepQuestion& question, const Request& request);

/// The modules that selective recomputation repeats. None if that is its usual choice, or the user's.
Strings swept_modules(const SweepQuestion& question);

/// The whole plan's request: one of family_requests with an ordering and a saving.
Request with_choices(const SweepQuestion& question, Request request, Ordering ordering, Saving saving);

}  // namespace stagecut
