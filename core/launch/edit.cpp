#include "core/launch/edit.h"

#include "core/base/lists.h"
#include "core/launch/editors.h"

namespace stagecut {
namespace {

/// Whether a setting is there, is known, and has this value, whatever its case.
bool says(const Setting* setting, const SettingValue& value) {
  if (setting == nullptr || !setting->unknowns.empty()) return false;
  const auto flat = [](const SettingValue& each) { return lower(join(each.as_words(), "\n")); };
  return flat(setting->value) == flat(value);
}

std::vector<const Setting*> all_but(const Settings& settings, const std::string& name) {
  std::vector<const Setting*> others;
  for (const Setting& setting : settings.all) {
    if (setting.name != name && !setting.is_outer()) others.push_back(&setting);
  }
  std::ranges::stable_sort(others, {}, &Setting::name);
  return others;
}

/// Whether every setting but `name` is still there, and those for which `kept` is true still have their values.
bool leaves_the_rest(const Settings& before, const Settings& after, const std::string& name,
                     const std::function<bool(const std::string&)>& kept) {
  return before.program == after.program && before.doubts == after.doubts &&
         std::ranges::equal(all_but(before, name), all_but(after, name), [&](const Setting* a, const Setting* b) {
           return a->name == b->name && (a->value == b->value || !kept(a->name));
         });
}

/// Tries the proposed edits in turn. The first wins that makes the change and alters no other setting that matters.
/// Failing that, one will do that also changes the settings that share its variable.
std::optional<std::string> with_one_edit(const std::string& text, const Settings& before, const Change& change,
                                         const EditContext& context) {
  constexpr int kMostTries = 400;
  const Setting* old = before.find(change.name);
  std::vector<Edit> edits = before.language == Language::Shell ? shell_edits(text, before, old, change, context.near)
                                                               : key_edits(text, before, old, change);
  edits.resize(std::min(length(edits), kMostTries));
  const auto count = [&](const Settings& settings) {
    return std::ranges::count(settings.all, change.name, &Setting::name);
  };
  std::optional<std::string> with_side_effects;
  for (const auto& [replaced, replacement] : edits) {
    std::string edited = text;
    edited.replace(replaced.begin, replaced.end - replaced.begin, replacement);
    const std::optional<Settings> after = context.reread(edited);
    if (!after) continue;
    const bool is_done = removes(change, before.language, old) ? count(*after) < count(before)
                                                               : says(after->find(change.name), change.value);
    if (!is_done || !leaves_the_rest(before, *after, change.name, [](const std::string&) { return false; })) continue;
    // Other values may change only through a shared shell variable or YAML anchor. If any other edit changes one, it
    // has cut the text in the wrong place.
    const bool is_shared =
        before.language != Language::Shell || (old != nullptr && replaced.begin == old->value_span.begin);
    if (leaves_the_rest(before, *after, change.name,
                        [&](const std::string& name) { return !is_shared || context.matters(name); }))
      return edited;
    if (is_shared && !with_side_effects) with_side_effects = std::move(edited);
  }
  return with_side_effects;
}

}  // namespace

Change size_change(std::string name, int64_t size, std::optional<int64_t> usual) {
  return {std::move(name), SettingValue::number(size), size == usual};
}

Change switch_change(std::string name, bool on, bool usual) {
  return {std::move(name), SettingValue::on(on), on == usual};
}

Change word_change(std::string name, std::string_view word, std::string_view usual) {
  return {std::move(name), word.empty() ? SettingValue() : SettingValue::of(std::string(word)), word == usual};
}

std::optional<std::string> with_change(const std::string& text, const Change& change, const EditContext& context) {
  const std::optional<Settings> before = context.reread(text);
  if (!before) return std::nullopt;
  const Setting* old = before->find(change.name);
  const bool is_removal = removes(change, before->language, old);
  if (old == nullptr && (change.is_usual || is_removal)) return text;
  if (!is_removal && says(old, change.value)) return text;
  std::optional<std::string> edited = with_one_edit(text, *before, change, context);
  return edited && is_removal ? with_change(*edited, change, context) : edited;  // it may be there twice
}

bool removes(const Change& change, Language language, const Setting* old) {
  const bool is_override = old != nullptr && !old->written.starts_with("--");
  if (language == Language::Shell && change.value == SettingValue::on(false)) return !is_override;
  return change.value.is_null() && (language != Language::Yaml || old == nullptr);
}

Span line_around(std::string_view text, int at) {
  const size_t begin = at == 0 ? 0 : text.rfind('\n', at - 1) + 1;
  return {static_cast<int>(begin), static_cast<int>(std::min(text.find('\n', at), text.size()))};
}

std::string_view text_in(std::string_view text, Span span) {
  return text.substr(span.begin, span.end - span.begin);
}

std::optional<std::string_view> indent_before(std::string_view text, int at) {
  const std::string_view before = text_in(text, {line_around(text, at).begin, at});
  return trim(before).empty() ? std::optional(before) : std::nullopt;
}

}  // namespace stagecut
