#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/problem.h"

/// What the window calls the plan's settings. The command line's names are never shown.
namespace stagecut::ui {

struct SettingWords {
  std::string_view name;  ///< of an option, or else of a PlanNumber
  std::string_view title;
  std::string_view also;  ///< other words that find it, such as the trainers'
  std::string_view section;
};

/// Every option, and the numbers that stand for parts of options, in the order of a Megatron launch.
std::span<const SettingWords> setting_words();

std::string_view setting_title(std::string_view name);

/// The names of the settings that are called by every word of `query`. Failing that, of those whose help has them.
std::vector<std::string_view> find_settings(std::string_view query);

/// Some text of a message, which may be the title of a setting.
struct MessagePart {
  std::string text;
  std::string_view setting;  ///< its name, or empty
};

/// A message that was written for the command line, with a setting's title for each flag.
std::vector<MessagePart> without_flags(std::string_view message);

/// The same, unless the problem quotes a trainer's flags, some of which are spelt like ours.
std::vector<MessagePart> without_flags(const Problem& problem);

std::string joined(std::span<const MessagePart> parts);

}  // namespace stagecut::ui
