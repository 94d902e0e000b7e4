#include "core/ops/families/families.h"
#include "core/ops/shapes.h"

// Operators that carry a state along the sequence, which is dimension 1 and cannot be split. Their fused kernels keep
// only their operands, and work the states out again going back.

namespace stagecut {
namespace {

void require_shape(const Call& call, int input, const Shape& shape) {
  if (call.shape(input) != shape)
    fail("input {} has shape {}, not {}", input, format_list(call.shape(input)), format_list(shape));
}

double as_real(int64_t size) {
  return static_cast<double>(size);
}

/// CausalConv(x [batch, sequence, channels], weight [channels, kernel], bias [channels]) gives the SiLU of a weighted
/// sum of each channel's last `kernel` values. The bias is optional.
OpDef causal_convolution() {
  return {.name = "CausalConv",
          .operands = 2,
          .infer =
              [](const Call& call) {
                require_rank(call, 0, 3, 3);
                require_rank(call, 1, 2, 2);
                require_shape(call, 1, {call.shape(0)[2], call.shape(1)[1]});
                if (call.inputs.size() > 2) require_shape(call, 2, {call.shape(0)[2]});
                return like_first(call);
              },
          .rule =
              [](const Call& call) {
                Rule rule = unsplit_rule(call);
                const int batch = rule.add(call.shape(0)[0], "batch");
                const int channels = rule.add(call.shape(0)[2], "channels");
                rule.inputs[0] = rule.outputs[0] = {{batch}, {}, {channels}};
                rule.inputs[1] = {{channels}, {}};
                if (call.inputs.size() > 2) rule.inputs[2] = {{channels}};
                return rule;
              },
          .keep = Keep::Inputs};
}

/// Mamba's SelectiveScan(x, dt [batch, sequence, channels], A [channels, state], B, C [batch, sequence, state], D
/// [channels]). With t = softplus(dt): h = exp(-t exp(A)) h + t B x, and y = C h + D x.
OpDef selective_scan() {
  return {.name = "SelectiveScan",
          .operands = 6,
          .infer =
              [](const Call& call) {
                require_rank(call, 0, 3, 3);
                require_rank(call, 2, 2, 2);
                const Shape& x = call.shape(0);
                const int64_t state = call.shape(2)[1];
                require_shape(call, 1, x);
                require_shape(call, 2, {x[2], state});
                for (const int input : {3, 4}) require_shape(call, input, {x[0], x[1], state});
                require_shape(call, 5, {x[2]});
                return like_first(call);
              },
          .rule =
              [](const Call& call) {
                Rule rule = unsplit_rule(call);
                const int batch = rule.add(call.shape(0)[0], "batch");
                const int channels = rule.add(call.shape(0)[2], "channels");
                rule.inputs[0] = rule.inputs[1] = rule.outputs[0] = {{batch}, {}, {channels}};
                rule.inputs[2] = {{channels}, {}};
                rule.inputs[3] = rule.inputs[4] = {{batch}, {}, {}};
                rule.inputs[5] = {{channels}};
                return rule;
              },
          .keep = Keep::Inputs,
          // It has no matrix product. Each element of the state costs an exponential and some ten scalar operations,
          // for which an A100 needs about as long as to move one byte.
          .work =
              [](const Call& call) {
                return Work{.extra_bytes = as_real(call.inputs[0].elements()) * as_real(call.shape(2)[1])};
              }};
}

/// The sizes of a scan whose heads are (groups, heads of each group).
struct HeadSizes {
  int64_t batch = 0;
  int64_t sequence = 0;
  int64_t heads = 0;
  int64_t size = 0;
  int64_t groups = 0;
  int64_t state = 0;
  int64_t chunk = 0;

