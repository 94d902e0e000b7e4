#include "tests/core/proof/kernels.h"

#include <cmath>
#include <map>

#include "core/base/text.h"
#include "core/ops/shapes.h"
#include "tests/core/proof/evaluated.h"
#include "tests/core/proof/mixers.h"

namespace stagecut::test {
namespace {

Real sum_of(const Reals& values, Real (*term)(const Real&) = [](const Real& x) { return x; }) {
  Real sum;
  for (const Real& value : values) sum += term(value);
  return sum;
}

Real mean_of(const Reals& values, Real (*term)(const Real&) = [](const Real& x) { return x; }) {
  return sum_of(values, term) / length(values);
}

Real squared(const Real& x) {
  return x * x;
}

Real log_sum_exp(const Reals& values) {
  return log(sum_of(values, exp));
}

Reals reduce_kernel(const Operands& o) {
  const Ints axes = o.call.attrs.integers("axes");
  Shape kept = o.call.shape(0);
  for (const int64_t axis : axes) kept[axis] = 1;
  return reals_over(kept, [&](const Ints& index) {
    const Reals line = o.line(index, axes);
    if (o.call.op == "ReduceMax") return std::ranges::max(line, {}, &Real::value);
    if (o.call.op == "ReduceMin") return std::ranges::min(line, {}, &Real::value);
    return o.call.op == "ReduceSum" ? sum_of(line) : mean_of(line);
  });
}

Reals cumulative_kernel(const Operands& o) {
  const int axis = axis_of(o.call, -1);
  return o.result([&](const Ints& index) {
    Reals line = o.line(index, {axis});
    line.resize(index[axis] + 1);
    return sum_of(line);
  });
}

Reals matmul_kernel(const Operands& o) {
  const bool flip_a = o.call.attrs.flag("transpose_a");
  const bool flip_b = o.call.attrs.flag("transpose_b");
  return o.result([&](const Ints& index) {
    Real sum = o.or_else(2, index, 0);
    Ints a = index;
    Ints b = index;
    for (int64_t k = 0; k < o.call.shape(0).end()[flip_a ? -2 : -1]; ++k) {
      std::tie(a.end()[flip_a ? -1 : -2], a.end()[flip_a ? -2 : -1]) = std::pair(index.end()[-2], k);
      std::tie(b.end()[flip_b ? -1 : -2], b.end()[flip_b ? -2 : -1]) = std::pair(k, index.back());
      sum += o.at(0, a) * o.at(1, b);
    }
    return sum;
  });
}

Reals grouped_kernel(const Operands& o) {
  return o.result([&](const Ints& index) {
    Real sum;
    for (int64_t k = 0; k < o.call.shape(0)[1]; ++k)
      sum += o.at(0, {index[0], k}) * o.at(1, {index[0] % o.call.shape(1)[0], k, index[1]});
    return sum;
  });
}

Reals einsum_kernel(const Operands& o) {
  const std::string equation = o.call.attrs.text("equation");
  const std::string result = equation.substr(equation.find('>') + 1);
  const auto terms = split(std::string_view(equation).substr(0, equation.find('-')), ',');
  std::vector<char> letters;
  Shape extents;
  for (int i = 0; i < length(terms); ++i) {
    for (int d = 0; d < length(terms[i]); ++d) {
      if (intern(letters, terms[i][d]) == length(extents)) extents.push_back(o.call.shape(i)[d]);
    }
  }
  Reals sums(o.call.outputs[0].elements());
  tabulate(extents, [&](const Ints& index) {
    const auto spell = [&](std::string_view term) {
      return mapped(term, [&](char letter) { return index[index_of(letters, letter)]; });
    };
    Real term = 1;
    for (int i = 0; i < length(terms); ++i) term = term * o.at(i, spell(terms[i]));
    return (sums[offset_in(o.call.result_shape(), spell(result))] += term).value;
  });
  return sums;
}

/// Calls `visit(row, column, kernel row, kernel column)` for the part of an output pixel's window that lies in the
/// image.
template <class Visit>
void for_window(const Operands& o, const Ints& index, const Visit& visit) {
  const Attrs& attrs = o.call.attrs;
  const Ints strides = attrs.integers("strides");
  const Ints pads = attrs.integers("pads");
  const Ints dilations = attrs.integers("dilations");
  tabulate(attrs.integers("kernel_shape"), [&](const Ints& tap) {
    Ints pixel(2);
    for (const int d : {0, 1}) {
      const int64_t shift = (tap[d] * dilations[d]) - pads[d];
      const bool transposed = o.call.op == "ConvTranspose";
      if (transposed && (index[2 + d] - shift) % strides[d] != 0) return 0;
      pixel[d] = transposed ? (index[2 + d] - shift) / strides[d] : (index[2 + d] * strides[d]) + shift;
      if (pixel[d] < 0 || pixel[d] >= o.call.shape(0)[2 + d]) return 0;
    }
    visit(pixel[0], pixel[1], tap[0], tap[1]);
    return 0;
  });
}

Reals conv_kernel(const Operands& o) {
  const int64_t groups = o.call.attrs.integer("group", 1);
  const int64_t channels = o.call.shape(0)[1] / groups;
  return o.result([&](const Ints& index) {
    Real sum = o.or_else(2, {index[1]}, 0);
    const int64_t first = index[1] / (o.call.result_shape()[1] / groups) * channels;
    for_window(o, index, [&](int64_t y, int64_t x, int64_t i, int64_t j) {
      for (int64_t c = 0; c < channels; ++c) {
        sum += o.at(0, {index[0], first + c, y, x}) *
               o.at(1, o.call.op == "Conv" ? Ints{index[1], c, i, j} : Ints{c, index[1], i, j});
      }
    });
    return sum;
  });
}

Reals pool_kernel(const Operands& o) {
  return o.result([&](const Ints& index) {
    Reals window;
    for_window(o, index,
               [&](int64_t y, int64_t x, int64_t, int64_t) { window.push_back(o.at(0, {index[0], index[1], y, x})); });
    return o.call.op == "MaxPool" ? std::ranges::max(window, {}, &Real::value) : mean_of(window);
  });
}

Reals softmax_kernel(const Operands& o) {
  return o.result([&](const Ints& index) {
    const Reals line = o.line(index, o.call.attrs.integers("axis"));
    if (o.call.op == "LpNormalization") return o.at(0, index) / sqrt(mean_of(line, squared) * length(line));
    const Real logarithm = o.at(0, index) - log_sum_exp(line);
    return o.call.op == "Softmax" ? exp(logarithm) : logarithm;
  });
}

Reals layer_norm_kernel(const Operands& o) {
  return o.result([&](const Ints& index) {
    const Reals line = o.line(index, dims_from(axis_of(o.call, -1), o.rank()));
    const Real centre = o.call.op == "RMSNormalization" ? 0 : mean_of(line);
    return ((o.at(0, index) - centre) / sqrt(mean_of(line, squared) - squared(centre) + 1e-5) *
            o.or_else(1, index, 1)) +
           o.or_else(2, index, 0);
  });
}

Reals batch_norm_kernel(const Operands& o) {
  return o.result([&](const Ints& index) {
    const Ints channel = {index[1]};
    const Reals batch = o.line(index, {0, 2, 3});
    const bool training = o.call.attrs.flag("is_training");
    const Real mean = training ? mean_of(batch) : o.at(3, channel);
    const Real variance = training ? mean_of(batch, squared) - squared(mean) : sqrt(squared(o.at(4, channel)));
    return ((o.at(0, index) - mean) / sqrt(variance + 1e-5) * o.at(1, channel)) + o.at(2, channel);
  });
}

Reals rotary_kernel(const Operands& o) {
  const int64_t half = o.call.shape(0)[3] / 2;
  return o.result([&](const Ints& index) {
    const Ints angle = {index[2], index[3] % half};
    const Real partner = o.at(0, {index[0], index[1], index[2], (index[3] + half) % (2 * half)});
    return (o.at(0, index) * o.at(1, angle)) + ((index[3] < half ? -partner : partner) * o.at(2, angle));
  });
}

Reals sparse_loss_kernel(const Operands& o) {
  const int axis = axis_of(o.call, 1);
  const Reals each = reals_over(o.call.shape(1), [&](const Ints& sample) {
    Ints index = sample;
    index.insert(index.begin() + axis, saturated(o.at(1, sample).value));
    return log_sum_exp(o.line(index, {axis})) - o.at(0, index);
  });
  const std::string reduction = o.call.attrs.text("reduction");
  return reduction == "none" ? each : Reals{mean_of(each) * (reduction == "sum" ? length(each) : 1)};
}

Reals dense_loss_kernel(const Operands& o) {
  return o.result([&](const Ints& sample) {
    Real loss = 0;
    for (int64_t c = 0; c < o.call.shape(0)[1]; ++c)
      loss += o.at(1, {sample[0], c}) * (log_sum_exp(o.line({sample[0], 0}, {1})) - o.at(0, {sample[0], c}));
    return loss;
  });
}

Reals one_hot_kernel(const Operands& o) {
  const int axis = axis_in(o.call.attrs.integer("axis", -1), o.rank() + 1);
  return o.result([&](Ints index) {
    const int64_t wanted = index[axis];
    index.erase(index.begin() + axis);
    return saturated(o.at(0, index).value) == wanted ? o.or_else(1, {}, 1) : o.or_else(2, {}, 0);
  });
}

/// The extreme of each line, or where it is.
Reals extreme_kernel(const Operands& o, int output) {
  const bool top_k = o.call.op == "TopK";
  const int axis = top_k ? axis_of(o.call, -1) : static_cast<int>(o.call.attrs.integer("axes"));
  return o.result(
      [&](Ints index) {
        if (length(index) < o.rank()) index.insert(index.begin() + axis, 0);
        const Reals line = o.line(index, {axis});
        std::vector<int> order = indices(length(line));
        std::ranges::stable_sort(
            order, {}, [&](int i) { return o.call.op.starts_with("ArgMin") ? line[i].value : -line[i].value; });
        return (output == 0) == top_k ? line[order[index[axis]]] : Real(order[index[axis]]);
      },
      output);
}

Reals dispatch_kernel(const Operands& o) {
  const Shape& gates = o.call.shape(1);
  return o.result([&](const Ints& index) {
    const int64_t token = ((index[1] * o.call.result_shape()[0]) + index[0]) / gates[2];
    return o.at(0, {token / gates[1], token % gates[1], index[2]});
  });
}

Reals combine_kernel(const Operands& o) {
  const Shape& gates = o.call.shape(1);
  return o.result([&](const Ints& index) {
    Real sum = 0;
    for (int64_t j = 0; j < gates[2]; ++j) {
      const int64_t copy = offset_in(gates, Ints{index[0], index[1], j});
      sum += o.values[1][copy] * o.at(0, {copy % o.call.shape(0)[0], copy / o.call.shape(0)[0], index[2]});
    }
    return sum;
  });
}

}  // namespace

std::vector<Reals> run_kernel(const Call& call, const std::vector<Reals>& inputs) {
  using Definition = Reals (*)(const Operands&);
  static const std::map<std::string_view, Definition> kernels = {
      {"MatMul", matmul_kernel},
      {"Gemm", matmul_kernel},
      {"Einsum", einsum_kernel},
      {"Conv", conv_kernel},
      {"ConvTranspose", conv_kernel},
      {"MaxPool", pool_kernel},
      {"AveragePool", pool_kernel},
      {"Softmax", softmax_kernel},
      {"LogSoftmax", softmax_kernel},
      {"LpNormalization", softmax_kernel},
      {"LayerNormalization", layer_norm_kernel},
      {"RMSNormalization", layer_norm_kernel},
      {"BatchNormalization", batch_norm_kernel},
      {"Attention", attention_kernel},
      {"SparseIndex", sparse_index_kernel},
      {"CausalConv", causal_conv_kernel},
      {"SelectiveScan", selective_scan_kernel},
      {"StateSpaceScan", state_space_kernel},
      {"GatedDeltaRule", delta_rule_kernel},
      {"GroupedMatMul", grouped_kernel},
      {"RotaryEmbedding", rotary_kernel},
      {"SoftmaxCrossEntropyLoss", sparse_loss_kernel},
      {"SparseSoftmaxCrossEntropyWithLogits", sparse_loss_kernel},
      {"SoftmaxCrossEntropyWithLogits", dense_loss_kernel},
      {"ReduceSum", reduce_kernel},
      {"ReduceMean", reduce_kernel},
      {"ReduceMax", reduce_kernel},
      {"ReduceMin", reduce_kernel},
      {"CumSum", cumulative_kernel},
      {"OneHot", one_hot_kernel},
      {"Dispatch", dispatch_kernel},
      {"Combine", combine_kernel},
      {"Dropout", [](const Operands& o) { return o.values[0]; }},
      {"DropoutDoMask",
       [](const Operands& o) { return o.result([&](const Ints& i) { return o.at(0, i) * o.at(1, i); }); }},
      {"SigmoidCrossEntropyWithLogits",
       [](const Operands& o) {
         return o.result([&](const Ints& i) { return log(1 + exp(o.at(0, i))) - (o.at(0, i) * o.at(1, i)); });
       }},
      {"BiasAdd",
       [](const Operands& o) { return o.result([&](const Ints& i) { return o.at(0, i) + o.at(1, {i[1]}); }); }},
      {"PRelu",
       [](const Operands& o) {
         return o.result([&](const Ints& i) { return o.at(0, i) * (o.at(0, i).value < 0 ? o.at(1, {i[1]}) : 1); });
       }},
  };
  const Operands operands{call, inputs};
  if (const auto kernel = kernels.find(call.op); kernel != kernels.end()) return {kernel->second(operands)};
  if (call.op == "TopK" || call.op.starts_with("Arg"))
    return mapped(indices(length(call.outputs)), [&](int output) { return extreme_kernel(operands, output); });
  return run_evaluation(call, inputs);
}

}  // namespace stagecut::test
