#include "core/picture/draw_run.h"

#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/picture/draw_timeline.h"
#include "core/picture/summary.h"
#include "core/plan/choice_names.h"

namespace stagecut {

std::string run_heading(const MeasuredRun& run) {
  Strings parts;
  if (!run.stages.empty())
    parts.push_back(counted(run.stages.size(), "stage") +
                    (run.chunks > 1 ? fmt::format(" of {} chunks", run.chunks) : ""));
  if (run.replicas > 1) parts.push_back(counted(run.replicas, "replica"));
  if (run.micro_batches > 0) parts.push_back(counted(run.micro_batches, "micro-batch"));
  if (const auto named = builtin_schedule_of(run)) parts.emplace_back(name_of(named->kind));
  if (run.step_s > 0) parts.push_back(fmt::format("{} a step", format_seconds(run.step_s)));
  return fmt::format("{}. From {}{}.", capitalised(join(parts, ", ")),
                     run.steps > 0 ? counted(run.steps, "step") + " of " : "", run.source);
}

std::vector<Strings> run_table(const MeasuredRun& run) {
  std::vector<Strings> rows = {{"stage", "forward", "backward",
                                run.micro_batches > 0 ? "for a micro-batch" : "for a step", "in flight", "peak", ""}};
  for (const StageId id : run.stages.ids()) {
    PieceTimes sum;
    for (const PieceId piece : run.pieces.ids()) {
      if (run.stage_of_piece[piece] != id || !run.pieces[piece]) continue;
      sum.forward += run.pieces[piece]->forward;
      sum.backward += run.pieces[piece]->backward;
    }
    const MeasuredStage& stage = run.stages[id];
    const auto time = [&](double seconds) { return run.load_s(id) > 0 ? format_seconds(seconds) : "-"; };
    const int in_flight = run.timeline.stages.empty() ? 0 : run.timeline.stages[id].peak_in_flight;
    Strings remarks;
    if (id == run.slowest_stage()) remarks.emplace_back("slowest");
    if (stage.slowness > 1) remarks.push_back(fmt::format("one rank takes {:.2f} times that", stage.slowness));
    if (stage.ran_out) remarks.emplace_back("ran out of memory");
    rows.push_back({std::to_string(id.index), time(sum.forward), time(sum.backward), time(sum.forward + sum.backward),
                    in_flight > 0 ? std::to_string(in_flight) : "-",
                    stage.peak_bytes > 0 ? format_bytes(stage.peak_bytes) : "-", join(remarks, "; ")});
  }
  return rows;
}

void add_run_findings(Page& page, const MeasuredRun& run) {
  page.note(run_heading(run));
  page.skip(6);
  for (const Problem& problem : run.problems)
    page.item(std::string(name_of(problem.severity)), severity_color(problem.severity, page.palette()),
              problem.message);
  if (run.losses.empty() && run.slowest_stage()) page.paragraph("Nothing held it back but its schedule.");
  page.skip(8);
}

void add_run_table(Page& page, const MeasuredRun& run) {
  if (!run.stages.empty()) page.table(run_table(run), kRunAlignment, 128);
}

Drawing draw_run(const MeasuredRun& run, double width, const Palette& palette) {
  constexpr double kMargin = 20;
  Page page(width - (2 * kMargin), kMargin, palette);
  page.paragraph("Measured run", {palette.ink, {20, true}});
  add_run_findings(page, run);
  if (!run.timeline.stages.empty())
    page.add(draw_timeline_with_tips(
        run.timeline, {{page.width(), timeline_height(run.stages.size())}, 0, run.timeline.length}, palette));
  add_run_table(page, run);
  return page.finish();
}

}  // namespace stagecut