  double states() const {
    return as_real(batch) * as_real(ceil_divide(sequence, chunk)) * as_real(heads) * as_real(size) * as_real(state);
  }
};

/// Operand 0 is [batch, sequence, heads, size], and operands 1 and 2 are [batch, sequence, groups, state].
HeadSizes head_sizes(const Call& call) {
  for (const int input : {0, 1}) require_rank(call, input, 4, 4);
  const Shape& x = call.shape(0);
  const HeadSizes sizes{x[0], x[1], x[2], x[3], call.shape(1)[2], call.shape(1)[3], call.attrs.integer("chunk", 64)};
  if (sizes.chunk < 1) fail("a chunk needs at least one token");
  if (sizes.groups < 1 || sizes.heads % sizes.groups != 0)
    fail("{} heads cannot form {} equal groups", sizes.heads, sizes.groups);
  return sizes;
}

/// Each further operand is [batch, sequence, heads] or [heads].
Types infer_headed_scan(const Call& call) {
  const HeadSizes s = head_sizes(call);
  for (const int input : {1, 2}) require_shape(call, input, {s.batch, s.sequence, s.groups, s.state});
  for (int input = 3; input < length(call.inputs); ++input)
    require_shape(call, input, call.inputs[input].rank() == 1 ? Shape{s.heads} : Shape{s.batch, s.sequence, s.heads});
  return like_first(call);
}

/// Splitting the heads of a group repeats what they share.
Rule headed_scan_rule(const Call& call) {
  const HeadSizes s = head_sizes(call);
  Rule rule = unsplit_rule(call);
  const int batch = rule.add(s.batch, "batch");
  const int groups = rule.add(s.groups, "groups of heads");
  const std::vector heads = {groups, rule.add(s.heads / s.groups, "heads of each group")};
  rule.inputs[0] = rule.outputs[0] = {{batch}, {}, heads, {}};
  rule.inputs[1] = rule.inputs[2] = {{batch}, {}, {groups}, {}};
  for (int input = 3; input < length(call.inputs); ++input)
    rule.inputs[input] = call.inputs[input].rank() == 1 ? TensorFactors{heads} : TensorFactors{{batch}, {}, heads};
  return rule;
}

/// `multiply_adds` are for one token of one head. They are priced like attention over a chunk.
Work chunked_work(const HeadSizes& s, double multiply_adds, double extra_bytes) {
  return {.product = {as_real(s.batch) * as_real(s.heads), as_real(s.sequence), as_real(s.chunk),
                      multiply_adds / as_real(s.chunk)},
          .streamed = true,
          .extra_bytes = extra_bytes};
}

/// Dao and Gu, arXiv:2405.21060, section 6. Within a chunk it is attention: C B' once for a group, and that times x.
/// Between chunks, B' x makes a state and C reads one. The states are written in float32, passed on, and read.
Work state_space_work(const Call& call) {
  const HeadSizes s = head_sizes(call);
  const double within = as_real(s.chunk) * ((as_real(s.state * s.groups) / as_real(s.heads)) + as_real(s.size));
  // Passing on reads and writes, so that is 4 passes over the states, at 4 bytes each.
  Work work = chunked_work(s, within + (2 * as_real(s.state) * as_real(s.size)), 4 * 4 * s.states());
  work.scratch_bytes = 4 * s.states();
  return work;
}

/// Yang et al., arXiv:2412.06464, section 3.3. Within a chunk: K K', Q K', and a triangular matrix times K, times V and
/// times the new values. The state is read twice and updated once. The kernels keep that matrix, and write and read
/// each chunk's state and three tensors as large as the values.
Work delta_rule_work(const Call& call) {
  const HeadSizes s = head_sizes(call);
  const double within = as_real(s.chunk) * as_real((3 * s.state) + (2 * s.size));
  const double element_bytes = bytes_of(call.inputs[0].dtype);
  const double passed_bytes = (element_bytes * s.states()) + (3 * call.inputs[0].bytes());
  Work work = chunked_work(s, within + (3 * as_real(s.state) * as_real(s.size)), 2 * passed_bytes);
  work.scratch_bytes = passed_bytes;
  work.kept_bytes = element_bytes * as_real(s.batch) * as_real(s.sequence) * as_real(s.heads) * as_real(s.chunk);
  return work;
}

OpDef headed_scan(std::string_view name, Work (*work)(const Call&)) {
  return {.name = name,
          .operands = 7,
          .infer = infer_headed_scan,
          .rule = headed_scan_rule,
          .keep = Keep::Inputs,
          .work = work};
}

}  // namespace

/// With t = softplus(dt + bias), and a = exp(-t exp(A)):
/// - Mamba-2's StateSpaceScan(x, B, C, dt, A, bias, D) has h = a h + t B x, and y = C h + D x.
/// - GatedDeltaRule(v, k, q, dt, A, bias, beta) has h = a h + sigmoid(beta) k (v - a k h), and y = q h.
std::vector<OpDef> scan_ops() {
  return {causal_convolution(), selective_scan(), headed_scan("StateSpaceScan", state_space_work),
          headed_scan("GatedDeltaRule", delta_rule_work)};
}

}  // namespace stagecut
