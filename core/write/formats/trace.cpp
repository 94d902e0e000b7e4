#include <map>

#include "core/base/lists.h"
#include "core/program/pass_detail.h"
#include "core/program/stage_traffic.h"
#include "core/write/formats/formats.h"
#include "core/write/json_parts.h"

namespace stagecut {
namespace {

/// Past this many events inside passes, only the first micro-batch's passes are opened.
constexpr int64_t kMostOpenedEvents = 200'000;

/// The passes are one process, with a track for each stage. Each stage's streams are a process of their own.
constexpr int kPipelineProcess = 1;

struct TraceTrack {
  int process = kPipelineProcess;
  int thread = 0;
};

/// Times are whole nanoseconds, so that blocks that touch never overlap by a rounding error.
std::string trace_event(TraceTrack track, std::string_view name, std::string_view category, double start_s,
                        double end_s, std::string_view args = "") {
  const int64_t start = saturated(start_s * 1e9);
  const int64_t duration = saturated(end_s * 1e9) - start;
  const std::string quoted =
      results_json::Json(name).dump(-1, ' ', false, results_json::Json::error_handler_t::replace);
  return fmt::format(
      R"({{"ph": "X", "pid": {}, "tid": {}, "name": {}, "cat": "{}", "ts": {}.{:03}, "dur": {}.{:03}, "args": {{{}}}}})",
      track.process, track.thread, quoted, category, start / 1000, start % 1000, duration / 1000, duration % 1000,
      args);
}

std::string process_title(int process, std::string_view name) {
  return fmt::format(R"({{"ph": "M", "pid": {}, "name": "process_name", "args": {{"name": "{}"}}}})", process, name);
}

std::string track_title(TraceTrack track, std::string_view name) {
  return fmt::format(R"({{"ph": "M", "pid": {}, "tid": {}, "name": "thread_name", "args": {{"name": "{}"}}}})",
                     track.process, track.thread, name);
}

Strings trace_events(const Timeline& timeline, double unit_s) {
  Strings events = {process_title(kPipelineProcess, "Pipeline")};
  for (const StageId stage : timeline.stages.ids()) {
    const TraceTrack track{.thread = stage.index + 1};
    events.push_back(track_title(track, fmt::format("Stage {}", stage)));
    for (const auto& [action, start, end, waited_for] : timeline.stages[stage].blocks) {
      std::string args = fmt::format(R"("piece": {}, "micro_batch": {})", action.piece, action.micro_batch);
      if (waited_for)
        args += fmt::format(R"(, "waited_for": "{}")",
                            to_string(timeline.stages[waited_for.stage].blocks[waited_for.position].action));
      events.push_back(trace_event(track, to_string(action), name_of(action.pass), start * unit_s, end * unit_s, args));
    }
    for (const auto& [part, start, end] : timeline.stages[stage].update)
      events.push_back(trace_event(track, name_of(part), "step", start * unit_s, end * unit_s));
  }
  return events;
}

/// What runs on one stage's streams: computation on the first track, and each kind of traffic on its own.
Strings stream_events(const Solution& solution, StageId stage, int64_t most_events) {
  const std::vector<Block>& blocks = solution.analysis->timeline.stages[stage].blocks;
  std::map<std::pair<PieceId, Pass>, PassDetail> details;
  int64_t count = 0;
  for (const Block& block : blocks) {
    const auto [piece, pass, micro_batch] = block.action;
    const auto [entry, is_new] = details.try_emplace({piece, pass});
    if (is_new) entry->second = detail_of(solution.plan.setup, *solution.costs, *solution.analysis, piece, pass);
    count += length(entry->second.computation) + length(entry->second.traffic);
  }

  const int process = kPipelineProcess + 1 + stage.index;
  Strings events = {process_title(process, fmt::format("Streams of stage {}", stage)),
                    track_title({process, 1}, "computation")};
  std::vector<PassSpan> traffic = traffic_outside_passes(*solution.analysis, stage);
  if (length(traffic) > most_events)
    std::erase_if(traffic, [](const PassSpan& span) { return span.phase != Phase::Update; });
  for (const Block& block : blocks) {
    if (count > most_events && block.action.micro_batch > 0) continue;
    const PassDetail& detail = details.at({block.action.piece, block.action.pass});
    for (const PassSpan& span : detail.computation) {
      events.push_back(trace_event({process, 1}, span_title(*solution.graph, span), "stream", block.start + span.start,
                                   block.start + span.end));
    }
    for (PassSpan span : detail.traffic) {
      span.start += block.start;
      span.end += block.start;
      traffic.push_back(span);
    }
  }

  // The cost model prices overlapped traffic by its amount and not by when it runs, so spans of one kind may overlap.
  // Here each is delayed until its track is free.
  std::ranges::stable_sort(traffic, {}, &PassSpan::start);
  std::map<Parallelism, double> free_at;
  for (const PassSpan& span : traffic) {
    const TraceTrack track{process, 2 + static_cast<int>(span.parallelism)};
    const auto [stream, is_new] = free_at.try_emplace(span.parallelism);
    if (is_new) events.push_back(track_title(track, name_of(span.parallelism)));
    const double start = std::max(span.start, stream->second);
    stream->second = start + (span.end - span.start);
    events.push_back(
        trace_event(track, span.op, "stream", start, stream->second, fmt::format(R"("bytes": {:.0f})", span.bytes)));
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

std::string trace_text(const Solution& solution) {
  const Setup& setup = solution.plan.setup;
  Strings events = trace_events(solution.analysis->timeline, 1);
  for (const StageId stage : setup.stage_ids())
    append(events, stream_events(solution, stage, kMostOpenedEvents / setup.stages));
  return trace_file(events);
}

}  // namespace stagecut
