#include "core/trainers/megatron/dialect.h"

#include "core/base/lists.h"
#include "core/trainers/launcher.h"
#include "core/trainers/megatron/megatron.h"

namespace stagecut {
namespace {

/// The names that flags have once they are parsed, which logs and configurations show.
constexpr auto kParsedNames = std::to_array<Spelling>({
    {"disable_bias_linear", "add_bias_linear", true},
    {"no_position_embedding", "add_position_embedding", true},
    {"no_overlap_p2p_communication", "overlap_p2p_comm", true},
    {"untie_embeddings_and_output_weights", "share_embeddings_and_output_weights", true},
    {"grad_reduce_in_bf16", "grad_reduce_in_fp32", true},
    {"fp8_format", "fp8"},
    {"microbatch_group_size_per_virtual_pipeline_stage", "microbatch_group_size_per_vp_stage"},
    {"num_virtual_stages_per_pipeline_rank", "virtual_pipeline_model_parallel_size"},
    {"decoder_first_pipeline_num_layers", "num_layers_in_first_pipeline_stage"},
    {"decoder_last_pipeline_num_layers", "num_layers_in_last_pipeline_stage"},
    {"num_experts", "num_moe_experts"},
    {"swiglu", "gated_linear_unit"},
    {"recompute_granularity", "activations_checkpoint_granularity"},
    {"recompute_method", "activations_checkpoint_method"},
    {"recompute_num_layers", "activations_checkpoint_num_layers"},
});

std::string_view last_key(std::string_view name) {
  return name.substr(name.rfind('.') + 1);
}

/// The names under which a flag is to be written. A configuration may repeat a setting in several sections, which must
/// agree, so these are all that have its last key and lie no deeper than usual. If there is none, it is the usual
/// place, if the dialect has one.
Strings places_for(const Dialect& dialect, const Settings& settings, const std::string& flag,
                   const Spelling* spelling) {
  std::string usual = spelling != nullptr ? std::string(spelling->own) : flag;
  Strings names;
  for (const Setting& setting : settings.all) {
    const bool is_near_the_top =
        std::ranges::count(setting.name, '.') <= std::max<ptrdiff_t>(std::ranges::count(usual, '.'), 1);
    if (last_key(setting.name) == last_key(usual) && is_near_the_top && !setting.is_outer() && !setting.value.is_null())
      intern(names, setting.name);
  }
  if (!names.empty() || (spelling == nullptr && !dialect.section)) return names;
  return {spelling != nullptr ? usual : *dialect.section + usual};
}

/// One change of a Megatron flag as this dialect states it: in none, one or several places.
ChangeGroup respelt(const Dialect& dialect, const Settings& settings, Change change) {
  using enum SettingValue::Kind;
  const auto found = std::ranges::find(dialect.spellings, change.name, &Spelling::flag);
  const Spelling* spelling = found == dialect.spellings.end() ? nullptr : &*found;
  if (spelling != nullptr && spelling->own.empty()) return {};
  if (change.name == "seq_length" && spelling == nullptr && settings.find("seq_length") == nullptr &&
      settings.find("encoder_seq_length") != nullptr)
    change.name = "encoder_seq_length";
  if (const auto usual = dialect.defaults.find(change.name); usual != dialect.defaults.end()) {
    if (change.value.is_null()) change.value = SettingValue::of("none");
    change.is_usual = change.value.text == usual->second;
  }
  if (spelling != nullptr && spelling->inverted) change.value = SettingValue::on(change.value.is_off());
  if (change.value.kind == Switch && dialect.switches_take_values && settings.language == Language::Shell)
    change.value.kind = Text;
  return mapped(places_for(dialect, settings, change.name, spelling),
                [&](const std::string& name) { return Change{name, change.value, change.is_usual}; });
}

/// An even split can state its chunks as chunks per stage or as layers per chunk. Turns the first into the second, for
/// a launch that is written that way.
void keep_layers_per_chunk(const PlanView& view, ChangeGroup& group) {
  const auto per_stage = std::ranges::find(group, "num_virtual_stages_per_pipeline_rank", &Change::name);
  const auto per_chunk = std::ranges::find(group, "num_layers_per_virtual_pipeline_stage", &Change::name);
  if (per_stage == group.end() || per_stage->value.is_null()) return;
  *per_chunk = size_change(per_chunk->name, length(view.graph.layers) / view.plan.setup.pieces());
  *per_stage = word_change(per_stage->name, "");
}

}  // namespace

void Dialect::prepare(SettingsReader& in) const {
  for (const Spelling& each : kParsedNames) in.respell(each.own, each.flag, each.inverted);
  for (const Spelling& each : spellings) {
    if (!each.own.empty() && last_key(each.own) != each.flag) in.respell(last_key(each.own), each.flag, each.inverted);
  }
  for (const auto& [name, value] : defaults) in.set_default(name, value);
  if (!switches_take_values) in.take_switches_as_bare();
}

std::vector<ChangeGroup> Dialect::write(const PlanView& view, const Settings& settings) const {
  const auto has = [&](std::string_view name) { return SettingsReader(settings).peek(name) != nullptr; };
  std::vector<ChangeGroup> groups = {device_changes(settings, view.plan.setup.devices())};
  for (ChangeGroup& flags : megatron_changes(view, has("pipeline_model_parallel_layout"))) {
    if (has("num_layers_per_virtual_pipeline_stage")) keep_layers_per_chunk(view, flags);
    ChangeGroup& group = groups.emplace_back();
    for (const Change& flag : flags) append(group, respelt(*this, settings, flag));
  }
  const SettingsReader in(settings);
  // Megatron refuses a sequence longer than max_position_embeddings, so that grows with it.
  const Setting* longest = in.peek("max_position_embeddings");
  const auto sequence = view.graph.dims.find("sequence");
  if (longest != nullptr && sequence != view.graph.dims.end() &&
      parse_integer(longest->value.text).value_or(sequence->second) < sequence->second)
    groups.push_back({size_change(longest->name, sequence->second)});
  if (const auto variable = megatron_environment(view.plan.setup);
      variable && needs_environment && settings.language == Language::Shell)
    groups.push_back({*variable});
  return groups;
}

}  // namespace stagecut
