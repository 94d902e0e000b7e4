#include "core/measured/summarise.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/measured/clocks.h"
#include "core/measured/findings.h"
#include "core/measured/numbering.h"

namespace stagecut {
namespace {

constexpr std::string_view kTimesMissing = "No times are there for";
constexpr std::string_view kSizesMissing =
    "The log does not state its parallel sizes, so the ranks' stages are a guess. Add the start of the log, or lay it "
    "over its launch.";

/// For each piece, the mean time of a pass within a step, and then the median over the steps.
RankTimes times_of(const RecordedRank& rank, int micro_batches) {
  std::map<PieceId, std::array<std::vector<double>, 3>> by_step;  // forward, backward and its weight half
  for (const RecordedStep& step : rank.steps) {
    std::map<PieceId, PerPass<double>> sums;
    std::map<PieceId, int> halves;
    for (const auto& [action, start, end] : step.passes) {
      sums[action.piece][action.pass] += end - start;
      halves[action.piece] += action.pass == Pass::WeightGrad ? 1 : 0;
    }
    for (const auto& [piece, sum] : sums) {
      auto& [forward, backward, weight_grad] = by_step[piece];
      forward.push_back(sum[Pass::Forward] / micro_batches);
      backward.push_back((sum[Pass::Backward] + sum[Pass::InputGrad] + sum[Pass::WeightGrad]) / micro_batches);
      weight_grad.push_back(std::min(sum[Pass::WeightGrad] / std::max(halves[piece], 1), backward.back()));
    }
  }
  RankTimes times{rank.name, StageId{rank.stage}, rank.pipeline};
  for (const auto& [piece, lists] : by_step)
    times.pieces[piece] = {median(lists[0]), median(lists[1]), median(lists[2])};
  return times;
}

/// Counts the chunks and the micro-batches, and gives each piece its stage. A piece that no file shows is placed
/// round-robin (piece mod stages) if all the seen ones are, and otherwise in a V, where odd chunks run backwards.
void lay_out_pieces(const Recording& recording, MeasuredRun& run) {
  const int stages = recording.stages;
  std::map<int, int> seen;
  run.micro_batches = 0;
  for (const RecordedRank& rank : recording.ranks) {
    for (const RecordedStep& step : rank.steps) {
      for (const RecordedPass& pass : step.passes) {
        if (seen.try_emplace(pass.action.piece.index, rank.stage).first->second != rank.stage)
          fail("piece {} runs on two stages, so the files are not of one run", pass.action.piece);
        run.micro_batches = std::max(run.micro_batches, pass.action.micro_batch + 1);
      }
    }
  }
  run.chunks = (seen.rbegin()->first / stages) + 1;
  if (int64_t{stages} * run.chunks > limits::kPieces || run.micro_batches > limits::kMicroBatches ||
      int64_t{stages} * run.chunks * run.micro_batches > limits::kPasses)
    fail("its pieces x micro-batches are over the limit of {}", limits::kPasses);
  const bool is_looped =
      std::ranges::all_of(seen, [&](const auto& each) { return each.first % stages == each.second; });
  for (int piece = 0; piece < stages * run.chunks; ++piece) {
    const int usual = is_looped || piece / stages % 2 == 0 ? piece % stages : stages - 1 - (piece % stages);
    run.stage_of_piece.add(StageId{seen.contains(piece) ? seen.at(piece) : usual});
  }
}

struct StepFigures {
  double step_s = 0;
  double passes_s = 0;  ///< from the first pass's start to the last one's end, in the slowest pipeline
  const PipelineStep* slowest = nullptr;
};

/// One step over all its pipelines. The slowest is chosen among those with the most stages recorded, since one with
/// stages missing would seem quick.
StepFigures figures_of(const std::map<int, PipelineStep>& pipelines) {
  StepFigures figures;
  std::pair<size_t, double> best;
  for (const auto& [number, pipeline] : pipelines) {
    double first = HUGE_VAL;
    double last = 0;
    for (const auto& [stage, step] : pipeline) {
      figures.step_s = std::max(figures.step_s, step->end - step->start);
      first = std::min(first, step->passes.front().start);
      last = std::max(last, step->passes.back().end);
    }
    if (figures.slowest != nullptr && std::pair(pipeline.size(), last - first) <= best) continue;
    best = {pipeline.size(), last - first};
    figures.passes_s = last - first;
    figures.slowest = &pipeline;
  }
  return figures;
}

/// Aligns the clocks, and gives the run its step, transfer and update times and the timeline of a typical step. Returns
/// the typical time from the first pass to the last, or 0 if that is not known.
double add_steps(Recording& recording, MeasuredRun& run) {
  std::map<int64_t, std::map<int, PipelineStep>> steps;
  for (RecordedRank& rank : recording.ranks) {
    for (RecordedStep& step : rank.steps) steps[step.number][rank.pipeline][rank.stage] = &step;
  }
  std::vector<StepFigures> figures;
  std::vector<double> transfers_s;
  for (const auto& [number, pipelines] : steps) {
    for (const auto& [index, pipeline] : pipelines) {
      const ClockFindings clocks = align_clocks(pipeline);
      append(transfers_s, clocks.transfers_s);
      if (clocks.differed)
        recording.remark(Code::RunInferred, "The ranks' clocks differ, and were set by their transfers.");
    }
    figures.push_back(figures_of(pipelines));
  }
  run.steps = length(figures);
  run.transfer_s = median(transfers_s);
  run.step_s = median(mapped(figures, [](const StepFigures& each) { return each.step_s; }));
  // The step that is shown has the most stages recorded, and of those the length nearest to the median.
  const StepFigures typical = std::ranges::min(figures, {}, [&](const StepFigures& each) {
    return std::pair(-length(*each.slowest), std::abs(each.step_s - run.step_s));
  });
  run.timeline.stages.resize(recording.stages);
  for (const auto& [stage, step] : *typical.slowest) {
    for (const auto& [action, start, end] : step->passes)
      run.timeline.stages[StageId{stage}].blocks.push_back({action, std::max(start, 0.0), std::max({start, end, 0.0})});
  }
  complete_timeline(run.timeline, typical.step_s);
  // The first stage runs a step's first pass and its last, so without it the update cannot be told from the passes.
  if (!typical.slowest->contains(0)) return 0;
  const double passes_s = median(mapped(figures, [](const StepFigures& each) { return each.passes_s; }));
  run.update_s = std::max(run.step_s - passes_s, 0.0);
  return passes_s;
}

/// Gives each logged rank a stage, and returns whether it had to guess. Trainers number their ranks stage by stage, so
/// with the sizes known, rank r is on stage r x stages / world. Without them, gaps in the numbers tell: only the first
/// replica reports its memory, so each run of consecutive ranks is a stage. If there is no gap, each rank is one.
bool place_logged_ranks(Recording& recording) {
  std::map<int, LoggedRank>& logged = recording.logged;
  if (logged.empty()) return false;
  bool has_guessed = false;
  const int world = std::max(recording.world, logged.rbegin()->first + 1);
  const bool are_neighbours = length(logged) == world;
  int groups = 0;
  for (auto& [rank, each] : logged) {
    if (are_neighbours || !logged.contains(rank - 1)) ++groups;
    if (each.stage) continue;
    if (recording.stages > 0 && recording.world >= recording.stages) {
      each.stage = static_cast<int>(int64_t{rank} * recording.stages / world);
    } else {
      each.stage = recording.stages > 0 ? std::min(rank, recording.stages - 1) : groups - 1;
      has_guessed = true;
      recording.remark(Code::RunIncomplete, std::string(kSizesMissing));
    }
  }
  for (const auto& [rank, each] : logged) recording.stages = std::max(recording.stages, *each.stage + 1);
  return has_guessed;
}

/// A log's timers are sums over a step and a whole stage. The n-th rank of each stage is taken for pipeline n.
std::vector<RankTimes> logged_times(const Recording& recording) {
  std::vector<RankTimes> ranks;
  std::map<int, int> counts;
  const double passes = std::max(recording.micro_batches, 1);
  for (const auto& [rank, each] : recording.logged) {
    if (each.forward_s == 0) continue;
    ranks.push_back({fmt::format("rank {}", rank),
                     StageId{*each.stage},
                     counts[*each.stage]++,
                     {{PieceId{*each.stage}, {each.forward_s / passes, each.backward_s / passes}}}});
  }
  return ranks;
}

void add_memory(const Recording& recording, MeasuredRun& run) {
  for (const RecordedRank& rank : recording.ranks) {
    double& peak_bytes = run.stages[StageId{rank.stage}].peak_bytes;
    peak_bytes = std::max(peak_bytes, rank.peak_bytes);
  }
  for (const auto& [rank, each] : recording.logged) {
    if (*each.stage >= run.stages.size()) continue;
    MeasuredStage& stage = run.stages[StageId{*each.stage}];
    // A rank that ran out needs all of its device, with what the allocator and the driver held besides.
    stage.peak_bytes = std::max({stage.peak_bytes, each.peak_bytes, each.capacity_bytes});
    stage.ran_out = stage.ran_out || each.ran_out;
    if (each.ran_out) run.problems.push_back(out_of_memory(rank, StageId{*each.stage}, each.peak_bytes));
  }
}

void note_missing_stages(const MeasuredRun& run, Recording& recording) {
  std::vector<int> missing;
  for (const StageId stage : run.stages.ids()) {
    if (run.load_s(stage) == 0) missing.push_back(stage.index);
  }
  if (length(missing) == run.stages.size()) {
    recording.remark(Code::RunIncomplete,
                     "No pass was timed. Megatron logs each rank's with --timing-log-level 2 --timing-log-option all.");
  } else if (!missing.empty()) {
    recording.remark(
        Code::RunIncomplete,
        fmt::format(
            "{} {} {} of {}. A replay gives them the median of the others, so what held the run back may lie there.",
            kTimesMissing, missing.size() == 1 ? "stage" : "stages", as_ranges(missing), run.stages.size()));
  }
}

/// The model's last piece computes the loss, so it never waits for a gradient. If the last recorded stage waits longer
/// for its first backward pass than that pass takes, there must be stages after it.
bool lacks_later_stages(const MeasuredRun& run) {
  if (run.timeline.stages.empty()) return false;
  const std::vector<Block>& blocks = run.timeline.stages[run.stage_of_piece.back()].blocks;
  const auto backward =
      std::ranges::find_if(blocks, [](const Block& block) { return block.action.pass != Pass::Forward; });
  return backward != blocks.begin() && backward != blocks.end() &&
         backward->start - std::prev(backward)->end > backward->end - backward->start;
}

void note_several_jobs(Recording& recording) {
  const Strings& logs = recording.logs_with_steps.size() > 1 ? recording.logs_with_steps : recording.logs_with_sizes;
  if (logs.size() > 1)
    recording.remark(
        Code::RunIncomplete,
        fmt::format("{} look like logs of different jobs, and are read as one. Name only the one that you mean.",
                    listed(logs)));
}

}  // namespace

MeasuredRun with_ranks_placed(const MeasuredRun& run, int stages, int replicas, int world) {
  if (run.unplaced.empty() || run.unplaced.rbegin()->first >= world) return run;
  Recording recording{.sources = {run.source},
                      .stages = stages,
                      .replicas = replicas,
                      .micro_batches = run.micro_batches,
                      .world = world,
                      .logged_chunks = run.logged_chunks,
                      .logged = run.unplaced};
  if (run.step_s > 0) recording.logged_steps_s = {run.step_s};
  for (const Problem& problem : run.problems) {
    if ((problem.code == Code::RunIncomplete || problem.code == Code::RunInferred) &&
        problem.message != kSizesMissing && !problem.message.starts_with(kTimesMissing))
      recording.remark(problem.code, problem.message);
  }
  MeasuredRun placed = summarise_recording(std::move(recording));
  placed.steps = run.steps;
  return placed;
}

MeasuredRun summarise_recording(Recording recording) {
  for (const RecordedRank& rank : recording.ranks) recording.stages = std::max(recording.stages, rank.stage + 1);
  const int timed_stages = recording.ranks.empty() ? 0 : recording.stages;
  const std::map<int, LoggedRank> as_logged = recording.logged;
  const bool has_guessed = place_logged_ranks(recording);
  if (timed_stages > 0) recording.stages = timed_stages;
  if (recording.stages > limits::kPieces) fail("it has more stages than the limit of {}", limits::kPieces);
  number_passes(recording);
  if (recording.ranks.empty() && recording.logged.empty() && recording.logged_steps_s.empty())
    fail("it holds no whole step with forward or backward passes");

  MeasuredRun run{
      .source = listed(recording.sources), .replicas = recording.replicas, .micro_batches = recording.micro_batches};
  run.stages.resize(recording.stages);
  std::vector<RankTimes> ranks;
  double passes_s = 0;
  if (recording.ranks.empty()) {
    for (const StageId stage : run.stages.ids()) run.stage_of_piece.add(stage);
    if (int64_t{recording.stages} * run.micro_batches > limits::kPasses)
      fail("its stages x micro-batches are over the limit of {}", limits::kPasses);
    ranks = logged_times(recording);
    if (has_guessed) run.unplaced = as_logged;
    run.logged_chunks = recording.logged_chunks;
    run.steps = length(recording.logged_steps_s);
    run.step_s = median(recording.logged_steps_s);
  } else {
    lay_out_pieces(recording, run);
    ranks = mapped(recording.ranks, [&](const RecordedRank& rank) { return times_of(rank, run.micro_batches); });
    passes_s = add_steps(recording, run);
  }
  if (length(recording.first_layers) == recording.stages + 1) {
    run.split = fmt::format(
        "parts = [{}]",
        join(mapped(recording.first_layers, [](const auto& each) { return std::to_string(each.second); }), ", "));
  }
  add_memory(recording, run);
  if (recording.world == 0 && lacks_later_stages(run)) {
    passes_s = 0;  // its waits for them are no pauses
    recording.remark(Code::RunIncomplete,
                     "The last stage waits for its first gradient, so the files of later stages seem to be missing.");
  }
  add_times_and_findings(run, ranks, passes_s);
  note_several_jobs(recording);
  note_missing_stages(run, recording);
  append(run.problems, recording.problems);
  std::ranges::stable_sort(run.problems, {}, &Problem::severity);
  return run;
}

}  // namespace stagecut
