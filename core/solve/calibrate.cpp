#include "core/solve/calibrate.h"

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/measured/run_file.h"
#include "core/measured/summarise.h"
#include "core/schedule/schedule_csv.h"
#include "core/solve/fit_scales.h"
#include "core/solve/frame.h"

namespace stagecut {
namespace {

/// Fills in what the request leaves open from the run. A request for another number of stages gets nothing.
void adopt_sizes(const MeasuredRun& run, Request& request) {
  const bool states_pieces = !request.cut.layers.empty() || request.cut.label_file || request.schedule_file;
  if (run.stages.empty() || request.stages.value_or(run.stages.size()) != run.stages.size()) return;
  if (!states_pieces || run.chunks > 1) request.stages = run.stages.size();
  if (!states_pieces && !request.schedule && run.chunks > 1) request.chunks = request.chunks.value_or(run.chunks);
  if (!states_pieces && !request.schedule && !request.chunks && run.logged_chunks > 1)
    request.chunks = run.logged_chunks;
  if (!request.micro_batches && !request.global_batch && !request.schedule_file && run.micro_batches > 0)
    request.micro_batches = run.micro_batches;
  if (request.replicas == 1 && run.replicas > 1 &&
      request.devices.value_or(0) % (int64_t{run.stages.size()} * run.replicas) == 0)
    request.replicas = run.replicas;
  const std::optional<NamedSchedule> named = builtin_schedule_of(run);
  if (named && !request.schedule && !request.schedule_file && request.chunks.value_or(run.chunks) == run.chunks) {
    request.schedule = named->kind;
    request.round_size = named->round_size;
  }
}

/// The request for the plan as it ran: the run's stages, order and split replace the request's. If nothing tells the
/// split, it is taken to be even.
Request as_run(const Model& model, const MeasuredRun& run, Request request) {
  const Measurement measured = std::exchange(request.measured, {});
  const int stages = run.stages.size();
  if (stages > 0 && request.stages.value_or(stages) != stages) {
    if (request.devices) request.devices = *request.devices / *request.stages * stages;
    request.cut = {};
  }
  if (stages > 0) request.stages = stages;
  if (run.micro_batches > 0) {
    request.global_batch.reset();
    request.micro_batches = run.micro_batches;
  }
  if (run.chunks > 0) {
    const std::optional<NamedSchedule> named = builtin_schedule_of(run);
    request.chunks = run.chunks;
    request.max_in_flight.reset();
    request.schedule = named ? std::optional(named->kind) : std::nullopt;
    request.round_size = named ? named->round_size : std::nullopt;
    request.schedule_file = named ? Attachment() : Attachment{"the measured order", schedule_csv(schedule_of(run))};
  }
  if (run.logged_chunks > 0 && make_frame(model, request).setup.chunks != run.logged_chunks) {
    request.chunks = run.logged_chunks;
    request.schedule.reset();
    request.cut = {};
  }
  if (!measured.layers.empty()) {
    request.cut = {.layers = measured.layers};
  } else if (!run.split.empty()) {
    request.cut = {.label_file = {"the log's split", run.split}};
  } else if (make_frame(model, request).is_automatic() && stages > 0) {
    request.cut = {.kind = CutKind::Even};
  }
  return request;
}

void fit_transfers_and_update(const MeasuredRun& run, const Analysis& analysis, Calibration& calibration) {
  std::vector<double> delays;
  for (const Link& link : analysis.workload.links) {
    if (link.forward_delay > 0) delays.push_back(link.forward_delay);
  }
  if (run.transfer_s > 0 && !delays.empty()) calibration.transfers = run.transfer_s / median(delays);
  // All that a run does after its passes counts as its update, such as logging and loading data. The cap leaves the
  // excess to the rest of the step, which does not move with the cut.
  const double update_s = analysis.step_s - analysis.timeline.passes_end;
  if (run.update_s > 0 && update_s > 0) calibration.update = std::min(run.update_s / update_s, kMostCorrection);
}

/// Fits peak = estimated state + factor x estimated activations + constant.
///
/// The factor is the median slope from the fullest stage to the others, so that one odd stage does not bend it. The
/// constant is the least that any stage then lacks, and what a stage lacks beyond that stays with that stage. Stages
/// that ran out of memory are not fitted, nor are those whose peak is below their state, which no training step's is.
void fit_memory(const MeasuredRun& run, const Solution& ran, Calibration& calibration) {
  const auto estimated = [&](StageId id) {
    return ran.analysis->stages[id].memory.peak() - ran.analysis->stages[id].memory.fixed();
  };
  const auto measured = [&](StageId id) { return run.stages[id].peak_bytes - ran.analysis->stages[id].memory.fixed(); };
  std::vector<StageId> finished = mapped(run.stages.ids(), std::identity());
  std::erase_if(finished,
                [&](StageId id) { return run.stages[id].ran_out || measured(id) <= 0 || estimated(id) == 0; });
  if (!finished.empty()) {
    const StageId fullest = std::ranges::max(finished, {}, estimated);
    std::vector<double> slopes;
    for (const StageId id : finished) {
      constexpr double kLeastSpread = 1.2;  // a judgement: between stages that are more alike, a slope is mostly noise
      if (estimated(fullest) > kLeastSpread * estimated(id))
        slopes.push_back((measured(fullest) - measured(id)) / (estimated(fullest) - estimated(id)));
    }
    // One or two slopes cannot outvote an odd stage, and a shallow one would promise more than was measured.
    const double ratio = measured(fullest) / estimated(fullest);
    const double slope = slopes.size() > 2 ? median(slopes) : 1;
    calibration.activations = std::clamp(std::min(slope, ratio), kLeastCorrection, kMostCorrection);
  }
  const auto missing = [&](StageId id) {
    return std::max(measured(id) - (calibration.activations * estimated(id)), 0.0);
  };
  if (!finished.empty()) calibration.extra_bytes = std::ranges::min(mapped(finished, missing));
  for (const StageId id : run.stages.ids()) {
    const double own = missing(id) - calibration.extra_bytes;
    if (own <= 1e-4 * run.stages[id].peak_bytes || run.stages[id].peak_bytes == 0) continue;
    if (id.index + 1 == run.stages.size()) {
      calibration.last_stage_bytes = own;
    } else {
      calibration.stage_bytes[id.index] = own;
    }
  }
}

/// Fits the passes first, then transfers and the update. If the step is still longer than predicted, the difference is
/// the rest of the step, and if it is shorter, all times shrink. A run without passes gives only one factor for all.
Calibration calibration_from(const MeasuredRun& run, const Solution& ran, const Progress& progress) {
  Calibration calibration;
  const auto predicted = [&] {
    Request request = ran.plan.request;
    request.calibration = calibration;
    return revise(ran, request, {}, progress).analysis;
  };
  if (!ran.analysis->timeline.wait_cycle.empty() || ran.analysis->step_s <= 0)
    fail("the plan as it ran has no step to compare with");
  if (run.chunks > 0 && run.pieces.size() != ran.plan.setup.pieces())
    fail("the run has {}, but its step shows passes of only {}", counted(run.pieces.size(), "piece"),
         ran.plan.setup.pieces());
  if (run.slowest_stage()) {
    calibration = fit_pass_scales(run, ran);
    fit_transfers_and_update(run, *predicted(), calibration);
    const double predicted_s = predicted()->step_s;
    calibration.rest_s = std::max(run.step_s - predicted_s, 0.0);
    if (run.step_s > 0 && run.step_s < predicted_s) calibration.slowness *= run.step_s / predicted_s;
  } else if (run.step_s > 0) {
    calibration.slowness = run.step_s / ran.analysis->step_s;
  }
  fit_memory(run, ran, calibration);
  return calibration;
}

}  // namespace

Request calibrated(const std::shared_ptr<const Model>& model, Request request, const Progress& progress) {
  const Measurement& measured = request.measured;
  if (!measured.run && !measured.layers.empty() && !measured.step_s)
    fail("--measured-layers needs --measured or --measured-step");
  if (request.calibration || (!measured.run && !measured.step_s)) return request;
  return within(measured.run ? "--measured" : "--measured-step", [&] {
    MeasuredRun run = measured.run ? parse_run_file(Field::parse(measured.run.text)) : MeasuredRun();
    if (!run.unplaced.empty() && (request.stages || request.devices || !request.cut.layers.empty())) {
      const Setup setup = make_frame(*model, request).setup;
      run = with_ranks_placed(run, setup.stages, setup.replicas, setup.devices());
      request.measured.run.text = run_file_text(run);
    }
    run.step_s = measured.step_s.value_or(run.step_s);
    adopt_sizes(run, request);
    const Solution ran = solve(model, as_run(*model, run, request), progress.silent());
    Calibration calibration = calibration_from(run, ran, progress.silent());
    calibration.split_is_assumed =
        ran.plan.request.cut.kind == CutKind::Even && request.cut.kind != CutKind::Even && ran.plan.setup.pieces() > 1;
    // It is rounded as a plan file rounds it, so that a saved plan gives the same figures.
    request.calibration = parse_calibration(calibration_text(calibration));
    return request;
  });
}

Request without_stale_calibration(const Request& before, Request request) {
  if (before.measured == request.measured || before.calibration != request.calibration) return request;
  request.calibration.reset();
  // A step time that was given for an earlier run says nothing of a new one.
  if (request.measured.run != before.measured.run && request.measured.step_s == before.measured.step_s)
    request.measured.step_s.reset();
  if (!request.measured.run && !request.measured.step_s) request.measured = {};
  return request;
}

Hardware calibrated_hardware(const Solution& solution) {
  const Setup& setup = solution.plan.setup;
  Hardware hardware = std::ranges::min(setup.cluster.kinds, {}, [&](const Hardware& kind) {
    return std::pair(kind.name != setup.cluster.first().name, kind.slowness);
  });
  if (solution.plan.request.calibration && !hardware.name.ends_with(", calibrated")) hardware.name += ", calibrated";
  return hardware;
}

}  // namespace stagecut
