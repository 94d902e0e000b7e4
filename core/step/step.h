#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/ops/backward.h"
#include "core/plan/parallelism.h"
#include "core/schedule/actions.h"
#include "core/sharding/redistribute.h"

/// What a rank does in a training step. Prices, memory, programs, panels and the proof all read these values.
namespace stagecut {

/// A tensor in one layout. See Flow.
using VersionId = Id<struct VersionTag>;

enum class Phase : uint8_t {
  Forward,
  Recompute,   ///< forward steps that run again at the start of the backward pass, or during it
  InputGrad,   ///< the half of the backward pass that the piece before waits for
  WeightGrad,  ///< the half that can wait
  Update,      ///< once a step
};

/// "forward", "backward" (for all three of its phases) or "update".
std::string_view pass_name(Phase phase);

enum class Content : uint8_t {
  Value,
  Gradient,  ///< a step that writes it adds to it, and it is zero until then
  State,     ///< what a kernel leaves for its backward pass: a mask, indices or statistics
};

/// Who owns a buffer.
enum class Owner : uint8_t {
  Routine,
  Piece,  ///< it passes between routines, and there is one for each micro-batch
  Rank,   ///< a parameter, a constant or a parameter's gradient, as the rank stores it from step to step
};

/// Memory on one device. One that a routine owns lives from the step that makes it to the last that reads it.
struct Buffer {
  Type type;
  double bytes = 0;  ///< 0 for what is not counted here: a rank's state, and the insides of a fused kernel
  Content content = Content::Value;
  Owner owner = Owner::Routine;
  BufferId storage;                ///< the buffer whose memory it uses: itself, unless it is a view
  VersionId version;               ///< which tensor it is, or is the gradient of; none for an intermediate
  std::optional<double> constant;  ///< the value of a scalar that no step makes
};

/// What a collective, a Send or a Receive carries.
struct Exchange {
  Motion motion = Motion::Slice;
  Parallelism parallelism = Parallelism::Tensor;
  Axes axes;                    ///< its group is the stage's ranks that differ only along these
  std::vector<StageId> stages;  ///< or, if there are any, the ranks at one position in these stages
  Shape whole;                  ///< of the tensor that the two layouts divide
  Layout before;
  Layout after;
  double bytes = 0;       ///< what one device holds at the larger end: after a gather, before a scatter
  bool bucketed = false;  ///< it travels with other parameters' traffic, and so pays no latency of its own
  int copies = 0;  ///< if the dispatcher sends each token only once to a device or a node, how many experts it is for
  int tag = 0;     ///< of a Send or Receive
};

/// Which of a backward step's buffers is which, in terms of the forward step that it differentiates. An id is empty
/// where the backward step does not need that buffer.
struct Derivative {
  int step = 0;  ///< the forward step's index in the routine
  std::vector<BufferId> operands;
  BufferId result;
  BufferId state;
  std::vector<BufferId> result_gradients;
  std::vector<BufferId> operand_gradients;
};

enum class StepKind : uint8_t { Compute, Collective, Send, Receive, Update };

/// Computation runs on one stream, and each kind of parallelism has another for its traffic. This says how a step on
/// such a stream is tied to the computation.
enum class Timing : uint8_t {
  Blocking,  ///< computation waits for it at once
  Beside,    ///< only the steps that read its result wait
  Chunked,   ///< it is cut up, and runs under the product that reads its result or makes its operand
  Crossed,   ///< it runs under the computation of another micro-batch
  Queued,    ///< it is started a layer ahead or finished a layer late, beside other layers' computation
};

/// It depends on the earlier steps of its stream, and on those that write the buffers that it reads.
struct Step {
  StepKind kind = StepKind::Compute;
  Phase phase = Phase::Forward;
  Timing timing = Timing::Blocking;
  std::string op;
  Attrs attrs;
  std::vector<BufferId> inputs;
  std::vector<BufferId> outputs;
  int operation = 0;  ///< which of the routine's operations it serves
  Kernel kernel;
  std::optional<Exchange> exchange;  ///< a Slice has one too, though it is computation
  std::optional<Derivative> derivative;

  bool is_traffic() const { return kind != StepKind::Compute && kind != StepKind::Update; }
};

/// Steps over numbered buffers, in the order in which they are started. A pass runs those of its phases.
struct Routine {
  Table<BufferId, Buffer> buffers;
  std::vector<Step> steps;
};

/// Whether a pass runs the steps of a phase.
bool runs_in(Phase phase, Pass pass);

}  // namespace stagecut
