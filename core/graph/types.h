#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/numbers.h"

namespace stagecut {

using Shape = Ints;

enum class DType : uint8_t {
  Float32,
  Float16,
  BFloat16,
  Float64,
  Float8,
  Float4,
  Complex64,
  Complex128,
  Int4,
  Int8,
  UInt8,
  Int16,
  UInt16,
  Int32,
  UInt32,
  Int64,
  UInt64,
  Bool,
  String,
  Int2,
};

std::string_view name_of(DType dtype);
double bytes_of(DType dtype);
bool is_float(DType dtype);

/// Takes our names and the usual short ones ("bf16", "half", "torch.float32") in any letter case.
DType parse_dtype(std::string_view name);

/// From the element type numbers that ONNX and MindIR share.
DType dtype_from_code(int64_t code);

/// What is known of a tensor without its values.
struct Type {
  Shape shape;
  DType dtype = DType::Float32;
  bool known = true;  ///< false if the shape could not be worked out; it is then empty, and counts no bytes

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t elements() const { return known ? product(shape) : 0; }
  double bytes() const { return static_cast<double>(elements()) * bytes_of(dtype); }
  bool operator==(const Type&) const = default;
};

/// "[2,128,768]", or "[?]".
std::string shape_text(const Type& type);

/// The elements of a small constant, row by row.
using Values = std::vector<double>;

}  // namespace stagecut
