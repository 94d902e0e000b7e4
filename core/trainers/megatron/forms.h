#pragma once

#include "core/trainers/launcher.h"
#include "core/trainers/megatron/dialect.h"
#include "core/trainers/megatron/megatron.h"

namespace stagecut {

/// A form that reads and writes Megatron's settings in a dialect. It still needs a way to be recognised.
template <Dialect (*kDialect)()>
LaunchForm form_in(std::string_view title) {
  return {.title = title,
          .prepare = [](SettingsReader& in) { kDialect().prepare(in); },
          .read = read_megatron,
          .read_devices = launcher_devices,
          .read_shape = read_megatron_shape,
          .read_split = read_megatron_split,
          .unmodelled = megatron_unmodelled(),
          .harmless = megatron_harmless(),
          .model_names = "tokenizer_model",
          .write = [](const PlanView& view, const Settings& settings) { return kDialect().write(view, settings); }};
}

/// The run_config.yaml of Megatron Bridge, or overrides of a recipe.
LaunchForm bridge_form();

/// The YAML of NeMo 1.
LaunchForm nemo_form();

}  // namespace stagecut
