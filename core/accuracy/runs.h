#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/solve/solve.h"

/// The published training runs that the estimates are checked against, from resources/accuracy/runs.json.
namespace stagecut {

/// Whose peak a run reports.
enum class PeakOf : uint8_t { First, Last, Highest };

struct PublishedRun {
  std::string source;
  std::string model_name;
  std::shared_ptr<const Model> model;
  std::string options;  ///< as on a command line
  Request request;
  double step_s = 0;
  std::optional<double> peak_bytes;  ///< allocated
  PeakOf peak_of = PeakOf::Highest;

  bool has_experts() const { return model->transformer && model->transformer->experts.count > 0; }
};

std::vector<PublishedRun> published_runs();

/// What Stagecut says of a run.
struct Replay {
  PublishedRun run;
  double step_s = 0;
  double peak_bytes = 0;  ///< of the stage that the run reports
  bool fits = false;

  double time_error() const { return (step_s / run.step_s) - 1; }
};

Replay replay_of(const PublishedRun& run, const Analysis& analysis);
/// Solves every published run, which takes a while.
std::vector<Replay> replay_all(const Progress& progress = {});

/// The mean and the worst of some relative errors, without their signs.
struct Errors {
  int runs = 0;
  double mean = 0;
  double worst = 0;

  void add(double error);
};

struct ErrorGroup {
  std::string hardware;  ///< a preset
  bool experts = false;
  Errors time;
  Errors memory;
  int too_big = 0;  ///< runs that ran, but are said not to fit
};

/// By preset, dense models first.
std::vector<ErrorGroup> errors_by_group(std::span<const Replay> replays);

}  // namespace stagecut
