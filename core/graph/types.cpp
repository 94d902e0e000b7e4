#include "core/graph/types.h"

#include <array>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/text.h"
#include "core/base/units.h"

namespace stagecut {
namespace {

struct DTypeRow {
  std::string_view name;
  double bytes;
  std::string_view aliases;
};

/// In the order of DType.
constexpr auto kDTypes = std::to_array<DTypeRow>({
    {"float32", 4, "fp32 f32 float"},
    {"float16", 2, "fp16 f16 half"},
    {"bfloat16", 2, "bf16"},
    {"float64", 8, "fp64 f64 double"},
    {"float8", 1, "fp8 f8 float8_e4m3fn float8_e5m2"},
    {"float4", 0.5, "fp4"},
    {"complex64", 8, "c64"},
    {"complex128", 16, "c128"},
    {"int4", 0.5, "i4 uint4"},
    {"int8", 1, "i8"},
    {"uint8", 1, "u8"},
    {"int16", 2, "i16 short"},
    {"uint16", 2, "u16"},
    {"int32", 4, "i32 int"},
    {"uint32", 4, "u32"},
    {"int64", 8, "i64 long"},
    {"uint64", 8, "u64"},
    {"bool", 1, "boolean bool_"},
    {"string", 8, "str"},
    {"int2", 0.25, "i2 uint2"},
});

}  // namespace

std::string_view name_of(DType dtype) {
  return kDTypes[static_cast<int>(dtype)].name;
}
double bytes_of(DType dtype) {
  return kDTypes[static_cast<int>(dtype)].bytes;
}
bool is_float(DType dtype) {
  return dtype <= DType::Complex128;
}

DType parse_dtype(std::string_view name) {
  const std::string spelt = lower(trim(name.substr(name.rfind('.') + 1)));
  for (int i = 0; i < length(kDTypes); ++i) {
    if (spelt == kDTypes[i].name || contains(split(kDTypes[i].aliases, ' '), spelt)) return static_cast<DType>(i);
  }
  const Strings names = mapped(kDTypes, [](const DTypeRow& row) { return std::string(row.name); });
  fail("'{}' is not an element type{}", name, did_you_mean(spelt, names));
}

DType dtype_from_code(int64_t code) {
  using enum DType;
  constexpr std::array kByCode = {Float32, Float32, UInt8,   Int8,   UInt16, Int16,     Int32,      Int64,    String,
                                  Bool,    Float16, Float64, UInt32, UInt64, Complex64, Complex128, BFloat16, Float8,
                                  Float8,  Float8,  Float8,  Int4,   Int4,   Float4,    Float8,     Int2,     Int2};
  if (code < 0 || code >= length(kByCode)) fail("element type {} is not known", code);
  return kByCode[code];
}

std::string shape_text(const Type& type) {
  return type.known ? format_list(type.shape) : "[?]";
}

}  // namespace stagecut
