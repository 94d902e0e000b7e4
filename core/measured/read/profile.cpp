#include "core/measured/read/profile.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/schedule/schedule_csv.h"

namespace stagecut {
namespace {

constexpr int kMostThreads = 1024;  ///< further ones count as one
constexpr int kMostCollectiveNames = 1024;

Profile::OpKind kind_of_op(std::string_view name) {
  using enum Profile::OpKind;
  if (name.starts_with("autograd::engine::evaluate_function")) return Backward;
  if (name.starts_with("c10d::send") || name.starts_with("c10d::recv")) return Transfer;
  return name.starts_with("c10d::") ? Collective : Plain;
}

/// "PP:2F3", "PP:(0F3;3B1)OVERLAP_F_B", or GPipe's "Forward 3".
std::vector<Action> annotated_actions(std::string_view name) {
  for (const auto& [prefix, pass] : {std::pair{"Forward ", Pass::Forward}, {"Backward ", Pass::Backward}}) {
    const auto number = name.starts_with(prefix) ? parse_integer(name.substr(name.find(' '))) : std::nullopt;
    if (number && *number >= 0 && *number < limits::kMicroBatches)
      return {{PieceId{}, pass, static_cast<int>(*number)}};
  }
  std::vector<Action> actions;
  const std::string cell = name.starts_with("PP:") ? lower(name.substr(3)) : "";
  for (const std::string_view part : overlapped_parts(cell)) {
    if (const auto action = parse_action(part)) actions.push_back(*action);
  }
  return actions;
}

struct RankGroup {
  std::string purpose;
  Ints ranks;

