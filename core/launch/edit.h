#pragma once

#include <functional>

#include "core/launch/settings.h"

// Changes one setting in a launch's text, and leaves the rest as the user wrote it.
//
// Where a value ends, and how it must be quoted, depends on all that surrounds it. So an editor only proposes edits,
// the neatest first. Each is applied and the text is read again, and the first that has the intended effect is taken.
namespace stagecut {

struct Change {
  std::string name;       ///< as Setting has it
  SettingValue value;     ///< null, or a switch that is off, takes a flag away
  bool is_usual = false;  ///< it is the trainer's default, so it need not be added
  std::string spelling;   ///< for what a script states without a flag, the text before the value: "export NAME="

  bool operator==(const Change&) const = default;
};

/// Changes that state one thing together, and so are all made if any is needed.
using ChangeGroup = std::vector<Change>;

/// These make a change that need not be added if it says what is `usual`.
Change size_change(std::string name, int64_t size, std::optional<int64_t> usual = std::nullopt);
Change switch_change(std::string name, bool on, bool usual = false);
/// An empty word takes the setting away.
Change word_change(std::string name, std::string_view word, std::string_view usual = "");

/// The settings of an edited text, or nothing if it can no longer be read.
using Rereader = std::function<std::optional<Settings>(const std::string& text)>;

struct EditContext {
  Rereader reread;
  /// Whether a setting decides the plan, and so should not change along with a variable that it shares.
  std::function<bool(const std::string& name)> matters;
  std::string near;  ///< the setting after which a new one is best put
};

/// The text with the change made, or as it is if it already says that. Nothing if no edit has the effect.
std::optional<std::string> with_change(const std::string& text, const Change& change, const EditContext& context);

}  // namespace stagecut
