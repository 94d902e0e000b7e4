#include "core/solve/launch/remarks.h"

#include <cmath>

#include "core/base/lists.h"

namespace stagecut {
namespace {

constexpr int kMostNamed = 12;

Problem unmodelled_remark(const SettingUse& use) {
  const std::string setting = use.value.empty() ? use.name : use.name + ' ' + use.value;
  const std::string place = use.line > 0 ? fmt::format(" on line {}", use.line) : "";
  return {Severity::Warning, Code::LaunchNotModelled,
          fmt::format("The launch has {}{}: {}.", setting, place, use.reason)};
}

Strings secrets_of(const LaunchSource& source) {
  Strings secrets = secrets_in(source.text);
  for (const auto& [path, text] : source.files) append(secrets, secrets_in(text));
  return secrets;
}

}  // namespace

std::vector<Problem> launch_remarks(const OpenedLaunch& launch, const SettingsReader& in) {
  using enum SettingUse::Kind;
  std::vector<Problem> remarks;
  for (const Refusal& refusal : launch.refusals) {
    remarks.push_back(
        {Severity::Warning, Code::LaunchRefused,
         fmt::format("The launch may not start as it is written: {} refuses {}.{}", launch.found.trainer->title,
                     refusal.reason, refusal.remedy.empty() ? "" : " Exporting the launch mends that.")});
  }
  Strings unknown;
  for (const SettingUse& use : launch.uses) {
    if (use.kind == NotModelled) remarks.push_back(unmodelled_remark(use));
    if (use.kind == Unknown)
      unknown.push_back(use.reason.empty() ? use.name : fmt::format("{} ({})", use.name, use.reason));
  }
  if (!unknown.empty()) {
    remarks.push_back({Severity::Warning, Code::LaunchUnknownSetting,
                       fmt::format("The launch has {}, which Stagecut does not know and the figures leave out.",
                                   listed(unknown, kMostNamed))});
  }
  const Settings& settings = in.settings();
  for (const std::string& doubt : settings.doubts) remarks.push_back({Severity::Warning, Code::LaunchAssumed, doubt});
  for (const std::string& assumption : in.assumptions())
    remarks.push_back({Severity::Note, Code::LaunchAssumed, assumption});
  if (!settings.assumed_unset.empty()) {
    remarks.push_back(
        {Severity::Note, Code::LaunchAssumed,
         fmt::format(
             "The launch is read as if it were started without {}.",
             listed(mapped(settings.assumed_unset, [](const std::string& name) { return '$' + name; }), kMostNamed))});
  }
  if (const Strings secrets = secrets_of(launch.source); !secrets.empty()) {
    remarks.push_back({Severity::Warning, Code::LaunchSecret,
                       fmt::format("The launch spells out {}. Saved plans and reports carry its whole text, so take "
                                   "that out before you share them.",
                                   listed(secrets))});
  }
  const auto count = [&](SettingUse::Kind kind) { return std::ranges::count(launch.uses, kind, &SettingUse::kind); };
  remarks.push_back({Severity::Note, Code::LaunchRead,
                     fmt::format("{} was read as {}: {} understood, and {} ignored as harmless.", launch.source.name,
                                 launch.found.form->title, counted(count(Understood), "setting"), count(Harmless))});
  return remarks;
}

std::optional<Problem> shape_difference(const TransformerSpec& launched, const TransformerSpec& planned) {
  Strings differences;
  const auto compare = [&](std::string_view what, auto in_launch, auto in_model) {
    if (in_launch != in_model)
      differences.push_back(fmt::format("{} {} (the model has {})", what, in_launch, in_model));
  };
  const auto mlp_kind = [](const TransformerSpec& spec) {
    return std::string_view(spec.names.gate.empty() ? "plain" : "gated");
  };
  const auto head_kind = [](const TransformerSpec& spec) { return std::string_view(spec.tied ? "tied" : "untied"); };
  compare("layers", launched.layers, planned.layers);
  compare("hidden size", launched.hidden, planned.hidden);
  compare("heads", launched.heads, planned.heads);
  compare("key-value heads", launched.key_value_heads, planned.key_value_heads);
  compare("head size", launched.head_size, planned.head_size);
  if (planned.has(FeedForward::Dense)) compare("MLP width", launched.mlp_width, planned.mlp_width);
  compare("MLP", mlp_kind(launched), mlp_kind(planned));
  compare("output weights", head_kind(launched), head_kind(planned));
  compare("experts", launched.experts.count, planned.experts.count);
  compare("experts for a token", launched.experts.chosen, planned.experts.chosen);
  compare("expert width", launched.experts.width, planned.experts.width);
  compare("shared expert width", launched.experts.shared_width, planned.experts.shared_width);
  compare("attention dropout", launched.attention_dropout, planned.attention_dropout);
  compare("hidden dropout", launched.residual_dropout, planned.residual_dropout);
  // A launch often gives its vocabulary with some padding.
  constexpr int64_t kMostPadding = 2048;
  if (launched.vocabulary > 0 && std::abs(launched.vocabulary - planned.vocabulary) > kMostPadding)
    compare("vocabulary", launched.vocabulary, planned.vocabulary);
  if (differences.empty()) return std::nullopt;
  return Problem{Severity::Warning, Code::LaunchModelDiffers,
                 fmt::format("The launch describes another model than the one that is planned: {}.",
                             listed(differences, kMostNamed))};
}

}  // namespace stagecut
