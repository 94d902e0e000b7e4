#include <fmt/core.h>

#include <array>

#include "core/base/lists.h"
#include "core/write/formats/formats.h"

namespace stagecut {
namespace {

/// Times are whole nanoseconds, so that blocks that touch never overlap by a rounding error.
std::string trace_event(StageId stage, std::string_view name, std::string_view category, double start_s, double end_s,
                        std::string_view args = "") {
  const int64_t start = saturated(start_s * 1e9);
  const int64_t duration = saturated(end_s * 1e9) - start;
  return fmt::format(
      R"({{"ph": "X", "pid": 1, "tid": {}, "name": "{}", "cat": "{}", "ts": {}.{:03}, "dur": {}.{:03}, "args": {{{}}}}})",
      stage.index + 1, name, category, start / 1000, start % 1000, duration / 1000, duration % 1000, args);
}

Strings trace_events(const Timeline& timeline, double unit_s) {
  constexpr auto kPasses =
      std::to_array<std::string_view>({"forward", "backward", "input gradient", "weight gradient"});
  Strings events = {R"({"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "Pipeline"}})"};
  for (const StageId stage : timeline.stages.ids()) {
    events.push_back(
        fmt::format(R"({{"ph": "M", "pid": 1, "tid": {}, "name": "thread_name", "args": {{"name": "Stage {}"}}}})",
                    stage.index + 1, stage));
    for (const auto& [action, start, end, waited_for] : timeline.stages[stage].blocks) {
      std::string args = fmt::format(R"("piece": {}, "micro_batch": {})", action.piece, action.micro_batch);
      if (waited_for)
        args += fmt::format(R"(, "waited_for": "{}")",
                            to_string(timeline.stages[waited_for.stage].blocks[waited_for.position].action));
      events.push_back(trace_event(stage, to_string(action), kPasses[static_cast<int>(action.pass)], start * unit_s,
                                   end * unit_s, args));
    }
  }
  return events;
}

std::string trace_file(const Strings& events) {
  return fmt::format("{{\"displayTimeUnit\": \"ms\", \"traceEvents\": [\n{}\n]}}\n", join(events, ",\n"));
}

}  // namespace

std::string trace_text(const Timeline& timeline, double unit_s) {
  return trace_file(trace_events(timeline, unit_s));
}

std::string trace_text(const Analysis& analysis) {
  Strings events = trace_events(analysis.timeline, 1);
  if (!analysis.timeline.wait_cycle.empty()) return trace_file(events);
  for (const StageId stage : analysis.stages.ids()) {
    const StageFigures& figures = analysis.stages[stage];
    const double start = analysis.timeline.stages[stage].end;
    const double reduced = start + figures.reduce_s;
    if (figures.reduce_s > 0) events.push_back(trace_event(stage, "reduce gradients", "step", start, reduced));
    if (figures.optimizer_s > 0)
      events.push_back(trace_event(stage, "optimizer", "step", reduced, reduced + figures.optimizer_s));
  }
  return trace_file(events);
}

}  // namespace stagecut
