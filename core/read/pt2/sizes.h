#pragma once

#include <simdjson.h>

#include "core/graph/model.h"

/// The graph of a torch.export archive, in the schema of PyTorch 2.8 and later.
namespace stagecut::pt2 {

/// Reading one as what it is not throws a simdjson_error.
using Json = simdjson::dom::element;

std::optional<Json> member(Json object, std::string_view key);

/// The one key of an object that stands for one of several kinds, with its value.
std::pair<std::string_view, Json> variant_of(Json object);

/// An extent may be negative here, as an argument.
Dim number(int64_t value);
Dim call_of(std::string_view function, const Dim& a, const Dim& b);

DType dtype_of(int64_t code);

/// Turns SymPy's expressions into ours. The user's names for dynamic sizes are not saved, so they are told by their
/// axes.
class Sizes {
 public:
  /// Names the symbols among the sizes of one input.
  void name_axes(std::string_view input, Json sizes);

  /// One that depends on data gets a name that is never bound.
  Dim dim_of(Json size) const;

  const std::map<std::string, int64_t>& traced() const { return traced_; }

 private:
  std::optional<std::string> translated(std::string_view expression) const;

  std::map<std::string, std::string, std::less<>> names_;
  std::map<std::string, int64_t> traced_;
};

}  // namespace stagecut::pt2
