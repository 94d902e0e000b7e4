#include "core/rewrite/attributes.h"

#include "core/base/error.h"
#include "core/base/lists.h"

namespace stagecut {
namespace {

/// Attributes that change only the values of a result, and not its shape or its cost.
constexpr std::string_view kHarmlessAttributes =
    "alpha beta gamma eps epsilon momentum scale ratio p keep_prob seed approximate ignore_index stash_type min max "
    "value fmod exclusive reverse mode *_mode cubic_coeff_a extrapolation_value count_include_pad largest sorted "
    "select_last_index saturate upper softcap allowzero storage_order reduction absent";

/// A convolution's weight already says these, so they are harmless only if they agree with it.
bool agrees_with_weight(const Call& call, const std::string& name) {
  if (name == "mode") return !call.attrs.is_text(name);  // MindSpore's is a number, and NumPy's would change the shape
  if (call.attrs.is_text(name)) return false;
  const Ints stated = call.attrs.integers(name);
  if (name == "out_channel") return stated == Ints{call.result_shape()[1]};
  const auto kernel = std::span(call.shape(1)).subspan(2);
  return std::ranges::equal(stated, kernel) ||
         (stated.size() == 1 && std::ranges::count(kernel, stated[0]) == length(kernel));
}

/// What an operator makes of a call, or nothing if it refuses it.
std::optional<std::pair<Types, Attrs>> outcome_of(const OpDef& def, Call call) {
  try {
    if (def.normalise != nullptr) def.normalise(call);
    call.outputs = def.infer(call);
    if (!def.all_results) call.outputs.resize(std::max(call.results, 1));
    def.rule(call);
    if (def.work != nullptr) def.work(call);
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::pair(call.outputs, call.attrs);
}

}  // namespace

Strings unread_attributes(const OpDef& def, const Call& call) {
  // Found by experiment, so that no operator has to list its attributes. One that reads an attribute either refuses
  // nonsense in its place, or gives another outcome without it, or fills in that very value as its default.
  Strings unread;
  for (const auto& [name, value] : call.attrs.all()) {
    const bool restates =
        def.family == Family::Conv && length(call.inputs) > 1 && matches_any("kernel_size out_channel mode", name);
    if (restates ? agrees_with_weight(call, name) : matches_any(kHarmlessAttributes, name)) continue;
    Call nonsense = call;
    nonsense.attrs.set(name, "?");
    Call without = call;
    without.attrs.erase(name);
    auto usual = outcome_of(def, call);
    const auto bare = outcome_of(def, without);
    if (!usual || !bare || !outcome_of(def, nonsense)) continue;
    const bool is_implied = bare->second.has(name) && bare->second.text(name) == call.attrs.text(name);
    if (!bare->second.has(name)) usual->second.erase(name);
    if (!is_implied && usual == bare) unread.push_back(name);
  }
  return unread;
}

std::string attribute_hint(const std::string& name) {
  const Strings known = {"axis",         "axes",         "keepdims",     "keep_dims",   "transpose_a",  "transpose_b",
                         "transpose_x1", "transpose_x2", "transA",       "transB",      "perm",         "shape",
                         "split",        "num_outputs",  "kernel_shape", "kernel_size", "stride",       "strides",
                         "pad",          "pads",         "pad_mode",     "dilation",    "dilations",    "group",
                         "groups",       "equation",     "is_causal",    "q_num_heads", "kv_num_heads", "num_heads",
                         "reduction",    "starts",       "ends",         "end",         "steps"};
  if (name == "dim") return "; did you mean 'axis'?";
  const std::string hint = contains(known, name) ? "" : did_you_mean(name, known);
  return hint.empty() ? "." : hint;
}

}  // namespace stagecut
