#include "tests/core/proof/rank.h"

#include "core/base/error.h"
#include "core/base/lists.h"
#include "tests/core/proof/backward.h"
#include "tests/core/proof/slices.h"

namespace stagecut::test {
namespace {

bool are_close(const Values& found, const Values& wanted) {
  return std::ranges::equal(found, wanted,
                            [](double a, double b) { return std::abs(a - b) <= 1e-6 * (1 + std::abs(b)); });
}

}  // namespace

Rank::Rank(const Solution& solution, Program program, const Exercise& exercise)
    : setup_(solution.plan.setup), flow_(solution.costs->flow), exercise_(exercise), program_(std::move(program)) {
  for (const auto& [piece, pass, micro_batch] : setup_.schedule->orders[program_.stage]) {
    const std::vector<ProgramPart>& parts = std::ranges::find(program_.pieces, piece, &PieceProgram::piece)->parts;
    for (int turn = 0; turn < length(parts); ++turn) {
      const ProgramPart& part = parts[pass == Pass::Forward ? turn : length(parts) - 1 - turn];
      for (const Step& step : part.routine.steps) {
        if (runs_in(step.phase, pass)) turns_.push_back({&part, &step, piece, micro_batch});
      }
    }
  }
  for (const ProgramPart& part : program_.updates) {
    for (const Step& step : part.routine.steps) turns_.push_back({&part, &step});
  }
}

Values& Rank::memory_of(BufferId id) {
  const Turn& turn = turns_[next_];
  const Buffer& buffer = routine().buffers[id];
  if (buffer.owner == Owner::Routine) return of_routines_[{turn.part, turn.micro_batch, id}];
  if (buffer.owner == Owner::Piece) return of_pieces_[{turn.piece, turn.micro_batch, buffer.version, buffer.content}];
  return of_rank_[{buffer.version, buffer.content}];
}

Values Rank::slice_of_whole(const Values& whole, VersionId version) const {
  return slice_for(whole, flow_.tensor(version).type.shape, flow_.layout(version), position());
}

Values Rank::as_stored(const Values& whole, VersionId version, int level) const {
  const StoredTensor stored(flow_.rules, flow_.tensor(version), flow_.layout(version));
  Values slice = slice_of_whole(whole, version);
  if (!stored.is_dealt_from(level)) return slice;
  slice.resize(stored.padded_length());
  return slice_for(slice, {stored.padded_length()}, stored.share_layout(), position());
}

Values Rank::read(BufferId id) {
  const Buffer& buffer = routine().buffers[id];
  if (buffer.constant) return {*buffer.constant};
  Values& values = memory_of(id);
  if (!values.empty()) return values;
  if (buffer.content == Content::Gradient) return Values(buffer.type.elements());
  if (buffer.owner == Owner::Rank)
    return values = as_stored(exercise_.weights.at(flow_.tensor(buffer.version).name), buffer.version, 3);
  if (buffer.owner != Owner::Piece || flow_.tensor(buffer.version).kind != TensorKind::Input)
    fail("{} on rank {} reads what no step has written", step().op, program_.rank);
  return slice_of_whole(exercise_.micro_batches[exercise_index(micro_batch())].at(flow_.tensor(buffer.version).name),
                        buffer.version);
}

void Rank::finish(const std::vector<Values>& results) {
  for (int i = 0; i < length(step().outputs); ++i) {
    const Buffer& buffer = routine().buffers[step().outputs[i]];
    if (buffer.content != Content::State && length(results.at(i)) != buffer.type.elements())
      fail("{} gives {} elements for {}", step().op, results[i].size(), shape_text(buffer.type));
    Values& values = memory_of(step().outputs[i]);
    if (buffer.content == Content::Gradient && !values.empty()) {
      std::ranges::transform(values, results[i], values.begin(), std::plus());
    } else {
      values = results[i];
    }
  }
  ++next_;
}

void Rank::compute() {
  if (step().kind == StepKind::Update) {
    const Values gradient = applied_gradients_[routine().buffers[step().inputs[1]].version] = read(step().inputs[1]);
    return finish({updated(read(step().inputs[0]), gradient)});
  }
  if (step().op != "LossGradient")
    return finish(run_computation(routine(), step(), [&](BufferId id) { return read(id); }));
  const VersionId output = routine().buffers[step().outputs[0]].version;
  Values gradient = slice_of_whole(exercise_.output_weights.at(flow_.tensor(output).name), output);
  for (double& value : gradient) value /= static_cast<double>(step().attrs.integer("divisor"));
  finish({gradient});
}

std::string Rank::compare(const Outcome& expected, std::set<std::string>& seen) const {
  const auto differs = [&](std::string_view what, VersionId version) {
    return fmt::format("{}{} differs on rank {}", what, flow_.tensor(version).name, program_.rank);
  };
  for (const auto& [key, values] : of_pieces_) {
    const auto& [piece, micro_batch, version, content] = key;
    const Tensor& tensor = flow_.tensor(version);
    if (!tensor.is_output || content != Content::Value) continue;
    seen.insert(tensor.name);
    if (!are_close(values, slice_of_whole(expected.outputs[exercise_index(micro_batch)].at(tensor.name), version)))
      return differs("", version);
  }
  for (const auto& [version, gradient] : applied_gradients_) {
    seen.insert(flow_.tensor(version).name);
    if (!are_close(gradient, as_stored(expected.gradients.at(flow_.tensor(version).name), version, 1)))
      return differs("the gradient of ", version);
  }
  for (const auto& [key, values] : of_rank_) {
    const auto& [version, content] = key;
    const Named& weights = setup_.training ? expected.weights : exercise_.weights;
    if (content == Content::Value && !are_close(values, as_stored(weights.at(flow_.tensor(version).name), version, 3)))
      return differs("the new ", version);
  }
  return "";
}

}  // namespace stagecut::test
