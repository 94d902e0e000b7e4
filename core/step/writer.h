#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "core/step/rules.h"
#include "core/step/step.h"

namespace stagecut {

/// What the backward pass must know of a forward buffer.
struct Learning {
  bool learns = false;       ///< it has a gradient
  bool can_wait = false;     ///< no earlier piece waits for that gradient
  bool accumulates = false;  ///< that gradient is a parameter's, and is added up over the micro-batches
};

/// Appends steps to a routine, as a framework's autograd would run them: each part of the forward pass leaves a note of
/// how to go back through it, and `go_back` follows those notes in reverse.
class RoutineWriter {
 public:
  /// Notes of how to go back, each with the operation that it is for.
  using WayBack = std::vector<std::pair<int, std::function<void()>>>;

  /// Operators that need to know which part they hold are written for `shard`.
  explicit RoutineWriter(const StepRules& rules, int shard = 0) : rules_(rules), shard_(shard) {}

  const StepRules& rules() const { return rules_; }
  int shard() const { return shard_; }
  Buffer& operator[](BufferId id) { return routine_.buffers[id]; }
  Step& step(int index) { return routine_.steps[index]; }
  int step_count() const { return static_cast<int>(routine_.steps.size()); }
  Learning learning(BufferId id) const { return notes_[id].learning; }

  /// The steps from now on serve this operation.
  void serve(int operation) { operation_ = operation; }

  /// A buffer with no storage has its own.
  BufferId add_buffer(Buffer buffer, Learning learning = {});
  BufferId add_scalar(double value, DType dtype);

  /// Weight gradients are held back until `release_weight_steps`, so that traffic can be started before them.
  void add_step(Step step);
  void release_weight_steps();

  /// Leaves a note of how to go back through what was just written for the operation in hand.
  void on_the_way_back(std::function<void()> write_backward);
  /// Follows the notes of one operation, which must be the last that has any.
  void go_back(int operation);
  /// Hands over the notes so far, for the caller to follow when it likes.
  WayBack take_way_back() { return std::exchange(way_back_, {}); }

  /// The phase in which this buffer's gradient is worked on.
  Phase gradient_phase(BufferId value) const;
  /// Its gradient, or none if nothing has flowed into it so far.
  BufferId arrived_gradient(BufferId value) const;
  /// Its gradient, for a step to write. If that is the only such step and hands on `passed` as it is, the two share
  /// their storage.
  BufferId gradient_to_write(BufferId value, BufferId passed = {});
  /// Says which buffer holds its gradient, and whether something has flowed into that already.
  void set_gradient(BufferId value, BufferId gradient, bool arrived);

  /// The result of the last step is not kept. If the backward pass needs it, that step runs again.
  void drop_result_of_last_step();
  /// The same for all steps from this one on, which then count as recomputation.
  void drop_results_from(int first_step);
  /// Runs the forward steps of these operations again. The backward pass then reads the new results.
  void recompute(const std::vector<bool>& operations);
  /// The buffer in which a backward step of `phase` finds a forward value. If the value was dropped, this first writes
  /// the steps that make it again.
  BufferId kept(BufferId value, Phase phase);

  Routine finish() &&;

 private:
  struct Notes {
    Learning learning;
    BufferId gradient;
    bool gradient_arrived = false;
    int dropped_by = -1;      ///< the step that makes it, if it is not kept
    bool recomputed = false;  ///< making it again is recomputation, and no mere second gather
    BufferId redone;          ///< the same value, computed again
    int redone_by = -1;
  };

  /// Appends a copy of the forward step at `index`, with new buffers for its results.
  void redo(int index, Phase phase);

  const StepRules& rules_;
  int shard_;
  int operation_ = 0;
  Routine routine_;
  Table<BufferId, Notes> notes_;
  WayBack way_back_;
  std::vector<Step> weight_steps_;
};

}  // namespace stagecut
