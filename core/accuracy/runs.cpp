#include "core/accuracy/runs.h"

#include <cmath>
#include <map>

#include "core/base/embedded.h"
#include "core/base/json.h"
#include "core/base/lists.h"
#include "core/options/options.h"
#include "core/read/read.h"

namespace stagecut {
namespace {

Request request_from(const std::string& options) {
  Request request;
  const std::vector<std::string_view> words = split(options, ' ');
  for (int i = 0; i < length(words); ++i) {
    const std::string_view name = words[i].substr(2);
    const bool is_flag = find_option(name).kind == OptionKind::Flag;
    set_option(request, name, is_flag ? "true" : std::string(words.at(++i)));
  }
  return request;
}

}  // namespace

std::vector<PublishedRun> published_runs() {
  const Field root = Field::parse(std::string(embedded_text("accuracy/runs.json")));
  std::map<std::string, std::shared_ptr<const Model>> models;
  for (const auto& [name, config] : root.at("models").members())
    models[name] = std::make_shared<const Model>(parse_model(config.dump(), name));

  std::vector<PublishedRun> runs;
  for (const Field& source : root.items_of("sources")) {
    for (const Field& entry : source.items_of("runs")) {
      PublishedRun run{.source = source.at("name").text(),
                       .model_name = entry.at("model").text(),
                       .options = source.at("options").text() + ' ' + entry.at("options").text(),
                       .step_s = entry.at("step_s").amount()};
      run.model = models.at(run.model_name);
      run.request = request_from(run.options);
      if (const auto peak = entry.find("peak_gib")) run.peak_bytes = peak->amount() * 0x1p30;
      run.peak_of =
          static_cast<PeakOf>(index_of(Strings{"first", "last", "highest"}, entry.text_or("peak_of", "highest")));
      runs.push_back(std::move(run));
    }
  }
  return runs;
}

Replay replay_of(const PublishedRun& run, const Analysis& analysis) {
  Replay replay{run, analysis.step_s, analysis.highest_peak_bytes(), analysis.fits};
  if (run.peak_of == PeakOf::First) replay.peak_bytes = analysis.stages.front().memory.peak();
  if (run.peak_of == PeakOf::Last) replay.peak_bytes = analysis.stages.back().memory.peak();
  return replay;
}

std::vector<Replay> replay_all(const Progress& progress) {
  const std::vector<PublishedRun> runs = published_runs();
  std::vector<Replay> replays;
  for (const PublishedRun& run : runs) {
    progress.report("Planning the runs", static_cast<double>(length(replays)) / length(runs));
    replays.push_back(replay_of(run, *solve(run.model, run.request, progress.silent()).analysis));
  }
  return replays;
}

void Errors::add(double error) {
  ++runs;
  mean += (std::abs(error) - mean) / runs;
  worst = std::max(worst, std::abs(error));
}

std::vector<ErrorGroup> errors_by_group(std::span<const Replay> replays) {
  std::map<std::pair<bool, std::string>, ErrorGroup> groups;
  for (const Replay& replay : replays) {
    const PublishedRun& run = replay.run;
    const std::string& hardware = run.request.hardware.name;
    ErrorGroup& group =
        groups.try_emplace({run.has_experts(), hardware}, ErrorGroup{hardware, run.has_experts()}).first->second;
    group.time.add(replay.time_error());
    if (run.peak_bytes) group.memory.add((replay.peak_bytes / *run.peak_bytes) - 1);
    if (!replay.fits) ++group.too_big;
  }
  return mapped(groups, [](const auto& entry) { return entry.second; });
}

}  // namespace stagecut