  int64_t stride() const { return ranks[1] - ranks[0]; }
};

/// The process groups that hold `rank` and at least one other.
std::vector<RankGroup> groups_with(int64_t rank, const std::optional<Field>& info) {
  std::vector<RankGroup> groups;
  for (const Field& config : info ? info->items_of("pg_config") : std::vector<Field>()) {
    const Ints ranks = config.find("ranks") && config.at("ranks").is_list() ? config.at("ranks").integers() : Ints();
    if (ranks.size() > 1 && contains(ranks, rank) && std::ranges::min(ranks) >= 0 &&
        std::ranges::max(ranks) < limits::kDevices)
      groups.push_back({lower(config.text_or("pg_desc", "")), ranks});
  }
  return groups;
}

/// The ranks of this rank's pipeline, by stage. That is the group named for it, or else the unnamed one whose ranks lie
/// furthest apart, as stages usually do, or else all ranks. If the trace names its `first_piece`, an unnamed group must
/// have the rank at that position.
Ints pipeline_group(std::vector<RankGroup> groups, int64_t rank, int world, PieceId first_piece, Recording& recording) {
  for (const RankGroup& group : groups) {
    if (matches_any("*pipeline* *_pp pp", group.purpose)) return group.ranks;
  }
  std::erase_if(groups, [&](const RankGroup& group) {
    return length(group.ranks) == world || !matches_any("undefined *default* ", group.purpose) ||
           (first_piece && index_of(group.ranks, rank) != first_piece.index);
  });
  if (groups.empty()) return indices<int64_t>(world);
  recording.remark(
      Code::RunInferred,
      "No process group is named as the pipeline, so it is taken to be the one whose ranks lie furthest apart.");
  return std::ranges::max(groups, {},
                          [](const RankGroup& group) { return std::pair(group.stride(), group.ranks.size()); })
      .ranks;
}

/// As the trace states it, or else the number after "rank" in the file's name, or else 0.
int64_t rank_of_trace(const std::optional<Field>& info, std::string_view file_name) {
  if (info && info->find("rank")) return info->at("rank").integer(0, limits::kDevices - 1);
  const size_t word = lower(file_name).find("rank");
  return word == std::string::npos ? 0 : number_in_name(file_name.substr(word));
}

[[noreturn]] void refuse_as_no_pipeline(const Profile& profile, int world) {
  const Strings collectives(profile.collectives.begin(), profile.collectives.end());
  if (collectives.empty())
    fail("it is no pipeline: the trace{} has no sends, receives or collectives",
         world > 1 ? "" : " is of one process, and");
  const bool exchanges = std::ranges::any_of(
      collectives, [](const std::string& name) { return matches_any("*alltoall* *all_to_all*", name); });
  fail("it is no pipeline, but {}: no stage sends to another, and its collectives are {}",
       exchanges ? "a run with experts or sharded embeddings" : "a data-parallel or tensor-parallel run",
       listed(collectives));
}

}  // namespace

void Profile::add(const EventFields& event) {
  const std::string_view name = event.name;
  const std::string_view category = event.category;
  if (event.phase == "s" && (category == "fwdbwd" || category == "forward_backward")) arrows.push_back(event.start_s);
  if (name == "[memory]" && event.argument("Device Type", 0) != 0)
    peak_bytes = std::max(peak_bytes, event.argument("Total Allocated", 0));
  if (event.phase != "X") return;

  const auto correlated = [&] {
    return Correlated{event.start_s, static_cast<float>(event.seconds),
                      static_cast<uint32_t>(saturated(event.argument("correlation", 0)))};
  };
  const bool is_op = category == "cpu_op" || category == "Operator";
  const TimeSpan span{event.start_s, event.start_s + event.seconds};
  if (category == "kernel" || category == "Kernel") {
    if (!name.starts_with("nccl") && !name.starts_with("rccl")) kernels.push_back(correlated());
  } else if (category == "cuda_runtime" || category == "cuda_driver" || category == "Runtime") {
    if (name.find("Launch") != std::string_view::npos) launches.push_back(correlated());
  } else if (!is_op && category != "user_annotation") {
    return;
  } else if (name.starts_with("ProfilerStep#")) {
    steps.push_back({parse_integer(name.substr(name.find('#') + 1)).value_or(length(steps)), span.start, span.end});
  } else if (name.starts_with("Optimizer.step")) {
    optimizer_ends.push_back(span.end);
  } else if (is_op) {
    const int thread = length(threads) < kMostThreads ? intern(threads, event.thread) : kMostThreads;
    ops.push_back({span.start, static_cast<float>(event.seconds), static_cast<uint16_t>(thread), kind_of_op(name)});
    const bool is_collective = ops.back().kind == OpKind::Collective || name.starts_with("nccl:");
    if (is_collective && length(collectives) < kMostCollectiveNames)
      collectives.emplace(name.substr(name.rfind(':') + 1));
  } else if (auto actions = annotated_actions(name); !actions.empty()) {
    annotations.push_back({span, std::move(actions)});
  } else if (name.starts_with("nccl:") && length(collectives) < kMostCollectiveNames) {
    collectives.emplace(name.substr(name.find(':') + 1));
  }
}

void add_profile(Profile profile, const Field& header, std::string_view file_name, Recording& recording) {
  const std::optional<Field> info = header.find("distributedInfo");
  const int64_t rank = rank_of_trace(info, file_name);
  const auto world = static_cast<int>(
      info && info->find("world_size") ? info->at("world_size").integer(rank + 1, limits::kDevices) : rank + 1);
  std::vector<RecordedStep> steps = steps_in(profile);
  if (steps.empty()) refuse_as_no_pipeline(profile, world);

  const double base_s = header.amount_or("baseTimeNanoseconds", 0) * 1e-9;
  PieceId first_piece;
  for (RecordedStep& step : steps) {
    step.start += base_s;
    step.end += base_s;
    for (auto& [action, start, end] : step.passes) {
      start += base_s;
      end += base_s;
      if (action.piece && (!first_piece || action.piece < first_piece)) first_piece = action.piece;
    }
  }
  const std::vector<RankGroup> groups = groups_with(rank, info);
  const Ints pipeline = pipeline_group(groups, rank, world, first_piece, recording);
  if (groups.empty() && !first_piece && world > 2)
    recording.remark(
        Code::RunIncomplete,
        "The traces list no process groups, so each rank is taken for a stage. With replicas or shards that is "
        "wrong, and so are the findings; a newer PyTorch lists them.");
  // A replica is PP x TP x CP ranks.
  int ranks_per_replica = length(pipeline);
  for (const std::string_view purposes : {"tensor_model_parallel_group *_tp", "context_parallel_group *_cp"}) {
    const auto group =
        std::ranges::find_if(groups, [&](const RankGroup& each) { return matches_any(purposes, each.purpose); });
    if (group != groups.end())
      ranks_per_replica = static_cast<int>(std::min<int64_t>(int64_t{ranks_per_replica} * length(group->ranks), world));
  }
  if (info && recording.world > 0 && recording.world != world)
    fail("it is of {} ranks, and other files are of {}", world, recording.world);
  if (info) recording.world = world;
  recording.stages = std::max(recording.stages, length(pipeline));
  recording.replicas = std::max(world / ranks_per_replica, 1);
  intern(recording.sources,
         std::string(profile.kernels.empty() ? "torch.profiler traces without GPU kernels" : "torch.profiler traces"));
  if (profile.annotations.empty())
    recording.remark(Code::RunInferred,
                     "The traces name no passes, so those were told from their operators, between sends and receives.");

  const std::string host = header.text_or("host_name", "");
  const std::string name = fmt::format("rank {}{}", rank, host.empty() ? "" : fmt::format(" ({})", host));
  auto known = std::ranges::find(recording.ranks, name, &RecordedRank::name);
  if (known == recording.ranks.end())
    known = recording.ranks.insert(known, {name, index_of(pipeline, rank), static_cast<int>(pipeline.front())});
  append(known->steps, steps);
  known->peak_bytes = std::max(known->peak_bytes, profile.peak_bytes);
}

}  // namespace stagecut
