#include "core/step/writer.h"

#include <utility>

namespace stagecut {

BufferId RoutineWriter::add_buffer(Buffer buffer, Learning learning) {
  const BufferId id = routine_.buffers.add(std::move(buffer));
  if (!routine_.buffers[id].storage) routine_.buffers[id].storage = id;
  notes_.add({learning});
  return id;
}

BufferId RoutineWriter::add_scalar(double value, DType dtype) {
  return add_buffer({.type = {{}, dtype}, .constant = value});
}

void RoutineWriter::add_step(Step step) {
  step.operation = operation_;
  std::vector<Step>& steps = step.phase == Phase::WeightGrad ? weight_steps_ : routine_.steps;
  steps.push_back(std::move(step));
}

void RoutineWriter::release_weight_steps() {
  for (Step& step : weight_steps_) routine_.steps.push_back(std::move(step));
  weight_steps_.clear();
}

void RoutineWriter::on_the_way_back(std::function<void()> write_backward) {
  if (rules_.training) way_back_.emplace_back(operation_, std::move(write_backward));
}

void RoutineWriter::go_back(int operation) {
  serve(operation);
  while (!way_back_.empty() && way_back_.back().first == operation) {
    const std::function<void()>& write_backward = way_back_.back().second;
    write_backward();
    way_back_.pop_back();
  }
}

Phase RoutineWriter::gradient_phase(BufferId value) const {
  return notes_[value].learning.can_wait ? Phase::WeightGrad : Phase::InputGrad;
}

BufferId RoutineWriter::arrived_gradient(BufferId value) const {
  return notes_[value].gradient_arrived ? notes_[value].gradient : BufferId{};
}

BufferId RoutineWriter::gradient_to_write(BufferId value, BufferId passed) {
  if (const BufferId known = notes_[value].gradient) {
    // A second term must not be added into memory that another gradient still uses.
    routine_.buffers[known].storage = known;
    notes_[value].gradient_arrived = true;
    return known;
  }
  const Buffer& forward = routine_.buffers[value];
  Buffer gradient{forward.type, forward.bytes, Content::Gradient, forward.owner, {}, forward.version};
  if (passed && routine_.buffers[passed].bytes == forward.bytes) gradient.storage = routine_.buffers[passed].storage;
  set_gradient(value, add_buffer(std::move(gradient)), true);
  return notes_[value].gradient;
}

void RoutineWriter::set_gradient(BufferId value, BufferId gradient, bool arrived) {
  notes_[value].gradient = gradient;
  notes_[value].gradient_arrived = arrived;
}

void RoutineWriter::drop_result_of_last_step() {
  notes_[routine_.steps.back().outputs.front()].dropped_by = step_count() - 1;
}

void RoutineWriter::drop_results_from(int first_step) {
  for (int index = first_step; index < step_count(); ++index) {
    for (const BufferId output : routine_.steps[index].outputs) {
      notes_[output].dropped_by = index;
      notes_[output].recomputed = true;
    }
  }
}

void RoutineWriter::recompute(const std::vector<bool>& operations) {
  const int count = step_count();
  for (int index = 0; index < count && routine_.steps[index].phase == Phase::Forward; ++index) {
    const Step& forward = routine_.steps[index];
    const bool fetches_weight = forward.exchange && forward.exchange->bucketed;
    if (operations[forward.operation] && !fetches_weight) redo(index, Phase::Recompute);
  }
  // What was gathered and dropped the first time is dropped again, unless it is a weight.
  for (Notes& notes : notes_) {
    if (notes.dropped_by >= 0 && !notes.recomputed && !routine_.steps[notes.dropped_by].exchange->bucketed)
      notes.redone = {};
  }
}

BufferId RoutineWriter::kept(BufferId value, Phase phase) {
  if (notes_[value].recomputed) phase = Phase::Recompute;
  if (const int maker = notes_[value].dropped_by; maker >= 0 && !notes_[value].redone) {
    redo(maker, phase);
    Timing& timing = routine_.steps.back().timing;
    if (timing == Timing::Blocking && phase == Phase::WeightGrad) timing = Timing::Beside;
  }
  const Notes& notes = notes_[value];
  if (!notes.redone) return value;
  Phase& redone_in = routine_.steps[notes.redone_by].phase;
  redone_in = std::min(redone_in, phase);  // it must be there for the earlier of two readers
  return notes.redone;
}

void RoutineWriter::redo(int index, Phase phase) {
  Step again = routine_.steps[index];
  again.phase = phase;
  const std::vector<BufferId> operands = again.inputs;
  for (BufferId& input : again.inputs) input = kept(input, phase);
  for (BufferId& output : again.outputs) {
    Buffer copy = routine_.buffers[output];
    const BufferId viewed = std::exchange(copy.storage, {});
    copy.owner = Owner::Routine;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (routine_.buffers[operands[i]].storage == viewed) copy.storage = routine_.buffers[again.inputs[i]].storage;
    }
    const BufferId redone = add_buffer(std::move(copy));
    notes_[output].redone = redone;
    notes_[output].redone_by = step_count();
    output = redone;
  }
  routine_.steps.push_back(std::move(again));
}

Routine RoutineWriter::finish() && {
  release_weight_steps();
  return std::move(routine_);
}

}  // namespace stagecut
