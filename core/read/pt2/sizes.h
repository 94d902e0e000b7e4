#pragma once

#include <simdjson.h>

#include "core/graph/model.h"

// The graph of a torch.export archive, in the schema of PyTorch 2.8 and later.
namespace stagecut::pt2 {

/// Reading one as what it is not throws a simdjson_error.
using Json = simdjson::dom::element;

/// Nothing if it is absent or null.
std::optional<Json> member(Json object, std::string_view key);

/// The one key of an object that stands for one of several kinds, with its value.
std::pair<std::string_view, Json> variant_of(Json object);

/// A number as a Dim. A negative one, which only an argument can be, is kept as text.
Dim number(int64_t value);
/// The expression "function(a,b)", which is evaluated once the dims are bound.
Dim call_of(std::string_view function, const Dim& a, const Dim& b);

/// From the archive's number for a type. Throws an Error for one that is not known.
DType dtype_of(int64_t code);

/// Turns SymPy's expressions into ours. The user's names for dynamic sizes are not saved, so they are told by their
/// axes.
class Sizes {
 public:
  /// Names the symbols among the sizes of one input.
  void name_axes(std::string_view input, Json sizes);

  /// A number, or an expression in the named symbols. One with other symbols takes its traced value, or if it has none,
  /// a name that is never bound.
  Dim dim_of(Json size) const;

  const std::map<std::string, int64_t>& traced() const { return traced_; }

 private:
  std::optional<std::string> translated(std::string_view expression) const;

  std::map<std::string, std::string, std::less<>> names_;
  std::map<std::string, int64_t> traced_;
};

}  // namespace stagecut::pt2
