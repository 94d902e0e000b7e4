#include "core/cost/lifetimes.h"

#include "core/base/lists.h"

namespace stagecut {
namespace {

/// Who makes and who frees a storage.
enum class Tenure : uint8_t {
  Own,       ///< the segment makes it and frees it
  Borrowed,  ///< it is there before the segment starts, and afterwards
  HandedOn,  ///< the segment makes it, and the piece frees it
};

/// Follows the level of memory through some passes, one after another.
class MemoryWalk {
 public:
  MemoryWalk(const Routine& routine, const Table<BufferId, Tenure>& tenures, const std::vector<bool>& left_out,
             std::initializer_list<Pass> passes)
      : routine_(routine), tenures_(tenures), uses_(routine.buffers.size()) {
    for (const Pass pass : passes) {
      for (const Step& step : routine.steps) {
        if (!runs_in(step.phase, pass) || left_out[step.operation]) continue;
        for_each_storage(step, [&](BufferId storage) { uses_[storage].last = length(steps_); });
        steps_.emplace_back(pass, &step);
      }
    }
  }

  /// Runs the next of its passes, and returns how far that rises above the level at its start.
  double run(Pass pass) {
    const double start = own_bytes_ + handed_bytes_;
    double peak = start;
    for (; next_ < length(steps_) && steps_[next_].first == pass; ++next_) {
      const Step& step = *steps_[next_].second;
      for (const BufferId output : step.outputs) allocate(routine_.buffers[output].storage);
      peak = std::max(peak, own_bytes_ + handed_bytes_ + step.kernel.scratch_bytes);
      for_each_storage(step, [&](BufferId storage) { release_if_last(storage); });
    }
    return peak - start;
  }

  double own_bytes() const { return own_bytes_; }
  bool is_touched(BufferId storage) const { return uses_[storage].last >= 0; }
  bool is_live(BufferId storage) const { return uses_[storage].live; }

  /// The last step that reads a storage, if that is yet to run.
  const Step* later_reader(BufferId storage) const {
    return uses_[storage].last >= next_ ? steps_[uses_[storage].last].second : nullptr;
  }

 private:
  struct Use {
    int last = -1;
    bool live = false;
  };

  template <class Visit>
  void for_each_storage(const Step& step, const Visit& visit) const {
    for (const auto* buffers : {&step.inputs, &step.outputs}) {
      for (const BufferId id : *buffers) visit(routine_.buffers[id].storage);
    }
  }

  void allocate(BufferId storage) {
    if (tenures_[storage] == Tenure::Borrowed || uses_[storage].live) return;
    uses_[storage].live = true;
    double& level = tenures_[storage] == Tenure::Own ? own_bytes_ : handed_bytes_;
    level += routine_.buffers[storage].bytes;
  }

  void release_if_last(BufferId storage) {
    Use& use = uses_[storage];
    if (use.last != next_ || tenures_[storage] != Tenure::Own || !use.live) return;
    use.live = false;
    own_bytes_ -= routine_.buffers[storage].bytes;
  }

  const Routine& routine_;
  const Table<BufferId, Tenure>& tenures_;
  std::vector<std::pair<Pass, const Step*>> steps_;
  Table<BufferId, Use> uses_;
  int next_ = 0;
  double own_bytes_ = 0;
  double handed_bytes_ = 0;
};

/// A value that enters is borrowed, and one that leaves is handed on. Gradients go the other way, so for them it is the
/// reverse. A storage that both enters and leaves, through a view, stays borrowed.
Table<BufferId, Tenure> tenures_of(const LoweredSegment& lowered, std::span<const Port> ports) {
  const auto& buffers = lowered.routine.buffers;
  Table<BufferId, Tenure> tenures(buffers.size());
  const auto mark = [&](BufferId id, Tenure tenure) {
    if (id && buffers[id].owner == Owner::Piece && tenures[buffers[id].storage] != Tenure::Borrowed)
      tenures[buffers[id].storage] = tenure;
  };
  for (int i = 0; i < length(ports); ++i) {
    mark(lowered.port_buffers[i], ports[i].leaves ? Tenure::HandedOn : Tenure::Borrowed);
    mark(lowered.port_gradients[i], ports[i].leaves ? Tenure::Borrowed : Tenure::HandedOn);
  }
  return tenures;
}

/// `walk` has just run the forward pass.
void note_what_is_kept(const LoweredSegment& lowered, const MemoryWalk& walk, const Table<BufferId, Tenure>& tenures,
                       SegmentMemory& memory) {
  const auto& buffers = lowered.routine.buffers;
  memory.saved_bytes = walk.own_bytes();
  for (const BufferId id : buffers.ids()) {
    if (walk.is_live(id) && tenures[id] == Tenure::Own)
      memory.saved_by[walk.later_reader(id)->operation] += buffers[id].bytes;
  }
  for (int i = 0; i < length(lowered.port_buffers); ++i) {
    PortMemory& port = memory.ports.emplace_back();
    const Buffer& buffer = buffers[lowered.port_buffers[i]];
    if (buffer.owner != Owner::Piece || !walk.is_touched(buffer.storage)) continue;
    port.bytes = buffers[buffer.storage].bytes;
    port.gradient_bytes = lowered.port_gradients[i] ? buffer.bytes : 0;
    if (const Step* reader = walk.later_reader(buffer.storage)) port.kept_by = reader->operation;
  }
}

/// `walk` has just run the input half of the backward pass.
void note_what_is_deferred(const LoweredSegment& lowered, const MemoryWalk& walk, SegmentMemory& memory) {
  const auto& buffers = lowered.routine.buffers;
  memory.deferred_bytes = walk.own_bytes();
  for (int i = 0; i < length(memory.ports); ++i) {
    PortMemory& port = memory.ports[i];
    port.kept_for_weights = walk.later_reader(buffers[lowered.port_buffers[i]].storage) != nullptr;
    const BufferId gradient = lowered.port_gradients[i];
    if (gradient && buffers[gradient].storage == gradient && walk.later_reader(gradient) != nullptr)
      memory.deferred_bytes += port.gradient_bytes;
  }
}

}  // namespace

SegmentMemory memory_of(const LoweredSegment& lowered, std::span<const Port> ports, const std::vector<bool>& left_out) {
  const Routine& routine = lowered.routine;
  const Table<BufferId, Tenure> tenures = tenures_of(lowered, ports);
  SegmentMemory memory{.saved_by = std::vector<double>(left_out.size())};
  for (const Step& step : routine.steps) {
    if (step.phase == Phase::Forward && step.timing == Timing::Queued) memory.fetched_bytes += step.exchange->bytes;
  }

  MemoryWalk whole(routine, tenures, left_out, {Pass::Forward, Pass::Backward});
  memory.rise_bytes[Pass::Forward] = whole.run(Pass::Forward);
  note_what_is_kept(lowered, whole, tenures, memory);
  memory.rise_bytes[Pass::Backward] = whole.run(Pass::Backward);

  MemoryWalk halves(routine, tenures, left_out, {Pass::Forward, Pass::InputGrad, Pass::WeightGrad});
  halves.run(Pass::Forward);
  memory.rise_bytes[Pass::InputGrad] = halves.run(Pass::InputGrad);
  note_what_is_deferred(lowered, halves, memory);
  memory.rise_bytes[Pass::WeightGrad] = halves.run(Pass::WeightGrad);
  return memory;
}

}  // namespace stagecut
