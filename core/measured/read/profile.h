#pragma once

#include <deque>
#include <set>
#include <vector>

#include "core/base/json.h"
#include "core/measured/read/stream.h"
#include "core/measured/recording.h"

// Reads torch.profiler's trace of one rank.
namespace stagecut {

struct TimeSpan {
  double start = 0;
  double end = 0;
};

/// What is kept of a trace's events. There may be tens of millions, so each takes only some twenty bytes.
struct Profile {
  enum class OpKind : uint8_t { Plain, Backward, Transfer, Collective };

  struct Op {
    double start = 0;
    float seconds = 0;
    uint16_t thread = 0;
    OpKind kind = OpKind::Plain;

    double end() const { return start + seconds; }
  };

  /// A kernel, or the call that launches it. The two have the same `correlation`.
  struct Correlated {
    double start = 0;
    float seconds = 0;
    uint32_t correlation = 0;
  };

  /// Passes as a schedule names them: one, or a forward and a backward that it overlaps.
  struct Annotation {
    TimeSpan span;
    std::vector<Action> actions;
  };

  std::deque<Op> ops;
  std::deque<Correlated> launches;
  std::deque<Correlated> kernels;  ///< without NCCL's, which include waiting
  std::deque<double> arrows;       ///< when forward operators start that have a backward one
  std::vector<Annotation> annotations;
  std::vector<RecordedStep> steps;
  std::vector<double> optimizer_ends;
  std::vector<int64_t> threads;       ///< the trace's ids, which `Op::thread` indexes
  std::set<std::string> collectives;  ///< their names, to say what a run that is no pipeline is
  double peak_bytes = 0;

  void add(const EventFields& event);
  bool is_empty() const { return ops.empty() && steps.empty() && annotations.empty(); }
};

/// The steps with their passes, which are timed by their kernels if there are any. Empty if the trace shows no
/// pipeline: neither a transfer nor a named piece. Sorts the profile's lists, and consumes its `ops`.
std::vector<RecordedStep> steps_in(Profile& profile);

/// Adds the rank. `header` is the trace without its events. Throws an Error if it is no pipeline.
void add_profile(Profile profile, const Field& header, std::string_view file_name, Recording& recording);

}  // namespace stagecut
