#include "core/rewrite/dims.h"

#include <set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"

namespace stagecut {
namespace {

constexpr int64_t kDefaultSequence = 128;
constexpr int64_t kDefaultImageSide = 224;
constexpr int64_t kDefaultPatches = 1024;  ///< of 14 pixels, in an image of 448 x 448
constexpr int64_t kLongestDefaultContext = 4096;

/// "2*batch + 1" as {{"2", "batch"}, {"1"}}.
std::vector<Strings> terms_of(const std::string& expression) {
  return mapped(split(expression, '+'), [](std::string_view term) {
    return mapped(split(term, '*'), [](std::string_view factor) { return std::string(trim(factor)); });
  });
}

std::optional<int64_t> apply_function(std::string_view function, int64_t a, int64_t b) {
  if (function == "Add") return checked_add(a, b);
  if (function == "Mul") return checked_multiply(a, b);
  if (function == "Max") return std::max(a, b);
  if (function == "Min") return std::min(a, b);
  if (b <= 0) return std::nullopt;
  // Division rounds down, as in Python, where C++ rounds towards zero.
  const bool rounded_up = a % b < 0;
  const int64_t quotient = rounded_up ? (a / b) - 1 : a / b;
  const int64_t remainder = rounded_up ? (a % b) + b : a % b;
  if (function == "Mod") return remainder;
  if (function == "FloorDiv") return quotient;
  if (function == "CeilDiv") return remainder > 0 ? quotient + 1 : quotient;
  if (function != "Pow" || b > 62) return std::nullopt;
  return product(Ints(b, a));
}

/// Takes one call, name or number off the front of `text`.
std::optional<int64_t> evaluate_call(std::string_view& text, const Dims& dims, int depth) {
  const std::string word(text.substr(0, text.find_first_of("(,)")));
  text.remove_prefix(word.size());
  if (!text.starts_with('(')) return dims.contains(word) ? dims.at(word) : parse_integer(word);
  std::optional<int64_t> result;
  while (depth < limits::kNesting && text.starts_with(result ? ',' : '(')) {
    text.remove_prefix(1);
    const std::optional<int64_t> operand = evaluate_call(text, dims, depth + 1);
    result = result && operand ? apply_function(word, *result, *operand) : operand;
    if (!result) return std::nullopt;
  }
  if (!text.starts_with(')')) return std::nullopt;
  text.remove_prefix(1);
  return result;
}

std::optional<int64_t> evaluate_dim(const Dim& dim, const Dims& dims) {
  if (dim.extent >= 0) return dim.extent;
  if (std::string_view text = dim.symbol; text.ends_with(')') && !dims.contains(dim.symbol)) {
    if (const auto value = evaluate_call(text, dims, 0)) return value;
  }
  int64_t sum = 0;
  for (const Strings& term : terms_of(dim.symbol)) {
    int64_t value = 1;
    for (const std::string& factor : term) {
      const auto number = dims.contains(factor) ? dims.at(factor) : parse_integer(factor);
      if (!number) return std::nullopt;
      value = checked_multiply(value, *number);
    }
    sum = checked_add(sum, value);
  }
  return sum;
}

/// A guess from a dimension's name and its position in its tensor. The user is warned of every guess.
int64_t default_extent(const std::string& symbol, int position, int rank) {
  const std::string name = lower(symbol);
  const auto says = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  if (says("past")) return 0;
  if (says("batch") || (position == 0 && !says("seq") && !says("len") && !says("time"))) return 1;
  if (says("channel")) return 3;
  const bool image = says("height") || says("width") || (rank == 4 && position >= 2 && !says("seq") && !says("len"));
  return image ? kDefaultImageSide : kDefaultSequence;
}

Dims default_dims(const Model& model) {
  if (model.transformer) {
    const int64_t positions = model.transformer->positions;
    Dims dims = {
        {"batch", 1},
        {"sequence", positions > 0 ? std::min(positions, kLongestDefaultContext) : kLongestDefaultContext / 2}};
    if (const auto& vision = model.transformer->vision)
      dims["patches"] = vision->image_patches > 0 ? vision->image_patches : kDefaultPatches;
    return dims;
  }
  if (model.is_torch_program) return model.traced_dims;
  Dims dims;
  for (const ModelTensor& tensor : model.tensors) {
    if (tensor.kind == TensorKind::Result || !tensor.dims) continue;
    for (int d = 0; d < length(*tensor.dims); ++d) {
      const Dim& dim = (*tensor.dims)[d];
      if (dim.extent >= 0) continue;
      for (const Strings& term : terms_of(dim.symbol)) {
        for (const std::string& name : term) {
          if (!name.empty() && !parse_integer(name))
            dims.try_emplace(name, default_extent(name, d, length(*tensor.dims)));
        }
      }
    }
  }
  return dims;
}

}  // namespace

Dims bind_dims(const Model& model, const Dims& given, std::vector<Problem>& problems) {
  Dims dims = default_dims(model);
  const Strings names = mapped(dims, [](const auto& dim) { return dim.first; });
  for (const auto& [name, extent] : given) {
    if (!dims.contains(name)) {
      fail("--dim: the model has no dimension '{}'; {}", name,
           names.empty() ? "all its shapes are fixed" : "it has " + listed(names, 8));
    }
    if (extent == 0 && dims[name] != 0) fail("--dim: '{}' must be at least 1", name);
  }
  Strings assumed;
  for (auto& [name, extent] : dims) {
    if (given.contains(name)) {
      extent = given.at(name);
    } else {
      assumed.push_back(fmt::format("{}={}", name, extent));
    }
  }
  if (!assumed.empty()) {
    problems.push_back(
        {Severity::Warning, Code::UnboundDim,
         fmt::format("Assuming {}. Every figure depends on this; set it with --dim NAME=N.", listed(assumed, 8))});
  }
  return dims;
}

std::optional<Shape> evaluate_dims(const std::vector<Dim>& shape, const Dims& dims) {
  Shape extents;
  for (const Dim& dim : shape) {
    const auto extent = evaluate_dim(dim, dims);
    if (!extent) return std::nullopt;
    extents.push_back(*extent);
  }
  return extents;
}

}  // namespace stagecut
