#include "core/write/formats/schedule_result.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "core/base/json.h"
#include "core/base/lists.h"
#include "core/base/problem_code.h"
#include "core/base/table_text.h"
#include "core/base/units.h"
#include "core/schedule/causes.h"

namespace stagecut {
namespace {

Strings order_names(const std::vector<Action>& order) {
  return mapped(order, [](const Action& action) { return to_string(action); });
}

std::array<std::pair<std::string, double>, 5> named_parts(const StepParts& parts) {
  return {{{"work", parts.work},
           {"schedule", parts.schedule},
           {"imbalance", parts.imbalance},
           {"transfers", parts.transfers},
           {"recomputation", parts.recomputation}}};
}

std::string plain_time(double time) {
  return fmt::format("{:.6g}", time);
}

}  // namespace

std::string schedule_result_text(const Schedule& schedule, const Workload& workload, const Timeline& timeline) {
  constexpr int kMostActions = 24;
  std::vector<Strings> rows = {{"stage", "start", "end", "busy", "in flight", "order"}};
  for (const StageId stage : schedule.stage_ids()) {
    const StageTimeline& row = timeline.stages[stage];
    Strings order = order_names(schedule.orders[stage]);
    if (length(order) > kMostActions) {
      constexpr int kLastShown = 4;
      order.erase(order.begin() + (kMostActions - kLastShown - 1), order.end() - kLastShown);
      order.insert(order.end() - kLastShown, "...");
    }
    rows.push_back({std::to_string(stage.index), plain_time(row.start), plain_time(row.end), plain_time(row.busy),
                    std::to_string(row.peak_in_flight), join(order, " ")});
  }
  const std::string table = format_table(rows, "rrrrrl") + '\n';
  if (!timeline.wait_cycle.empty())
    return table + fmt::format("error [deadlock]: {}\n", describe_deadlock(schedule, timeline));
  Strings parts;
  for (const auto& [name, time] : named_parts(split_step(schedule, workload))) {
    if (std::abs(time) > 1e-9 * timeline.length) parts.push_back(fmt::format("{} {}", plain_time(time), name));
  }
  return table + fmt::format("Step    {}{}{}\nBubble  {} of the step (idle / total), {} of the work (idle / busy)\n",
                             plain_time(timeline.length), parts.empty() ? "" : " = ",
                             replace_all(join(parts, " + "), "+ -", "- "), format_percent(timeline.idle_over_total()),
                             format_percent(timeline.idle_over_busy()));
}

std::string schedule_result_json(const Schedule& schedule, const Workload& workload, const Timeline& timeline) {
  nlohmann::ordered_json result = {{"format", "stagecut-schedule"},
                                   {"version", 1},
                                   {"step", timeline.length},
                                   {"bubble_fraction", timeline.idle_over_total()},
                                   {"idle_over_busy", timeline.idle_over_busy()}};
  for (const StageId stage : schedule.stage_ids()) {
    const StageTimeline& row = timeline.stages[stage];
    result["stages"].push_back({{"order", order_names(schedule.orders[stage])},
                                {"start", row.start},
                                {"end", row.end},
                                {"busy", row.busy},
                                {"peak_in_flight", row.peak_in_flight}});
  }
  result["problems"] = nlohmann::ordered_json::array();
  if (timeline.wait_cycle.empty()) {
    for (const auto& [name, time] : named_parts(split_step(schedule, workload))) result["step_parts"][name] = time;
  } else {
    result["wait_cycle"] = order_names(timeline.wait_cycle);
    result["problems"].push_back({{"severity", "error"},
                                  {"code", name_of(Code::Deadlock)},
                                  {"message", describe_deadlock(schedule, timeline)},
                                  {"nodes", Strings()}});
  }
  return to_text(result);
}

}  // namespace stagecut
