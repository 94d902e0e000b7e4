#include "core/base/limits.h"
#include "core/ops/families/families.h"
#include "core/ops/shapes.h"

namespace stagecut {
namespace {

/// Operands are [batch, heads, sequence, size], or packed as [batch, sequence, heads x size].
struct Heads {
  bool packed = false;
  int64_t batch = 0;
  int64_t query_heads = 0;
  int64_t key_heads = 0;
  int64_t queries = 0;
  int64_t keys = 0;  ///< those of a cache included
  int64_t key_size = 0;
  int64_t value_size = 0;
  int mask = -1;   ///< which operand it is. Under the attribute "chosen", it lists each query's keys.
  int sinks = -1;  ///< the last operand, under the attribute "sinks"
  int cache = -1;  ///< the past keys, which the past values follow
};

Heads heads_of(const Call& call) {
  require_rank(call, 0, 3, 4);
  for (const int i : {1, 2}) require_rank(call, i, call.inputs[0].rank(), call.inputs[0].rank());
  const Shape& q = call.shape(0);
  const Shape& k = call.shape(1);
  const Shape& v = call.shape(2);
  Heads heads{.packed = q.size() == 3, .batch = q[0]};
  heads.query_heads = heads.packed ? call.attrs.integer("q_num_heads", 1) : q[1];
  heads.key_heads = heads.packed ? call.attrs.integer("kv_num_heads", heads.query_heads) : k[1];
  if (heads.key_heads < 1 || heads.query_heads < 1 || heads.query_heads % heads.key_heads != 0) {
    fail("{} query heads cannot share {} key-value heads", heads.query_heads, heads.key_heads);
  }
  heads.queries = q[q.size() - 2];
  heads.keys = k[k.size() - 2];
  heads.key_size = q.back() / (heads.packed ? heads.query_heads : 1);
  heads.value_size = v.back() / (heads.packed ? heads.key_heads : 1);
  if (k[0] != q[0] || k.back() != heads.key_size * (heads.packed ? heads.key_heads : 1) ||
      !std::equal(k.begin(), k.end() - 1, v.begin())) {
    fail("queries {}, keys {} and values {} do not fit", format_list(q), format_list(k), format_list(v));
  }
  if (call.attrs.flag("sinks")) {
    heads.sinks = length(call.inputs) - 1;
    require_rank(call, heads.sinks, 1, 1);
  }
  if (call.op == "Attention" && length(call.inputs) > 3 && heads.sinks != 3 &&
      !contains(call.attrs.integers("absent", {}), 3))
    heads.mask = 3;
  for (int i = length(call.inputs) - 2; i > std::max(heads.mask, 2) && heads.cache < 0; --i) {
    if (call.inputs[i].rank() == 4 && call.inputs[i + 1].rank() == 4) heads.cache = i;
  }
  if (heads.cache >= 0) heads.keys += call.shape(heads.cache)[2];
  return heads;
}

Types infer_attention(const Call& call) {
  const Heads h = heads_of(call);
  const DType dtype = call.inputs[0].dtype;
  return {{h.packed ? Shape{h.batch, h.queries, checked_multiply(h.query_heads, h.value_size)}
                    : Shape{h.batch, h.query_heads, h.queries, h.value_size},
           dtype},
          {{h.batch, h.key_heads, h.keys, h.key_size}, dtype},
          {{h.batch, h.key_heads, h.keys, h.value_size}, dtype},
          {{h.batch, h.query_heads, h.queries, h.keys}, dtype}};
}

enum AttentionFactor : uint8_t { kBatch, kKeyHeads, kGroup, kQueries };

/// The query heads are (key-value heads, group), so splitting the group repeats the keys. Splitting the queries is
/// context parallelism with all keys on every device.
Rule attention_rule(const Call& call) {
  const Heads h = heads_of(call);
  if (call.op != "Attention") return leading_rule(call, 3);
  Rule rule = unsplit_rule(call);
  rule.add(h.batch, "batch");
  rule.add(h.key_heads, h.key_heads == h.query_heads ? "heads" : "key-value heads");
  rule.add(h.query_heads / h.key_heads, "query heads of each group");
  rule.add(h.queries, "queries");
  rule.factors[kQueries].contiguous = true;
  const TensorFactors scores = {{kBatch}, {kKeyHeads, kGroup}, {kQueries}, {}};
  const TensorFactors keys = {{kBatch}, {kKeyHeads}, {}, {}};
  rule.inputs[0] = h.packed ? TensorFactors{{kBatch}, {kQueries}, {kKeyHeads, kGroup}} : scores;
  rule.inputs[1] = rule.inputs[2] = h.packed ? TensorFactors{{kBatch}, {}, {kKeyHeads}} : keys;
  if (h.mask >= 0) rule.inputs[h.mask] = rule.broadcast(call.shape(h.mask), scores);
  if (h.sinks >= 0 && call.shape(h.sinks)[0] == h.query_heads) rule.inputs[h.sinks] = {{kKeyHeads, kGroup}};
  if (h.cache >= 0) rule.inputs[h.cache] = rule.inputs[h.cache + 1] = keys;
  rule.outputs = {rule.inputs[0], keys, keys, scores};
  rule.outputs.resize(call.outputs.size());
  return rule;
}

/// The share of the keys x keys square of scores that a kernel must compute. A causal mask leaves a triangle, 1/2. A
/// window of w keys takes from that the smaller triangle of keys too far back, (1 - w / keys)^2 / 2, and so does a
/// choice of w keys. Chunks of c leave keys / c squares of c^2 along the diagonal, which is c / keys.
double unmasked_share(const Attrs& attrs, double keys) {
  const auto chunk = static_cast<double>(attrs.integer("chunk", 0));
  const double in_chunks = chunk > 0 && chunk < keys ? chunk / keys : 1;
  if (!attrs.flag("is_causal")) return in_chunks;
  const auto window = static_cast<double>(attrs.integer("chosen", attrs.integer("window", 0)));
  const double too_far = window > 0 && window < keys ? 1 - (window / keys) : 0;
  return in_chunks * (1 - (too_far * too_far)) / 2;
}

/// Q K' costs queries x keys x key size for each head, and the product with V the same with the value size, so they are
/// written as one product over the sum of the sizes. A float32 statistic of the softmax is kept for each query.
///
/// It goes by the shapes alone, because slices of packed operands no longer hold the heads that the attributes count.
Work attention_work(const Call& call) {
  const Shape& q = call.shape(0);
  const size_t sequence = q.size() - 2;
  const auto rows = static_cast<double>(product(std::span(q).first(sequence)));
  const auto queries = static_cast<double>(q[sequence]);
  const auto keys = static_cast<double>(call.results > 1 ? call.outputs[1].shape[2] : call.shape(1)[sequence]);
  return {.product = {rows, queries, keys, static_cast<double>(q.back() + call.result_shape().back())},
          .streamed = true,
          .useful_share = unmasked_share(call.attrs, keys),
          .kept_bytes = 4 * rows * queries};
}

/// The attributes that say how many heads a packed operand holds.
Attrs with_local_heads(const Lowering& lowering) {
  Attrs attrs = lowering.whole().attrs;
  const Heads h = heads_of(lowering.whole());
  if (!h.packed) return attrs;
  attrs.set("kv_num_heads", Ints{h.key_heads / lowering.count(kKeyHeads)});
  attrs.set("q_num_heads", Ints{h.query_heads / lowering.count(kKeyHeads) / lowering.count(kGroup)});
  return attrs;
}

/// With the queries split, a mask that depends on position must know where this device's queries start.
std::vector<BufferId> lower_attention(Lowering& lowering) {
  Attrs attrs = with_local_heads(lowering);
  if (lowering.count(kQueries) > 1 && (attrs.flag("is_causal") || attrs.has("chunk"))) {
    attrs.set("first_query", Ints{checked_multiply(lowering.coordinate(kQueries), heads_of(lowering.whole()).queries) /
                                  lowering.count(kQueries)});
  }
  return lowering.run(lowering.inputs(), attrs);
}

OpDef attention(std::string_view name, std::string_view aliases) {
  return {.name = name,
          .aliases = aliases,
          .family = Family::Attention,
          .operands = 3,
          .normalise = [](Call& call) { call.attrs.rename("num_heads", "q_num_heads"); },
          .infer = infer_attention,
          .rule = attention_rule,
          .keep = Keep::Inputs,
          .work = attention_work,
          .lower = name == "Attention" ? lower_attention : nullptr};
}

/// x is [batch, heads, sequence, size] or [batch, sequence, hidden]. The tables are [sequence, size / 2], or have a
/// batch too, unless there are position ids to look them up by.
Rule rotary_rule(const Call& call) {
  const int rank = call.inputs[0].rank();
  Rule rule = aligned_rule(call, {rank - 1});
  const bool looked_up = std::ranges::any_of(call.inputs, [](const Type& type) { return !is_float(type.dtype); });
  const TensorFactors positions = {rule.inputs[0][0], rule.inputs[0][rank - 2]};
  for (int i = 1; i < length(call.inputs); ++i) {
    if (!is_float(call.inputs[i].dtype)) {
      rule.inputs[i] = rule.broadcast(call.shape(i), positions);
    } else if (call.inputs[i].rank() == 4) {  // it lines up with x
      rule.inputs[i] = rule.broadcast(call.shape(i), rule.inputs[0]);
    } else {
      rule.inputs[i] =
          rule.broadcast(call.shape(i), looked_up ? TensorFactors() : TensorFactors{positions[0], positions[1], {}});
    }
  }
  return rule;
}

/// SparseIndex(q [batch, sequence, heads, size], k [batch, sequence, size], weights [batch, sequence, heads]) scores
/// each earlier key by the weighted sum of relu(q k) over the heads, and gives the `chosen` best: [batch, 1, sequence,
/// chosen].
OpDef sparse_index() {
  return {.name = "SparseIndex",
          .operands = 3,
          .infer =
              [](const Call& call) {
                require_rank(call, 0, 4, 4);
                for (const int input : {1, 2}) require_rank(call, input, 3, 3);
                const Shape& q = call.shape(0);
                if (call.shape(2) != Shape{q[0], q[1], q[2]} || call.shape(1)[0] != q[0] || call.shape(1)[2] != q[3])
                  fail("queries {}, keys {} and weights {} do not fit", format_list(q), format_list(call.shape(1)),
                       format_list(call.shape(2)));
                return Types{{{q[0], 1, q[1], std::min(call.attrs.integer("chosen"), call.shape(1)[1])}, DType::Int32}};
              },
          .rule =
              [](const Call& call) {
                Rule rule = unsplit_rule(call);
                const int batch = rule.add(call.shape(0)[0], "batch");
                const int queries = rule.add(call.shape(0)[1], "queries");
                rule.factors[queries].contiguous = true;
                rule.inputs[0] = {{batch}, {queries}, {}, {}};
                rule.inputs[1] = {{batch}, {}, {}};
                rule.inputs[2] = {{batch}, {queries}, {}};
                rule.outputs[0] = {{batch}, {}, {queries}, {}};
                return rule;
              },
          .work =
              [](const Call& call) {
                const auto size = [&](int input, int dim) { return static_cast<double>(call.shape(input)[dim]); };
                // One float32 score for each query and key. The mask is causal, hence the half.
                const double score_bytes = 4 * size(0, 0) * size(0, 1) * size(1, 1);
                return Work{.product = {size(0, 0) * size(0, 2), size(0, 1), size(1, 1), size(0, 3)},
                            .streamed = true,
                            .useful_share = 0.5,
                            .extra_bytes = score_bytes,
                            .scratch_bytes = score_bytes};
              },
          .lower =
              [](Lowering& lowering) {
                Attrs attrs = lowering.whole().attrs;
                attrs.set("first_query", Ints{lowering.coordinate(1) * lowering.local().shape(0)[1]});
                return lowering.run(lowering.inputs(), attrs);
              }};
}

}  // namespace

std::vector<OpDef> attention_ops() {
  return {sparse_index(),
          attention("Attention", "FlashAttention ScaledDotProductAttention"),
          attention("MultiHeadAttention", ""),
          attention("GroupQueryAttention", ""),
          {.name = "RotaryEmbedding",
           .infer =
               [](const Call& call) {
                 require_rank(call, 0, 3, 4);
                 return like_first(call);
               },
           .rule = rotary_rule,
           .keep = Keep::Rest}};
}

}  // namespace stagecut
