#include "tests/core/proof/mixers.h"

namespace stagecut::test {
namespace {

Real softplus(const Real& x) {
  return log(1 + exp(x));
}

Real logistic(const Real& x) {
  return 1 / (1 + exp(-x));
}

/// `query` is the position in this device's slice.
bool is_visible(const Operands& o, int64_t sample, int64_t query, int64_t key) {
  const Attrs& attrs = o.call.attrs;
  const int64_t position = attrs.integer("first_query", 0) + query;
  const int64_t window = attrs.integer("window", 0);
  const int64_t chunk = attrs.integer("chunk", 0);
  if (attrs.flag("is_causal") && (key > position || (window > 0 && key <= position - window))) return false;
  if (chunk > 0 && key / chunk != position / chunk) return false;
  if (!attrs.has("chosen")) return true;
  return std::ranges::any_of(indices<int64_t>(static_cast<int>(o.call.shape(3).back())), [&](int64_t choice) {
    return saturated(o.at(3, {sample, 0, query, choice}).value) == key;
  });
}

/// Runs `step(time, state)` from the start of the sequence to an element's own time, and returns its last result.
template <class Step>
Real scanned(const Ints& index, int64_t state_size, const Step& step) {
  Reals state(state_size);
  Real result;
  for (int64_t time = 0; time <= index[1]; ++time) result = step(time, state);
  return result;
}

}  // namespace

Reals attention_kernel(const Operands& o) {
  const Attrs& attrs = o.call.attrs;
  const bool packed = o.rank() == 3;
  const int64_t heads = packed ? attrs.integer("q_num_heads") : o.call.shape(0)[1];
  const int64_t group = heads / (packed ? attrs.integer("kv_num_heads") : o.call.shape(1)[1]);
  const int64_t key_size = o.call.shape(0).back() / (packed ? heads : 1);
  const int64_t value_size = o.call.result_shape().back() / (packed ? heads : 1);
  const int last = length(o.values) - 1;
  const bool has_bias = last >= (attrs.flag("sinks") ? 4 : 3) && !attrs.has("chosen");
  return o.result([&](const Ints& index) {
    const int64_t head = packed ? index[2] / value_size : index[1];
    const int64_t query = index.end()[-2];
    const auto element = [&](int input, int64_t position, int64_t d) {
      const int64_t own_head = input == 0 ? head : head / group;
      const int64_t size = input == 2 ? value_size : key_size;
      return o.at(input,
                  packed ? Ints{index[0], position, (own_head * size) + d} : Ints{index[0], own_head, position, d});
    };
    Real total = attrs.flag("sinks") ? exp(o.at(last, {head})) : 0;
    Real sum = 0;
    for (int64_t key = 0; key < o.call.shape(1).end()[-2]; ++key) {
      if (!is_visible(o, index[0], query, key)) continue;
      Real score = has_bias ? o.at(3, {index[0], head, query, key}) : 0;
      for (int64_t d = 0; d < key_size; ++d) score += element(0, query, d) * element(1, key, d) / std::sqrt(key_size);
      total += exp(score);
      sum += exp(score) * element(2, key, index.back() % value_size);
    }
    return sum / total;
  });
}

Reals sparse_index_kernel(const Operands& o) {
  const Shape& q = o.call.shape(0);
  return o.result([&](const Ints& index) {
    const int64_t query = index[2];
    const auto score = [&](int64_t key) {
      double sum = 0;
      for (int64_t head = 0; head < q[2]; ++head) {
        double product = 0;
        for (int64_t d = 0; d < q[3]; ++d)
          product += o.at(0, {index[0], query, head, d}).value * o.at(1, {index[0], key, d}).value;
        sum += o.at(2, {index[0], query, head}).value * std::max(product, 0.0);
      }
      return std::round(sum * 1e6);  // so that equal tokens tie, in whatever order their sums were taken
    };
    Ints earlier = indices<int64_t>(static_cast<int>(o.call.attrs.integer("first_query", 0) + query + 1));
    std::ranges::stable_sort(earlier, std::greater(), score);
    return Real(static_cast<double>(earlier[std::min(index[3], std::ssize(earlier) - 1)]));
  });
}

Reals causal_conv_kernel(const Operands& o) {
  const int64_t taps = o.call.shape(1)[1];
  return o.result([&](const Ints& index) {
    Real sum = o.or_else(2, {index[2]}, 0);
    for (int64_t back = 0; back < std::min(taps, index[1] + 1); ++back)
      sum += o.at(0, {index[0], index[1] - back, index[2]}) * o.at(1, {index[2], taps - 1 - back});
    return sum * logistic(sum);
  });
}

Reals selective_scan_kernel(const Operands& o) {
  return o.result([&](const Ints& index) {
    const int64_t channel = index[2];
    return scanned(index, o.call.shape(2)[1], [&](int64_t time, Reals& state) {
      const Real x = o.at(0, {index[0], time, channel});
      const Real step = softplus(o.at(1, {index[0], time, channel}));
      Real y = o.at(5, {channel}) * x;
      for (int64_t n = 0; n < length(state); ++n) {
        state[n] = (exp(-step * exp(o.at(2, {channel, n}))) * state[n]) + (step * o.at(3, {index[0], time, n}) * x);
        y += o.at(4, {index[0], time, n}) * state[n];
      }
      return y;
    });
  });
}

Reals state_space_kernel(const Operands& o) {
  return o.result([&](const Ints& index) {
    const int64_t head = index[2];
    const int64_t group = head / (o.call.shape(0)[2] / o.call.shape(1)[2]);
    return scanned(index, o.call.shape(1)[3], [&](int64_t time, Reals& state) {
      const Real x = o.at(0, {index[0], time, head, index[3]});
      const Real step = softplus(o.at(3, {index[0], time, head}) + o.at(5, {head}));
      Real y = o.at(6, {head}) * x;
      for (int64_t n = 0; n < length(state); ++n) {
        state[n] = (exp(-step * exp(o.at(4, {head}))) * state[n]) + (step * o.at(1, {index[0], time, group, n}) * x);
        y += o.at(2, {index[0], time, group, n}) * state[n];
      }
      return y;
    });
  });
}

Reals delta_rule_kernel(const Operands& o) {
  return o.result([&](const Ints& index) {
    const int64_t head = index[2];
    const int64_t group = head / (o.call.shape(0)[2] / o.call.shape(1)[2]);
    return scanned(index, o.call.shape(1)[3], [&](int64_t time, Reals& state) {
      const auto key = [&](int64_t n) { return o.at(1, {index[0], time, group, n}); };
      const Real decay = exp(-softplus(o.at(3, {index[0], time, head}) + o.at(5, {head})) * exp(o.at(4, {head})));
      Real surprise = o.at(0, {index[0], time, head, index[3]});
      for (int64_t n = 0; n < length(state); ++n) surprise += -(decay * key(n) * state[n]);
      Real y;
      for (int64_t n = 0; n < length(state); ++n) {
        state[n] = (decay * state[n]) + (logistic(o.at(6, {index[0], time, head})) * key(n) * surprise);
        y += o.at(2, {index[0], time, group, n}) * state[n];
      }
      return y;
    });
  });
}

}  // namespace stagecut::test
