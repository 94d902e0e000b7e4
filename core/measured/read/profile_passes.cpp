#include <cmath>
#include <ranges>

#include "core/base/lists.h"
#include "core/measured/read/profile.h"

// Finds the forward and backward passes in a trace. Operators are grouped into passes by the schedule's annotations if
// there are any, and otherwise by their kinds and the transfers between them. Each group is then timed by its own work,
// so that waiting for a neighbour is left out.

namespace stagecut {
namespace {

using Op = Profile::Op;
using enum Profile::OpKind;

/// The operators that no other encloses, on the threads that run the model.
std::vector<Op> outermost_ops(std::deque<Op> ops) {
  std::set<int> model_threads;
  for (const Op& op : ops) {
    if (op.kind == Backward || op.kind == Transfer) model_threads.insert(op.thread);
  }
  std::ranges::sort(ops, {}, [](const Op& op) { return std::pair(op.start, -op.seconds); });
  std::map<int, double> busy_until;
  std::vector<Op> outermost;
  for (const Op& op : ops) {
    if (!model_threads.empty() && !model_threads.contains(op.thread)) continue;
    // Its middle tells, since rounding can put its end just past that of an operator around it.
    const auto [until, is_new] = busy_until.try_emplace(op.thread, op.end());
    if (!is_new && op.start + (op.seconds / 2) < until->second) continue;
    until->second = op.end();
    outermost.push_back(op);
  }
  return outermost;
}

std::span<const Op> ops_within(std::span<const Op> ops, TimeSpan span) {
  return {std::ranges::lower_bound(ops, span.start, {}, &Op::start),
          std::ranges::lower_bound(ops, span.end, {}, &Op::start)};
}

/// When a pass ran, given its work, which is sorted and not empty. A tiny operator can run long before the pass proper
/// or long after it, across a wait. So gaps within the first and the last hundredth of the work are closed up.
TimeSpan span_of_work(const std::vector<TimeSpan>& work) {
  double total = 0;
  for (const TimeSpan& each : work) total += each.end - each.start;
  TimeSpan span{work.front().start, work.back().end};
  double done = 0;
  for (const TimeSpan& each : work) {
    if (done <= 0.01 * total) span.start = each.start - done;
    done += each.end - each.start;
    if (done < 0.99 * total) continue;
    span.end = std::max(each.end + (total - done), span.start);
    break;
  }
  return span;
}

/// Times the operators of a pass: by the kernels that they launch, if the trace has any.
class PassTimer {
 public:
  explicit PassTimer(Profile& profile) : kernels_(profile.kernels), launches_(profile.launches) {
    std::ranges::sort(profile.kernels, {}, &Profile::Correlated::correlation);
    std::ranges::sort(profile.launches, {}, &Profile::Correlated::start);
  }

  /// The pass that consists of `ops`. If they do no work, it takes no time and lies at `otherwise`.
  RecordedPass timed(const Action& action, std::span<const Op> ops, double otherwise) const {
    std::vector<TimeSpan> work;
    for (const Op& op : ops) {
      if (kernels_.empty() && op.kind != Transfer) work.push_back({op.start, op.end()});
    }
    if (!ops.empty()) add_kernels({ops.front().start, ops.back().end()}, work);
    if (work.empty()) return {action, otherwise, otherwise};
    std::ranges::sort(work, {}, &TimeSpan::start);
    const TimeSpan span = span_of_work(work);
    return {action, span.start, span.end};
  }

 private:
  void add_kernels(TimeSpan launched, std::vector<TimeSpan>& work) const {
    auto launch = std::ranges::lower_bound(launches_, launched.start, {}, &Profile::Correlated::start);
    for (; launch != launches_.end() && launch->start <= launched.end; ++launch) {
      for (const auto& kernel :
           std::ranges::equal_range(kernels_, launch->correlation, {}, &Profile::Correlated::correlation))
        work.push_back({kernel.start, kernel.start + kernel.seconds});
    }
  }

