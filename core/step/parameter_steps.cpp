#include "core/step/parameter_steps.h"

#include "core/base/lists.h"
#include "core/step/exchange_steps.h"

namespace stagecut {
namespace {

/// The optimizer works in float32, or in the parameter's own type if that is wider.
DType master_type(DType parameter) {
  return bytes_of(parameter) > bytes_of(DType::Float32) ? parameter : DType::Float32;
}

/// For each element. Adam has two moments and SGD one, and a weight narrower than float32 also has a master copy. So a
/// 16-bit weight under Adam has 2 x 4 + 4 = 12 bytes.
double optimizer_bytes_each(const StepRules& rules, DType parameter) {
  const DType master = master_type(parameter);
  const int moments = rules.optimizer == Optimizer::Adam ? 2 : 1;
  const double moment_bytes = bytes_of(rules.optimizer_state == Width::Half ? DType::BFloat16 : master);
  return (moments * moment_bytes) + (bytes_of(parameter) < bytes_of(master) ? bytes_of(master) : 0);
}

}  // namespace

Type gradient_type(const StepRules& rules, Type parameter) {
  if (rules.gradients == Width::Fp32) parameter.dtype = master_type(parameter.dtype);
  return parameter;
}

StoredTensor::StoredTensor(const StepRules& rules, const Tensor& tensor, const Layout& layout, VersionId version)
    : rules_(rules),
      slice_(slice_of(tensor.type, layout)),
      gradient_(gradient_type(rules, slice_)),
      mirrors_(rules.mesh.mirrors_of(layout)),
      version_(version),
      trains_(rules.training && tensor.is_trainable()),
      cast_to_fp8_(tensor.cast_to_fp8),
      dealt_(tensor.kind == TensorKind::Parameter && !mirrors_.empty()) {}

int64_t StoredTensor::padded_length() const {
  return ceil_divide(slice_.elements(), size_of(mirrors_)) * size_of(mirrors_);
}

Layout StoredTensor::share_layout() const {
  Layout layout;
  int64_t run = padded_length();
  for (const Axis& axis : mirrors_) {
    run /= axis.size;
    layout.splits.push_back({0, run, axis});
  }
  return layout;
}

Type StoredTensor::share_of(const Type& type) const {
  return {{padded_length() / size_of(mirrors_)}, type.dtype};
}

Buffer StoredTensor::own_buffer(Content content) const {
  const Type& whole = content == Content::Value ? slice_ : gradient_;
  const bool dealt = is_dealt_from(content == Content::Value ? kDealsWeights : kDealsGradients);
  return {.type = dealt ? share_of(whole) : whole, .content = content, .owner = Owner::Rank, .version = version_};
}

double StoredTensor::updated_elements() const {
  return static_cast<double>((is_dealt_from(kDealsOptimizer) ? share_of(slice_) : slice_).elements());
}

/// One byte an element for the cast weight, and in training one more for its transpose. They are kept from one
/// micro-batch to the next, unless ZeRO 3 does not keep the weight itself.
double StoredTensor::fp8_copy_bytes() const {
  return cast_to_fp8_ && !is_dealt_from(kDealsWeights)
             ? (rules_.training ? 2 : 1) * static_cast<double>(slice_.elements())
             : 0;
}

StateBytes StoredTensor::state() const {
  StateBytes state{.weights = own_buffer(Content::Value).type.bytes() + fp8_copy_bytes()};
  if (!trains_) return state;
  state.gradients = own_buffer(Content::Gradient).type.bytes();
  if (rules_.offload == Offload::Optimizer) return state;
  state.optimizer = updated_elements() * optimizer_bytes_each(rules_, slice_.dtype);
  // An optimizer that works in float32 throughout first copies narrower gradients.
  const DType master = master_type(slice_.dtype);
  if (gradient_.dtype != master && rules_.optimizer_state == Width::Fp32)
    state.updating = updated_elements() * bytes_of(master);
  return state;
}

/// One kernel updates all parameters. It reads and writes the state, reads the gradient twice (to clip it, too) and
/// writes the weight. Offloaded, the gradient goes to the host and the weight comes back.
Kernel StoredTensor::optimizer_kernel() const {
  const double state_bytes = updated_elements() * optimizer_bytes_each(rules_, slice_.dtype);
  const double gradient_bytes = updated_elements() * bytes_of(gradient_.dtype);
  const double weight_bytes = updated_elements() * bytes_of(slice_.dtype);
  const double cast_bytes = 2 * fp8_copy_bytes();
  if (rules_.offload == Offload::None)
    return {.side_bytes = (2 * state_bytes) + (2 * gradient_bytes) + weight_bytes + cast_bytes};
  return {.side_bytes = gradient_bytes + cast_bytes,
          .host_link_bytes = gradient_bytes + weight_bytes,
          .host_bytes = (2 * state_bytes) + gradient_bytes};
}

Step StoredTensor::mirror_step(Motion motion, DType dtype, Phase phase, BufferId input, BufferId output) const {
  const bool sums = motion == Motion::AllReduce || motion == Motion::ReduceScatter;
  const bool deals = motion == Motion::ReduceScatter || motion == Motion::Slice;
  Exchange exchange{.motion = motion,
                    .parallelism = rules_.zero > 0 ? Parallelism::Replica : rules_.mesh.parallelism_of(mirrors_),
                    .axes = mirrors_,
                    .whole = {padded_length()},
                    .before = motion == Motion::AllGather ? share_layout() : Layout{{}, sums ? mirrors_ : Axes()},
                    .after = deals ? share_layout() : Layout(),
                    .bytes = Type{{padded_length()}, dtype}.bytes(),
                    .bucketed = true};
  Step step = exchange_step(std::move(exchange), phase, input, output);
  if (rules_.overlap.replica) step.timing = Timing::Queued;
  return step;
}

BufferId StoredTensor::write_use(RoutineWriter& writer) const {
  const Learning learning{.learns = trains_, .can_wait = true, .accumulates = trains_};
  BufferId weight = writer.add_buffer(own_buffer(Content::Value), learning);
  if (is_dealt_from(kDealsWeights)) {
    const BufferId share = weight;
    weight = writer.add_buffer({.type = slice_, .bytes = slice_.bytes(), .version = version_}, learning);
    writer.add_step(mirror_step(Motion::AllGather, slice_.dtype, Phase::Forward, share, weight));
    writer.drop_result_of_last_step();
  }
  if (!trains_) return weight;

  const BufferId stored = writer.add_buffer(own_buffer(Content::Gradient));
  if (!is_dealt_from(kDealsGradients)) {
    writer.set_gradient(weight, stored, false);
    return weight;
  }
  // One micro-batch's gradient is whole only until it is scattered.
  const BufferId whole =
      writer.add_buffer({gradient_, gradient_.bytes(), Content::Gradient, Owner::Routine, {}, version_});
  writer.set_gradient(weight, whole, false);
  writer.on_the_way_back(
      [&writer, weight,
       scatter = mirror_step(Motion::ReduceScatter, gradient_.dtype, Phase::WeightGrad, whole, stored)] {
        if (writer.arrived_gradient(weight)) writer.add_step(scatter);
      });
  return weight;
}

/// Returns the gradient of the part that this rank updates, summed over all ranks that have a term of it.
BufferId StoredTensor::write_gradient_sum(RoutineWriter& writer, const std::vector<StageId>& tied) const {
  BufferId gradient = writer.add_buffer(own_buffer(Content::Gradient));
  const Type part = is_dealt_from(kDealsOptimizer) ? share_of(gradient_) : gradient_;
  const auto next_sum = [&] {
    return writer.add_buffer({.type = part, .content = Content::Gradient, .version = version_});
  };
  if (dealt_ && rules_.zero < kDealsGradients) {
    const BufferId sum = next_sum();
    const Motion motion = rules_.zero == 0 ? Motion::AllReduce : Motion::ReduceScatter;
    writer.add_step(mirror_step(motion, gradient_.dtype, Phase::Update, gradient, sum));
    gradient = sum;
  }
  if (tied.size() > 1) {
    const BufferId sum = next_sum();
    writer.add_step(exchange_step({.motion = Motion::AllReduce,
                                   .parallelism = Parallelism::Pipeline,
                                   .stages = tied,
                                   .whole = part.shape,
                                   .bytes = part.bytes()},
                                  Phase::Update, gradient, sum));
    gradient = sum;
  }
  return gradient;
}

Routine StoredTensor::update(const std::vector<StageId>& tied) const {
  if (!trains_) return {};
  RoutineWriter writer(rules_);
  const BufferId gradient = write_gradient_sum(writer, tied);
  const BufferId stored = writer.add_buffer(own_buffer(Content::Value));
  const bool updates_a_share = is_dealt_from(kDealsOptimizer) && !is_dealt_from(kDealsWeights);
  BufferId weight = stored;
  if (updates_a_share) {
    weight = writer.add_buffer({.type = share_of(slice_), .version = version_});
    writer.add_step(mirror_step(Motion::Slice, slice_.dtype, Phase::Update, stored, weight));
  }
  writer.add_step({.kind = StepKind::Update,
                   .phase = Phase::Update,
                   .op = rules_.optimizer == Optimizer::Adam ? "Adam" : "SGD",
                   .inputs = {weight, gradient},
                   .outputs = {weight},
                   .kernel = optimizer_kernel()});
  if (updates_a_share) writer.add_step(mirror_step(Motion::AllGather, slice_.dtype, Phase::Update, weight, stored));
  return std::move(writer).finish();
}

}  // namespace stagecut
