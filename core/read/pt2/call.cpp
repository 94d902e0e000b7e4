#include "core/read/pt2/call.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"

namespace stagecut::pt2 {
namespace {

std::unordered_map<std::string_view, Json> index_of_members(std::optional<Json> object) {
  std::unordered_map<std::string_view, Json> index;
  if (!object) return index;
  for (const auto [key, value] : simdjson::dom::object(*object)) index.emplace(key, value);
  return index;
}

/// The innermost of "key,dotted.path,class;...". A slice of a list of modules may stand in the path, with commas of its
/// own.
std::string scope_in(std::string_view stack) {
  std::string entry(stack.substr(stack.rfind(';') + 1));
  for (size_t at = entry.find(".slice("); at != std::string::npos; at = entry.find(".slice(", at))
    entry.erase(at, std::min(entry.find(')', at), entry.size()) + 1 - at);
  const std::vector<std::string_view> fields = split(entry, ',');
  return fields.size() > 1 ? replace_all(fields[1], "._modules", "") : "";
}

/// Infinities are written as text.
std::optional<double> scalar_in(Json argument) {
  const auto [kind, value] = variant_of(argument);
  if (kind == "as_bool") return bool(value) ? 1 : 0;
  if (kind != "as_int" && kind != "as_float") return std::nullopt;
  if (!value.is_string()) return double(value);
  return std::string_view(value).starts_with('-') ? -HUGE_VAL : HUGE_VAL;
}

}  // namespace

Frame::Frame(Json its_graph, std::string its_prefix, std::string outer_scope)
    : graph(its_graph),
      prefix(std::move(its_prefix)),
      scope(std::move(outer_scope)),
      types(index_of_members(member(graph, "tensor_values"))),
      numbers(index_of_members(member(graph, "sym_int_values"))) {}

Value Frame::declared(std::string_view name, const Sizes& sizes) const {
  const auto type = types.find(name);
  if (type == types.end()) fail("its graph has no shape for '{}'", printable(name));
  Value value{.name = prefix + std::string(name), .dtype = dtype_of(type->second["dtype"])};
  for (const Json size : type->second["sizes"]) value.dims.push_back(sizes.dim_of(size));
  if (value.rank() > limits::kRank)
    fail("'{}' has more dimensions than the limit of {}", printable(name), limits::kRank);
  return value;
}

const Value& Frame::value(std::string_view name) const {
  const auto found = values.find(name);
  if (found == values.end()) fail("its graph reads '{}' before anything makes it", printable(name));
  return found->second;
}

std::vector<std::string_view> tensor_names(Json argument) {
  const auto [kind, value] = variant_of(argument);
  if (kind == "as_tensor") return {value["name"]};
  std::vector<std::string_view> names;
  if (kind == "as_tensors") {
    for (const Json each : value) names.emplace_back(each["name"]);
  } else if (kind == "as_optional_tensors") {
    for (const Json each : value)
      names.push_back(member(each, "as_tensor") ? std::string_view(each["as_tensor"]["name"]) : "");
  }
  return names;
}

AtenCall::AtenCall(Json node, Frame& frame, const Sizes& sizes, Model& model)
    : node_(node), frame_(frame), sizes_(sizes), model_(model), op_(node["target"]), scope_(frame.scope) {
  // "torch.ops.aten.add_.Tensor"
  const std::vector<std::string_view> parts = split(op_, '.');
  op_ = parts.size() > 3 ? parts[3] : parts.back();
  if (op_.size() > 4 && op_.starts_with("__") && op_.ends_with("__")) op_ = op_.substr(2, op_.size() - 4);
  is_in_place_ = op_.ends_with('_');
  if (is_in_place_) op_.remove_suffix(1);

  const auto metadata = member(node, "metadata");
  if (const auto stack = metadata ? member(*metadata, "nn_module_stack") : std::nullopt) {
    if (std::string own = scope_in(*stack); !own.empty()) scope_ = std::move(own);
  }
  for (const Json output : node["outputs"]) append(result_names_, tensor_names(output));
  std::erase(result_names_, "");
  results_ = mapped(result_names_, [&](std::string_view name) { return frame.declared(name, sizes); });
}

std::optional<Json> AtenCall::argument(std::string_view names) const {
  for (const std::string_view name : split(names, ' ')) {
    for (const Json input : node_["inputs"]) {
      if (std::string_view(input["name"]) == name && variant_of(input["arg"]).first != "as_none")
        return Json(input["arg"]);
    }
  }
  return std::nullopt;
}

std::vector<Value> AtenCall::tensors(std::string_view names) const {
  std::vector<Value> values;
  for (const std::string_view name : split(names, ' ')) {
    const std::optional<Json> given = argument(name);
    for (const std::string_view tensor : given ? tensor_names(*given) : std::vector<std::string_view>())
      values.push_back(tensor.empty() ? Value() : frame_.value(tensor));
  }
  return values;
}

std::vector<Value> AtenCall::all_tensors() const {
  std::vector<Value> values;
  for (const Json input : node_["inputs"]) {
    for (const std::string_view name : tensor_names(input["arg"])) {
      if (!name.empty()) values.push_back(frame_.value(name));
    }
  }
  return values;
}

std::string_view AtenCall::first_name() const {
  for (const Json input : node_["inputs"]) {
    if (const auto names = tensor_names(input["arg"]); !names.empty()) return names.front();
  }
  fail("{} has no tensor to work on", printable(op_));
}

Value AtenCall::first() const {
  return frame_.value(first_name());
}

Value AtenCall::operand(std::string_view names) {
  const std::optional<Json> given = argument(names);
  if (!given) fail("{} lacks its argument '{}'", printable(op_), names);
  if (const auto tensor = tensor_names(*given); !tensor.empty()) return frame_.value(tensor.front());
  Value constant{.name = fmt::format("{}.{}", result().name, ++steps_),
                 .dtype = result().dtype == DType::Bool ? DType::Float32 : result().dtype};
  add_tensor(constant, TensorKind::Constant);
  if (const auto scalar = scalar_in(*given)) model_.tensors.back().values = Values{*scalar};
  return constant;
}

Dim AtenCall::size_of(Json argument) const {
  if (argument.is_int64()) return number(argument);
  const auto [kind, value] = variant_of(argument);
  if (kind == "as_int") return number(value);
  const auto known = kind == "as_name" ? frame_.numbers.find(value) : frame_.numbers.end();
  return known != frame_.numbers.end() ? sizes_.dim_of(known->second) : Dim{.symbol = "?"};
}

std::vector<Dim> AtenCall::sizes(std::string_view names) const {
  const std::optional<Json> given = argument(names);
  if (!given) return {};
  const auto [kind, value] = variant_of(*given);
  if (kind == "as_int" || kind == "as_sym_int") return {size_of(value)};
  if (kind == "as_bool") return {number(bool(value) ? 1 : 0)};
  std::vector<Dim> dims;
  if (kind != "as_ints" && kind != "as_sym_ints") return dims;
  for (const Json each : value) dims.push_back(size_of(each));
  return dims;
}

Ints AtenCall::integers(std::string_view names, const Ints& otherwise) const {
  const Ints given = mapped(sizes(names), [](const Dim& dim) {
    return dim.extent >= 0 ? dim.extent : parse_integer(dim.symbol).value_or(0);
  });
  return given.empty() ? otherwise : given;
}

int64_t AtenCall::integer(std::string_view names, int64_t otherwise) const {
  return integers(names, {otherwise}).front();
}

int64_t AtenCall::axis(std::string_view names, int64_t otherwise, int64_t rank) const {
  const int64_t given = integer(names, otherwise);
  if (given < -rank || given >= rank) fail("{} has no dimension {}", printable(result().name), given);
  return given < 0 ? given + rank : given;
}

double AtenCall::real(std::string_view names, double otherwise) const {
  const std::optional<Json> given = argument(names);
  return given ? scalar_in(*given).value_or(otherwise) : otherwise;
}

std::string AtenCall::text(std::string_view names) const {
  const std::optional<Json> given = argument(names);
  const auto value = given ? member(*given, "as_string") : std::nullopt;
  return value ? std::string(std::string_view(*value)) : "";
}

void AtenCall::add_tensor(const Value& value, TensorKind kind) {
  model_.tensors.push_back({.name = value.name, .kind = kind, .dims = value.dims, .dtype = value.dtype});
}

void AtenCall::add_node(std::string_view op, const std::vector<Value>& inputs, std::span<const Value> outputs,
                        Attrs attrs, SizedAttrs sized) {
  const auto name_of_value = [](const Value& value) { return value.name; };
  for (const Value& output : outputs) add_tensor(output, TensorKind::Result);
  model_.nodes.push_back({.name = outputs.front().name,
                          .op = std::string(op),
                          .inputs = mapped(inputs, name_of_value),
                          .outputs = mapped(outputs, name_of_value),
                          .attrs = std::move(attrs),
                          .scope = scope_,
                          .sized_attrs = std::move(sized)});
}

Value AtenCall::step(std::string_view op, const std::vector<Value>& inputs, std::vector<Dim> dims, Attrs attrs,
                     SizedAttrs sized) {
  if (inputs.empty()) fail("{} has no tensor to work on", printable(op_));
  Value value{fmt::format("{}.{}", result().name, ++steps_), std::move(dims), inputs.front().dtype};
  add_node(op, inputs, {&value, 1}, std::move(attrs), std::move(sized));
  return value;
}

void AtenCall::make_same_as(const std::vector<Value>& values) {
  for (size_t i = 0; i < std::min(values.size(), results_.size()); ++i) frame_.values[result_names_[i]] = values[i];
  make_constants(values.size());
}

void AtenCall::make_constants(size_t from) {
  for (size_t i = from; i < results_.size(); ++i) {
    frame_.values[result_names_[i]] = results_[i];
    add_tensor(results_[i], TensorKind::Constant);
  }
}

void AtenCall::make_all(std::string_view op, const std::vector<Value>& inputs, Attrs attrs, SizedAttrs sized) {
  add_node(op, inputs, results_, std::move(attrs), std::move(sized));
  make_same_as(results_);
}

void AtenCall::make(std::string_view op, const std::vector<Value>& inputs, Attrs attrs, SizedAttrs sized) {
  add_node(op, inputs, std::span(results_).first(1), std::move(attrs), std::move(sized));
  make_same_as({result()});
}

/// The namespace keeps it apart from any operator of ours with that name.
void AtenCall::make_box(bool only_moves_data, const std::vector<Value>& inputs) {
  const std::vector<std::string_view> parts = split(node_["target"], '.');
  make_all(fmt::format("{}::{}", parts.size() > 3 ? parts[2] : "python", op_), inputs);
  model_.nodes.back().only_moves_data = only_moves_data;
}

void AtenCall::note_view() {
  const std::string_view source = first_name();
  const auto further = frame_.bases.find(source);
  const std::string_view base = further != frame_.bases.end() ? further->second : source;
  for (const std::string_view name : result_names_) frame_.bases[name] = base;
}

void AtenCall::update_base() {
  const auto base = frame_.bases.find(first_name());
  if (base == frame_.bases.end()) return;
  const Value old = frame_.value(base->second);
  frame_.values[base->second] = step("aten::update", {old, frame_.value(result_names_.front())}, old.dims);
  model_.nodes.back().only_moves_data = true;
}

bool is_one_of(const AtenCall& call, std::string_view names) {
  const std::string_view op = call.op();
  for (size_t at = names.find(op); at != std::string_view::npos && !op.empty(); at = names.find(op, at + 1)) {
    const size_t end = at + op.size();
    if ((at == 0 || names[at - 1] == ' ') && (end == names.size() || names[end] == ' ')) return true;
  }
  return false;
}

}  // namespace stagecut::pt2
