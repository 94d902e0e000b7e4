#include "core/step/operator_steps.h"

#include <memory>

#include "core/base/lists.h"
#include "core/ops/registry.h"
#include "core/step/exchange_steps.h"
#include "core/step/parameter_steps.h"

namespace stagecut {
namespace {

/// Lets an operator's definition write its own steps for one rank, and then differentiates them one by one.
/// Together they count as one fused kernel: the main step bears its work, and what passes between them takes no memory.
class OperatorWriter final : public Lowering {
 public:
  OperatorWriter(RoutineWriter& writer, const LocalOperator& local)
      : writer_(writer),
        form_(local.form),
        strategy_(local.strategy),
        operands_(local.operands),
        local_{form_.call.op, form_.call.attrs, types_of(operands_), local.results, form_.call.results},
        work_(work_of(*form_.def, local_)),
        from_data_(local.from_data),
        measured_(local.measured) {
    work_.traits = form_.kernel;
  }

  std::vector<BufferId> write_forward() {
    const bool as_it_is = form_.def->lower == nullptr || strategy_.splits.empty();
    const std::vector<BufferId> results = as_it_is ? run(operands_, local_.attrs) : form_.def->lower(*this);
    const bool takes_memory = from_data_ && !form_.kernel.fused;
    for (const BufferId result : results) writer_[result].bytes = takes_memory ? writer_[result].type.bytes() : 0;

    Step& main = writer_.step(main_);
    main.kernel = forward_kernel(*form_.def, local_, work_);
    if (writer_.rules().training && form_.has_backward && work_.kept_bytes > 0) {
      state_ = writer_.add_buffer({.bytes = from_data_ ? work_.kept_bytes : 0, .content = Content::State});
      main.outputs.push_back(state_);
    }
    return results;
  }

  void write_backward() {
    for (const auto& [index, def] : written_ | std::views::reverse) {
      const Step forward = writer_.step(index);
      if (def == nullptr) {
        differentiate_exchange(index, forward);
      } else {
        differentiate(index, forward, *def);
      }
    }
  }

  const Call& whole() const override { return form_.call; }
  const Call& local() const override { return local_; }
  const Rule& rule() const override { return form_.rule; }
  const std::vector<BufferId>& inputs() const override { return operands_; }
  int64_t count(int factor) const override { return split_counts(form_.rule, strategy_)[factor]; }
  int64_t coordinate(int factor) const override { return coordinate_of(factor, writer_.shard()); }
  BufferId scalar(double value, DType dtype) override { return writer_.add_scalar(value, dtype); }

  BufferId emit(std::string_view op, std::vector<BufferId> operands, Attrs attrs) override {
    const OpDef& def = *find_op(op);
    Call call{std::string(def.name), std::move(attrs), types_of(operands), {}, 1};
    if (def.normalise != nullptr) def.normalise(call);
    call.outputs = {def.infer(call).front()};
    // If the operator itself never runs, the last step on its first operand stands for it.
    if (!has_run_ && operands.front() == operands_.front()) main_ = writer_.step_count();
    return add_compute(def, std::move(call), std::move(operands)).front();
  }

  std::vector<BufferId> run_as(std::string_view op, std::vector<BufferId> operands, Attrs attrs) override {
    main_ = writer_.step_count();
    has_run_ = true;
    return add_compute(*form_.def, {std::string(op), std::move(attrs), {}, local_.outputs}, std::move(operands));
  }

  BufferId synchronise(BufferId tensor, Role how) override {
    const Axes axes = axes_with_role(form_.rule, strategy_, Role::Synced);
    const Type type = writer_[tensor].type;
    Learning learning = learning_from({tensor});
    learning.learns = learning.learns && how == Role::Sum;
    const BufferId result = writer_.add_buffer({type}, learning);
    add_exchange(exchange_step({.motion = Motion::AllReduce,
                                .parallelism = writer_.rules().mesh.parallelism_of(axes),
                                .axes = axes,
                                .whole = type.shape,
                                .before = {{}, axes, how},
                                .bytes = type.bytes()},
                               Phase::Forward, tensor, result));
    return result;
  }

