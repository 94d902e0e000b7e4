#include "core/rewrite/dims.h"

#include <set>

#include "core/base/error.h"
#include "core/base/lists.h"

namespace stagecut {
namespace {

constexpr int64_t kDefaultSequence = 128;
constexpr int64_t kDefaultImageSide = 224;
constexpr int64_t kLongestDefaultContext = 4096;

/// "2*batch + 1" as {{"2", "batch"}, {"1"}}.
std::vector<Strings> terms_of(const std::string& expression) {
  return mapped(split(expression, '+'), [](std::string_view term) {
    return mapped(split(term, '*'), [](std::string_view factor) { return std::string(trim(factor)); });
  });
}

std::optional<int64_t> evaluate_dim(const Dim& dim, const Dims& dims) {
  if (dim.extent >= 0) return dim.extent;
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
    return {{"batch", 1},
            {"sequence", positions > 0 ? std::min(positions, kLongestDefaultContext) : kLongestDefaultContext / 2}};
  }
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
