#pragma once

#include <optional>
#include <vector>

#include "core/base/text.h"

// What a launch says, in one form for every language. Nothing in this folder knows a trainer.
namespace stagecut {

enum class Language : uint8_t { Shell, Log, Yaml, Toml, Json, Python };

struct SettingValue {
  enum class Kind : uint8_t {
    Null,
    Switch,  ///< "true" or "false". A flag without a value is true.
    Text,    ///< numbers too
    List,
  };

  Kind kind = Kind::Null;
  std::string text;
  std::vector<SettingValue> items;

  static SettingValue of(std::string text) { return {Kind::Text, std::move(text)}; }
  static SettingValue number(int64_t value) { return of(std::to_string(value)); }
  static SettingValue on(bool value) { return {Kind::Switch, value ? "true" : "false"}; }
  static SettingValue list(std::vector<SettingValue> items) { return {Kind::List, "", std::move(items)}; }
  static SettingValue words(const Strings& words);
  static SettingValue numbers(const std::vector<int>& numbers);

  bool is_null() const { return kind == Kind::Null; }
  /// Null, false, 0, "none" or empty.
  bool is_off() const;
  /// A list is in brackets.
  std::string shown() const;
  /// The items of a list, or else the value itself unless it is null.
  Strings as_words() const;
  /// One row for each inner list. A flat list or a single value is one row.
  std::vector<Strings> as_rows() const;

  bool operator==(const SettingValue&) const = default;
};

/// Offsets in the launch's text.
struct Span {
  int begin = -1;
  int end = -1;

  explicit operator bool() const { return begin >= 0; }
};

// The sections of a script's settings that are not flags of the training program.
inline constexpr std::string_view kEnvironment = "env.";
inline constexpr std::string_view kLauncher = "launcher.";  ///< the flags of torchrun, srun and the like
inline constexpr std::string_view kSlurm = "sbatch.";

struct Setting {
  std::string name;     ///< in snake case, after its sections: "parallelism.tensor_parallel_degree"
  std::string written;  ///< the flag or the last key, as the file spells it
  SettingValue value;
  int line = 0;  ///< 0 if it is not known, or is in another file
  /// If the value cannot be known: the variables that it depends on, or else the setting's own name.
  Strings unknowns;
  bool may_be_absent = false;  ///< even the flag itself depends on them
  Span name_span;              ///< of a flag
  Span value_span;             ///< if a flag's value is spelt out in one place, which may be an assignment

  /// Whether it belongs to the environment, the launcher or Slurm.
  bool is_outer() const;
  /// The flag as it is written, or the key after its sections.
  std::string title() const;
};

/// The settings of one training run. A script has one of these for each of its commands.
struct Settings {
  Language language = Language::Shell;
  std::vector<Setting> all;
  Strings program;        ///< the words of a command that are no flags or values: "torchrun", "pretrain_gpt.py"
  int line = 0;           ///< where the command ends
  int end = -1;           ///< the same as an offset
  Strings assumed_unset;  ///< variables that the script tests, and that were taken to be unset
  Strings doubts;         ///< sentences on what the script may do besides

  /// The last setting of exactly this name, or null.
  const Setting* find(std::string_view name) const;
  /// Whether a word of `program` matches any of some patterns, which blanks separate.
  bool runs(std::string_view pattern) const;

  /// Throws an Error past limits::kSettings.
  void add(Setting setting);
};

/// Throws an Error that names both lines if two of these have one name and different values.
void check_stated_once(const std::vector<Setting>& settings);

/// "Foo-bar" as "foo_bar".
std::string setting_name(std::string_view written);

}  // namespace stagecut