  BufferId exchange_halo(BufferId tensor, int factor, int dim, int64_t before, int64_t after) override {
    Axes axes;
    for (const Split& split : strategy_.splits) {
      if (split.dim == factor) axes.push_back(split.axis);
    }
    Ints neighbours = {-1, -1};  // shards
    for (const int other : group_along(axes, writer_.shard())) {
      const int64_t distance = coordinate_of(factor, other) - coordinate(factor);
      if (std::abs(distance) == 1) neighbours[distance > 0 ? 1 : 0] = other;
    }
    Type borders = writer_[tensor].type;
    Type widened = borders;
    borders.shape[dim] = before + after;
    widened.shape[dim] += before + after;
    Step step = exchange_step({.motion = Motion::AllGather,
                               .parallelism = writer_.rules().mesh.parallelism_of(axes),
                               .axes = axes,
                               .bytes = borders.bytes()},
                              Phase::Forward, tensor, writer_.add_buffer({widened}, learning_from({tensor})));
    step.op = "NeighborExchange";
    step.attrs = {{"axis", Ints{dim}}, {"widths", Ints{before, after}}, {"neighbours", neighbours}};
    const BufferId result = step.outputs.front();
    add_exchange(std::move(step));
    return result;
  }

 private:
  Types types_of(const std::vector<BufferId>& buffers) const {
    return mapped(buffers, [&](BufferId id) { return writer_[id].type; });
  }

  int64_t coordinate_of(int factor, int shard) const {
    int64_t place = 0;
    for (const Split& split : strategy_.splits) {
      if (split.dim == factor) place = (place * split.axis.size) + split.axis.coordinate(shard);
    }
    return place;
  }

  /// For a result that is computed from these operands. It has a gradient if any of them has. That gradient can wait if
  /// it leads only to weights: every operand can wait too, or has no gradient and does not come from the data.
  Learning learning_from(const std::vector<BufferId>& operands) const {
    Learning result{.can_wait = true};
    for (const BufferId operand : operands) {
      const Learning source = writer_.learning(operand);
      const bool is_harmless = !source.learns && (!from_data_ || writer_[operand].constant);
      result.learns = result.learns || source.learns;
      result.can_wait = result.can_wait && (source.can_wait || is_harmless);
    }
    return result;
  }

  std::vector<BufferId> add_compute(const OpDef& def, Call call, std::vector<BufferId> operands) {
    const Learning learning = learning_from(operands);
    std::vector<BufferId> results;
    for (const Type& type : call.outputs) {
      Buffer buffer{type};
      if (def.traffic == Traffic::Alias) buffer.storage = writer_[operands[results.size()]].storage;
      const bool learns = (learning.learns && is_float(type.dtype)) || (measured_ && def.name.empty());
      results.push_back(writer_.add_buffer(std::move(buffer), {learns, learning.can_wait}));
    }
    written_.emplace_back(writer_.step_count(), &def);
    writer_.add_step(
        {.op = std::move(call.op), .attrs = std::move(call.attrs), .inputs = std::move(operands), .outputs = results});
    return results;
  }

  void add_exchange(Step step) {
    written_.emplace_back(writer_.step_count(), nullptr);
    writer_.add_step(std::move(step));
  }

  /// Whether the shards that share statistics go on to different work, and so each get a term of their gradient.
  bool parts_after_synchronising() const {
    return std::ranges::any_of(form_.rule.outputs[0] | std::views::join,
                               [&](int factor) { return form_.rule.factors[factor].role == Role::Synced; });
  }

  void differentiate_exchange(int index, Step step) {
    const BufferId operand = step.inputs.front();
    const BufferId gradient = writer_.arrived_gradient(step.outputs.front());
    if (!gradient) return;
    const bool is_halo = step.exchange->motion != Motion::AllReduce;
    if (!is_halo && !parts_after_synchronising()) return writer_.set_gradient(operand, gradient, true);
    step.phase = writer_.gradient_phase(operand);
    step.inputs = {gradient};
    step.outputs = {writer_.gradient_to_write(operand)};
    if (is_halo) {
      step.op += "Grad";
      step.derivative = {.step = index, .result_gradients = step.inputs, .operand_gradients = step.outputs};
    }
    writer_.add_step(std::move(step));
  }

  std::vector<bool> learners(const std::vector<BufferId>& operands) const {
    return mapped(operands, [&](BufferId id) { return writer_.learning(id).learns; });
  }

