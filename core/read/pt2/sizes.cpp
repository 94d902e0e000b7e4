#include "core/read/pt2/sizes.h"

#include "core/base/error.h"

namespace stagecut::pt2 {
namespace {

constexpr std::string_view kSymbol = "Symbol('";

std::string text_of(const Dim& dim) {
  return dim.extent >= 0 ? std::to_string(dim.extent) : dim.symbol;
}

std::string_view symbol_at(std::string_view expression) {
  expression.remove_prefix(kSymbol.size());
  return expression.substr(0, expression.find('\''));
}

std::optional<int64_t> hint_of(Json expression) {
  const auto hint = member(expression, "hint");
  const auto value = hint ? member(*hint, "as_int") : std::nullopt;
  return value ? std::optional(int64_t(*value)) : std::nullopt;
}

std::string_view usual_name(size_t axis, size_t rank) {
  if (axis == 0) return "batch";
  if (rank == 4) return std::array{"channels", "height", "width"}[axis - 1];
  return axis == 1 ? "sequence" : "";
}

}  // namespace

std::optional<Json> member(Json object, std::string_view key) {
  Json value;
  return object[key].get(value) == simdjson::SUCCESS && !value.is_null() ? std::optional(value) : std::nullopt;
}

std::pair<std::string_view, Json> variant_of(Json object) {
  const simdjson::dom::object members = object;
  if (members.size() == 0) fail("its graph has an empty argument");
  return {members.begin().key(), members.begin().value()};
}

Dim number(int64_t value) {
  return value >= 0 ? Dim{value} : Dim{.symbol = std::to_string(value)};
}

Dim call_of(std::string_view function, const Dim& a, const Dim& b) {
  return {.symbol = fmt::format("{}({},{})", function, text_of(a), text_of(b))};
}

DType dtype_of(int64_t code) {
  using enum DType;
  constexpr std::array kTypes = {UInt8,   Int8,      Int16,     Int32,      Int64, Float16, Float32,
                                 Float64, Complex64, Complex64, Complex128, Bool,  BFloat16};
  if (code >= 1 && code <= std::ssize(kTypes)) return kTypes[code - 1];
  if (code == 28) return UInt16;
  if (code >= 29 && code <= 33) return Float8;
  if (code == 34 || code == 35) return code == 34 ? UInt32 : UInt64;
  fail("its graph has an element type with the unknown number {}", code);
}

void Sizes::name_axes(std::string_view input, Json sizes) {
  const simdjson::dom::array axes = sizes;
  size_t axis = 0;
  for (const Json size : axes) {
    const auto expression = member(size, "as_expr");
    const std::string_view text = expression ? std::string_view((*expression)["expr_str"]) : "";
    if (text.starts_with(kSymbol) && !names_.contains(symbol_at(text)) && hint_of(*expression)) {
      std::string name(usual_name(axis, axes.size()));
      if (name.empty() || traced_.contains(name)) name = fmt::format("{}_{}", input, axis);
      names_.emplace(symbol_at(text), name);
      traced_[name] = *hint_of(*expression);
    }
    ++axis;
  }
}

/// "Mul(Integer(2), Symbol('s7', positive=True))" becomes "Mul(Add(2),sequence)".
std::optional<std::string> Sizes::translated(std::string_view expression) const {
  std::string text;
  for (size_t at = expression.find(kSymbol); at != std::string_view::npos; at = expression.find(kSymbol)) {
    const auto name = names_.find(symbol_at(expression.substr(at)));
    const size_t end = expression.find(')', at);
    if (name == names_.end() || end == std::string_view::npos) return std::nullopt;
    text.append(expression.substr(0, at)).append(name->second);
    expression.remove_prefix(end + 1);
  }
  text.append(expression);
  for (const auto& [theirs, ours] : {std::pair{" ", ""},
                                     {"Integer(", "Add("},
                                     {"Identity(", "Add("},
                                     {"PythonMod(", "Mod("},
                                     {"CleanDiv(", "FloorDiv("},
                                     {"PowByNatural(", "Pow("}}) {
    text = replace_all(text, theirs, ours);
  }
  return text;
}

Dim Sizes::dim_of(Json size) const {
  const auto [kind, value] = variant_of(size);
  if (kind == "as_int") return number(value);
  if (auto text = translated(value["expr_str"])) return {.symbol = *std::move(text)};
  const std::optional<int64_t> hint = hint_of(value);
  return hint ? number(*hint) : Dim{.symbol = "?"};
}

}  // namespace stagecut::pt2
