#pragma once

#include <map>
#include <set>

#include "core/launch/settings.h"

namespace stagecut {

/// Something that a launch asks for, and that the figures leave out.
struct Caution {
  int setting = -1;  ///< its index in `Settings::all`, or -1 if the launch leaves it out
  std::string name;
  std::string reason;  ///< what follows for the user: "the run needs less memory than this plan"
};

/// Hands a trainer the settings that it asks for, and records which were read, so that none is dropped unnoticed.
///
/// `names` are spellings separated by blanks. Each also matches the end of a name with sections: "seq_len" finds
/// "training.seq_len". Of several matches the one with the fewest sections wins, and of those the last. If one with as
/// many sections says otherwise under another name, that is added to the settings' doubts. A value that is
/// null, or cannot be known, counts as absent. One of the wrong kind throws an Error.
class SettingsReader {
 public:
  /// An answer stands in for a setting of its name that is absent or cannot be known.
  explicit SettingsReader(Settings settings, const std::map<std::string, std::string>& answers = {});

  const Settings& settings() const { return settings_; }

  /// From now on, what is called `from` is found as `to`. A switch is turned over if `inverted`.
  void respell(std::string_view from, std::string_view to, bool inverted = false);
  /// What a setting is where the launch leaves it out.
  void set_default(std::string name, std::string value) { defaults_[std::move(name)] = std::move(value); }
  /// Flags are on by being there, so an unknown word after one is not its value.
  void take_switches_as_bare() { switches_are_bare_ = true; }

  /// The setting or null, without answers or defaults, and without marking it as read.
  const Setting* peek(std::string_view names) const;

  /// Marks the setting as read. Gives its value, or else the user's answer, or else the default. A value that cannot be
  /// known gives nothing, and adds to `take_unknowns`. All the getters below go through this.
  std::optional<SettingValue> value(std::string_view names);
  std::optional<std::string> text(std::string_view names);
  /// In lower case, and without the prefix of an enum or a type: "flash" for "AttnBackend.flash".
  std::string word(std::string_view names, std::string_view otherwise = "");
  /// A word that `patterns` must match. Any other gives `otherwise` and a caution, and not an error, since forks of a
  /// trainer add their own.
  std::string choice(std::string_view names, std::string_view patterns, std::string_view otherwise = "");
  std::optional<int> integer(std::string_view names, int least, int most);
  /// An integer from 1 to 2^30.
  std::optional<int> size(std::string_view names);
  std::optional<double> real(std::string_view names);
  std::optional<bool> flag(std::string_view names);
  bool is_on(std::string_view names) { return flag(names).value_or(false); }

  /// Throws an Error that names the setting, its value and its line.
  [[noreturn]] void reject(std::string_view names, std::string_view reason) const;
  /// Records that the figures leave this setting out, and what follows from that. Only the first for a name is kept.
  void caution(std::string_view names, std::string reason);
  /// Says what was filled in where the launch is silent, in a whole sentence.
  void assume(std::string sentence);
  /// Adds a variable that the user must give to `take_unknowns`.
  void ask_for(const std::string& name);

  /// What the user must give for all that was read since this was last called.
  Strings take_unknowns();
  bool was_read(int setting) const { return read_.contains(setting); }
  /// The name that was asked for in vain, and that this setting seems to be a misspelling of. Or nothing.
  std::string meant_by(int setting) const;
  /// The switches that are on by being there, and were given a value all the same.
  const std::set<int>& switches_with_values() const { return switches_with_values_; }
  const std::vector<Caution>& cautions() const { return cautions_; }
  const Strings& assumptions() const { return assumptions_; }
  const std::set<std::string>& used_answers() const { return used_answers_; }

 private:
  std::vector<int> matching(std::string_view names) const;
  int best(std::string_view names) const;
  void note_contradiction(int used, int other);
  std::optional<SettingValue> answer_for(std::string_view names, const Setting* setting);

  Settings settings_;
  Strings names_;  ///< each setting's name after `respell`
  std::vector<bool> inverted_;
  std::map<std::string, std::string> answers_;
  std::map<std::string, std::string, std::less<>> defaults_;
  bool switches_are_bare_ = false;
  std::set<int> read_;
  std::set<std::string, std::less<>> missed_;  ///< names that were asked for, and that no setting has
  std::set<int> switches_with_values_;
  Strings unknowns_;
  std::vector<Caution> cautions_;
  Strings assumptions_;
  std::set<std::string> used_answers_;
};

/// Numbers of layers, which may be negative. Errors name the `setting`.
std::vector<int> whole_numbers(const Strings& words, std::string_view setting);

}  // namespace stagecut