  const std::deque<Profile::Correlated>& kernels_;
  const std::deque<Profile::Correlated>& launches_;
};

/// An annotation includes the wait for its input, so its pass is its longest stretch without a transfer.
std::span<const Op> longest_stretch(std::span<const Op> ops) {
  std::span<const Op> longest;
  double longest_s = -1;
  for (auto start = ops.begin(); start != ops.end();) {
    const auto end = std::ranges::find(start, ops.end(), Transfer, &Op::kind);
    double seconds = 0;
    for (const Op& op : std::span(start, end)) seconds += op.seconds;
    if (seconds > longest_s) {
      longest = std::span(start, end);
      longest_s = seconds;
    }
    start = end == ops.end() ? end : end + 1;
  }
  return longest;
}

/// A pass for each annotated action. Where one annotation covers a forward and a backward pass, its first autograd
/// operator parts the two.
void add_annotated_passes(const Profile& profile, std::span<const Op> ops, const PassTimer& timer, RecordedStep& step) {
  const auto start_of = [](const Profile::Annotation& each) { return each.span.start; };
  auto annotation = std::ranges::lower_bound(profile.annotations, step.start, {}, start_of);
  for (; annotation != profile.annotations.end() && annotation->span.start < step.end; ++annotation) {
    const std::span<const Op> own = ops_within(ops, annotation->span);
    const auto turn = annotation->actions.size() > 1 ? std::ranges::find(own, Backward, &Op::kind) : own.end();
    for (const Action& action : annotation->actions) {
      const bool is_second = annotation->actions.size() > 1 && action.pass != Pass::Forward;
      const auto part = is_second ? std::span(turn, own.end()) : std::span(own.begin(), turn);
      const double after = step.passes.empty() ? step.start : step.passes.back().end;
      step.passes.push_back(timer.timed(action, longest_stretch(part), std::max(after, annotation->span.end)));
    }
  }
}

/// A backward pass is a stretch of autograd's operators. A forward pass is a stretch of others, and ends with the last
/// one from which an arrow leads to a backward operator. A transfer ends either.
void add_inferred_passes(const Profile& profile, std::span<const Op> ops, const PassTimer& timer, RecordedStep& step) {
  const auto has_arrow = [&](const Op& op) {
    const auto arrow = std::ranges::lower_bound(profile.arrows, op.start);
    return profile.arrows.empty() || (arrow != profile.arrows.end() && *arrow <= op.end());
  };
  std::optional<Pass> running;
  size_t first = 0;
  size_t end = 0;  // of the running pass, or where a forward pass could start
  const auto finish = [&] {
    if (running)
      step.passes.push_back(timer.timed({PieceId{}, *running, -1}, ops.subspan(first, end - first), ops[first].start));
    running.reset();
  };
  for (size_t at = 0; at < ops.size(); ++at) {
    const Op& op = ops[at];
    if (op.kind == Transfer || (op.kind == Collective && !running)) {
      finish();
      end = at + 1;
    } else if (op.kind == Backward || (op.kind == Plain && has_arrow(op))) {
      const Pass pass = op.kind == Backward ? Pass::Backward : Pass::Forward;
      if (running != pass) {
        finish();
        first = pass == Pass::Forward ? end : at;
      }
      running = pass;
      end = at + 1;
    }
  }
  finish();
}

/// Without arrows, every stretch of plain operators was taken for a forward pass, and most are housekeeping. Drops
/// those after the last backward pass, and those under a tenth (tuned) of the longest.
void drop_false_forwards(std::vector<RecordedPass>& passes) {
  const auto is_forward = [](const RecordedPass& pass) { return pass.action.pass == Pass::Forward; };
  const bool trains = !std::ranges::all_of(passes, is_forward);
  while (trains && is_forward(passes.back())) passes.pop_back();
  double longest_s = 0;
  for (const RecordedPass& pass : passes) longest_s = std::max(longest_s, is_forward(pass) ? pass.end - pass.start : 0);
  std::erase_if(passes,
                [&](const RecordedPass& pass) { return is_forward(pass) && pass.end - pass.start < longest_s / 10; });
}

/// A profiler without a schedule marks no steps, so each ends with the optimizer.
std::vector<RecordedStep> steps_between_updates(std::vector<double> ends, std::span<const Op> ops) {
  std::ranges::sort(ends);
  ends.push_back(std::nextafter(ops.back().end(), HUGE_VAL));
  std::vector<RecordedStep> steps;
  for (const double end : ends)
    steps.push_back({length(steps), steps.empty() ? ops.front().start : steps.back().end, end});
  return steps;
}

}  // namespace

std::vector<RecordedStep> steps_in(Profile& profile) {
  const std::vector<Op> ops = outermost_ops(std::move(profile.ops));
  const bool names_pieces = !profile.annotations.empty() && profile.annotations.front().actions.front().piece;
  if (ops.empty() || (!names_pieces && std::ranges::count(ops, Transfer, &Op::kind) == 0)) return {};
  std::ranges::sort(profile.arrows);
  std::ranges::sort(profile.annotations, {}, [](const Profile::Annotation& each) { return each.span.start; });
  std::vector<RecordedStep> steps =
      profile.steps.empty() ? steps_between_updates(profile.optimizer_ends, ops) : profile.steps;
  std::ranges::sort(steps, {}, &RecordedStep::start);
  const PassTimer timer(profile);
  for (int i = 0; i < length(steps); ++i) {
    RecordedStep& step = steps[i];
    step.end = std::max(step.start, i + 1 < length(steps) ? std::min(step.end, steps[i + 1].start) : step.end);
    const std::span<const Op> own = ops_within(ops, {step.start, step.end});
    if (profile.annotations.empty()) {
      add_inferred_passes(profile, own, timer, step);
      if (profile.arrows.empty()) drop_false_forwards(step.passes);
    } else {
      add_annotated_passes(profile, own, timer, step);
    }
  }
  return steps;
}

}  // namespace stagecut
