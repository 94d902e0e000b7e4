#include "core/learn/locks.h"

#include "core/base/lists.h"
#include "core/schedule/schedules.h"

namespace stagecut {
namespace {

/// An option's value for comparing. Files are compared by their text, whatever their names.
Strings stated_value(const Option& option, Request request) {
  const bool has_text = option.kind == OptionKind::File && !option.attachment(request).text.empty();
  return has_text ? Strings{option.attachment(request).text} : option.get(request);
}

/// Whether the pieces lie on the stages in a loop or in a V.
bool has_built_in_placement(const Setup& setup) {
  const auto is_looped = [&](PieceId piece) { return setup.stage_of(piece).index == piece.index % setup.stages; };
  return std::ranges::all_of(setup.piece_ids(), is_looped) ||
         setup.schedule->stage_of_piece == zigzag_placement(setup.stages, setup.chunks);
}

}  // namespace

// The student's free settings are put on the starting board. Whatever still differs was changed by other means.
Strings changed_locks(const LessonStep& step, const Board& start, const Board& now) {
  Board expected = start;
  // A V needs two chunks, which bring their own schedule. Both stay if the student goes back to a loop.
  if (step.allows("placement") && start.chunks == 1 && now.chunks == 2) set_board_option(expected, "placement", "v");
  Strings changed;
  for (const auto& [name, value] : board_options(now)) {
    if (board_option(expected, name) == value) continue;
    if (name == "order") {
      const bool chose_a_schedule = !now.order && step.allows("schedule");
      const bool only_reordered =
          step.allows(name) && run_board(expected).schedule.stage_of_piece == run_board(now).schedule.stage_of_piece;
      if (!chose_a_schedule && !only_reordered) changed.push_back(name);
    } else if (step.allows(name)) {
      set_board_option(expected, name, value);
    } else if (name == "schedule" && step.allows("chunks") && now.chunks != expected.chunks) {
      set_board_option(expected, "chunks", board_option(now, "chunks"));  // which may bring the schedule's relative
      if (expected.schedule != now.schedule) changed.push_back(name);
    } else {
      changed.push_back(name);
      if (name == "stages") break;  // lists of times would not fit
    }
  }
  return step.controls ? changed : Strings();
}

Strings changed_locks(const LessonStep& step, const Solution& start, const Solution& now) {
  const Setup& was = start.plan.setup;
  const Setup& setup = now.plan.setup;
  const auto stated_anew = [&](std::string_view name) {
    const Option& option = find_option(name);
    return stated_value(option, start.plan.request) != stated_value(option, now.plan.request);
  };
  Strings changed;
  // A difference counts unless the step allows one of these controls. It is named after the first.
  const auto check = [&](bool differs, std::initializer_list<std::string_view> controls) {
    const auto allowed = [&](std::string_view control) { return step.allows(control); };
    if (differs && std::ranges::none_of(controls, allowed)) changed.emplace_back(*controls.begin());
  };
  const bool keeps_placement = setup.schedule->stage_of_piece == was.schedule->stage_of_piece ||
                               (step.allows("schedule") && has_built_in_placement(setup));
  const bool reorders = !setup.schedule_kind && keeps_placement;
  const bool recounts = was.micro_batches != setup.micro_batches;
  check(was.stages != setup.stages, {"stages"});
  check(was.shards != setup.shards, {"shards", "devices"});
  check(was.chunks != setup.chunks, {"chunks", "schedule", "stages"});
  check(recounts && (stated_anew("micro-batches") || stated_anew("global-batch") || stated_anew("schedule-file")),
        {"micro-batches", "global-batch"});
  check(setup.schedule_kind && setup.schedule_kind != was.schedule_kind && stated_anew("schedule"), {"schedule"});
  check(reorders && *setup.schedule != *was.schedule, {"order", "schedule-file"});
  check(!setup.schedule_kind && !reorders, {"schedule-file"});
  const bool same_nodes = start.graph->nodes.size() == now.graph->nodes.size();
  check(same_nodes && was.pieces() == setup.pieces() && start.plan.cut.pieces != now.plan.cut.pieces,
        {"cut", "layers", "assign", "stages", "chunks"});
  check(stated_anew("pin") || (same_nodes && start.plan.strategies->of != now.plan.strategies->of),
        {"pin", "shards", "devices", "search"});
  check(stated_anew("recompute-layers") || stated_anew("recompute-modules"),
        {"recompute", "recompute-layers", "recompute-modules"});

  constexpr std::string_view kCheckedAbove =
      "stages devices chunks micro-batches global-batch schedule schedule-file cut layers assign labels pin "
      "recompute-layers recompute-modules";
  for (const Option& option : plan_options()) {
    const bool follows_the_run = option.name == "calibration" && start.run() != nullptr;
    if (!matches_any(kCheckedAbove, option.name) && !follows_the_run) check(stated_anew(option.name), {option.name});
  }
  return changed;
}

Strings faults_of(const Task& task, const Strings& locks, const Figures& figures) {
  Strings faults = mapped(locks, [](const std::string& name) { return name + " is locked, and was changed"; });
  append(faults, missed_goals(task, figures));
  return faults;
}

}  // namespace stagecut
