#pragma once

#include <set>

#include "core/base/json.h"
#include "core/base/problem.h"
#include "core/base/text.h"

namespace stagecut {

inline constexpr int64_t kLargestSize = int64_t{1} << 24;  ///< of any one size in a config

/// A size that a config leaves out, so that its family's holds.
struct DefaultSize {
  std::string key;
  int64_t value = 0;
};

/// What reading a config has come across.
struct ConfigNotes {
  std::vector<DefaultSize> defaults;
  std::set<std::pair<std::string, std::string>> lookalikes;  ///< a key, and the absent one that it is spelt nearly like
  std::set<std::string, std::less<>> known_keys;
  std::vector<Problem> problems;
};

/// One object of a config.json. `keys` are the names that families and releases have for one setting, separated by
/// blanks, the usual one first.
class Config : public Field {
 public:
  /// `section` is put before its keys in messages: "vision_config.".
  Config(const Field& object, std::string section, ConfigNotes& notes)
      : Field(object), section_(std::move(section)), notes_(notes) {}

  /// An empty one if the key is absent.
  Config section(std::string_view key) const;

  std::optional<Field> find_any(std::string_view keys) const;

  /// A whole number from `least` to kLargestSize. If it is absent it is `otherwise`, and the user is told of that
  /// default unless it is 0. With a `least` of 0, a null gives 0: none, or what follows from the other sizes.
  int64_t size(std::string_view keys, int64_t otherwise, int64_t least = 1) const;
  /// The same from 0, for a setting that configs usually leave out, so that the user is not told of its default.
  int64_t detail(std::string_view keys, int64_t otherwise) const;

  /// Those of a list, or `otherwise` if it is absent.
  Ints numbers(std::string_view key, const Ints& otherwise = {}) const;

  void warn(const std::string& sentence) const;

 private:
  int64_t first_of_sizes(const Field& field, std::string_view name, int64_t least) const;
  void note_contradictions(const std::vector<std::string_view>& names) const;

  std::string section_;
  ConfigNotes& notes_;
};

/// Lists the defaults that were used: as a note, or as a warning if some key looks like a misspelling of an absent one.
/// Nothing if there is neither.
std::optional<Problem> default_sizes_problem(const ConfigNotes& notes);

}  // namespace stagecut
