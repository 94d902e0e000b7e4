#include "core/write/accuracy.h"

#include <fmt/core.h>

#include "core/base/json.h"
#include "core/base/lists.h"
#include "core/base/table_text.h"
#include "core/base/units.h"
#include "core/write/json_parts.h"

namespace stagecut {
namespace {

std::string signed_percent(double fraction) {
  return fmt::format("{:+.1f}%", 100 * fraction);
}

std::string table_of_runs(std::span<const Replay> replays) {
  std::vector<Strings> rows = {{"source", "model", "hardware", "step", "error", "peak", "error", "fits"}};
  for (const Replay& replay : replays) {
    const PublishedRun& run = replay.run;
    rows.push_back({run.source, run.model_name, run.request.hardware.name, format_seconds(run.step_s),
                    signed_percent(replay.time_error()), run.peak_bytes ? format_bytes(*run.peak_bytes) : "",
                    run.peak_bytes ? signed_percent((replay.peak_bytes / *run.peak_bytes) - 1) : "",
                    replay.fits ? "yes" : "no"});
  }
  return format_table(rows, "lllrrrrl") + '\n';
}

Strings error_cells(const Errors& errors) {
  if (errors.runs == 0) return {"0", "", ""};
  return {std::to_string(errors.runs), fmt::format("{:.1f}%", 100 * errors.mean),
          fmt::format("{:.1f}%", 100 * errors.worst)};
}

}  // namespace

std::string accuracy_text(std::span<const Replay> replays, bool with_runs) {
  std::vector<Strings> rows = {
      {"models", "hardware", "steps", "mean", "worst", "peaks", "mean", "worst", "called too big"}};
  for (const ErrorGroup& group : errors_by_group(replays)) {
    Strings& row = rows.emplace_back(Strings{group.experts ? "with experts" : "dense", group.hardware});
    append(row, error_cells(group.time));
    append(row, error_cells(group.memory));
    row.push_back(std::to_string(group.too_big));
  }
  return (with_runs ? table_of_runs(replays) : "") + format_table(rows, "llrrrrrrr");
}

std::string accuracy_json(std::span<const Replay> replays, bool with_runs) {
  using results_json::Json;
  Json json = results_json::result("accuracy");
  json["groups"] = mapped(errors_by_group(replays), [](const ErrorGroup& group) {
    return Json{{"hardware", group.hardware},
                {"experts", group.experts},
                {"time", results_json::errors(group.time)},
                {"memory", results_json::errors(group.memory)},
                {"too_big", group.too_big}};
  });
  if (!with_runs) return to_text(json);
  json["runs"] = mapped(replays, [](const Replay& replay) {
    const PublishedRun& run = replay.run;
    return Json{{"source", run.source},
                {"model", run.model_name},
                {"options", run.options},
                {"measured_step_s", run.step_s},
                {"step_s", replay.step_s},
                {"measured_peak_bytes", run.peak_bytes ? Json(results_json::whole(*run.peak_bytes)) : Json()},
                {"peak_bytes", results_json::whole(replay.peak_bytes)},
                {"fits", replay.fits}};
  });
  return to_text(json);
}

}  // namespace stagecut