  /// Writes the backward steps of the forward step at `index`. Only the main step's have a kernel that takes time.
  void differentiate(int index, const Step& forward, const OpDef& def) {
    std::vector<BufferId> results = forward.outputs;
    std::erase(results, state_);
    const auto gradients = mapped(results, [&](BufferId result) { return writer_.arrived_gradient(result); });
    const bool flows = std::ranges::count(gradients, BufferId{}) < length(gradients);
    const bool has_measured_time = measured_ && index == main_;
    if (!flows && !has_measured_time) return;

    const bool is_the_operator = index == main_ && has_run_;
    const Call call{forward.op, forward.attrs, types_of(forward.inputs), types_of(results)};
    std::vector<BackwardPart> parts =
        backward_parts(def, call, is_the_operator ? work_ : Work{}, learners(forward.inputs));
    if (index != main_) {
      for (BackwardPart& part : parts) part.kernel = {};
    } else if (!is_the_operator) {
      parts.front().kernel = backward_parts(*form_.def, local_, work_, learners(operands_)).front().kernel;
    }

    // All that the parts read is fetched first, so that a gather for the weight's part runs beside the input's.
    std::vector<Step> steps;
    for (const BackwardPart& part : parts) steps.push_back(reading_step(index, forward, part, gradients));
    const bool passes = def.traffic == Traffic::Alias || def.traffic == Traffic::PassBack;
    for (int i = 0; i < length(parts); ++i) {
      add_gradients(steps[i], forward, parts[i], passes && gradients.size() == 1 ? gradients.front() : BufferId{});
      writer_.add_step(std::move(steps[i]));
    }
  }

  /// A backward step with all that it reads.
  Step reading_step(int index, const Step& forward, const BackwardPart& part, const std::vector<BufferId>& gradients) {
    const auto can_wait = [&](int operand) { return writer_.learning(forward.inputs[operand]).can_wait; };
    const bool for_weights = !part.operands.empty() && std::ranges::all_of(part.operands, can_wait);
    Step step{.phase = for_weights ? Phase::WeightGrad : Phase::InputGrad,
              .op = forward.op + "Grad",
              .inputs = gradients,
              .kernel = part.kernel};
    const auto read = [&](BufferId value) { return step.inputs.emplace_back(writer_.kept(value, step.phase)); };
    Derivative derivative{.step = index, .result_gradients = gradients};
    for (int i = 0; i < length(forward.inputs); ++i) {
      derivative.operands.push_back(part.reads[i] ? read(forward.inputs[i]) : BufferId{});
      // A fused kernel holds the node's own operand in place of what was made from it.
      const bool was_replaced = index == main_ && i < length(operands_) && operands_[i] != forward.inputs[i];
      if (part.reads[i] && was_replaced) read(operands_[i]);
    }
    if (part.reads_result) derivative.result = read(forward.outputs.front());
    if (index == main_ && state_) derivative.state = read(state_);
    std::erase(step.inputs, BufferId{});
    step.derivative = std::move(derivative);
    return step;
  }

  /// Gives a backward step the gradients that it writes. `passed` is the gradient that it hands on unchanged, if any.
  void add_gradients(Step& step, const Step& forward, const BackwardPart& part, BufferId passed) {
    step.derivative->operand_gradients.resize(forward.inputs.size());
    for (const int i : part.operands) {
      const BufferId operand = forward.inputs[i];
      const BufferId gradient = writer_.gradient_to_write(operand, passed);
      step.derivative->operand_gradients[i] = gradient;
      step.outputs.push_back(gradient);
      if (!writer_.learning(operand).accumulates) continue;
      const Type& weight = writer_[operand].type;
      step.kernel.side_bytes += 2 * gradient_type(writer_.rules(), weight).bytes();  // it is read and written back
      // A product adds to the gradient as it goes. A lookup first fills a whole table with zeros and its few rows.
      if (form_.def->family == Family::Gather) step.kernel.scratch_bytes += weight.bytes();
    }
  }

  RoutineWriter& writer_;
  const Form& form_;
  const Strategy& strategy_;
  std::vector<BufferId> operands_;
  Call local_;
  Work work_;
  bool from_data_;
  bool measured_;
  std::vector<std::pair<int, const OpDef*>> written_;  ///< its forward steps, and no definition for an exchange
  int main_ = -1;                                      ///< the step that bears the operator's work
  bool has_run_ = false;                               ///< the main step is the operator itself
  BufferId state_;
};

}  // namespace

std::vector<BufferId> write_operator(RoutineWriter& writer, const LocalOperator& local) {
  const auto steps = std::make_shared<OperatorWriter>(writer, local);
  std::vector<BufferId> results = steps->write_forward();
  writer.on_the_way_back([steps] { steps->write_backward(); });
  return results;
}

}  // namespace stagecut
