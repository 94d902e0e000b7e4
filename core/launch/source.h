#pragma once

#include <map>
#include <set>

#include "core/base/files.h"
#include "core/launch/settings.h"

namespace stagecut {

/// How a file spells its text. One in UTF-16, which no trainer reads, is written back in UTF-8.
enum class Encoding : uint8_t { Utf8, Utf8WithMark, EightBit };

/// A launch with all that it takes to read it again, wherever its file has gone.
struct LaunchSource {
  std::string name;  ///< of its file
  std::string text;
  bool has_crlf = false;                       ///< most of the file's lines did, though `text` has none
  std::map<std::string, std::string> files;    ///< the texts of those that it names, by their paths from beside it
  std::map<std::string, std::string> answers;  ///< the user's values for what cannot be known
  std::optional<int> command;                  ///< which of several training commands is meant, from 1

  Encoding encoding = Encoding::Utf8;

  /// A text as this launch's file would hold it.
  std::string as_saved(const std::string& edited) const;

  bool operator==(const LaunchSource&) const = default;
};

/// Decodes the bytes. Of a log, only the arguments are kept. Throws an Error past limits::kLaunchBytes.
LaunchSource launch_source(std::string name, std::string_view bytes);

/// The files that a launch names. They are looked for among those that it carries, and then in `folder`, if there is
/// one. The path is tried whole and then without its first parts, since it is usually that of another machine.
class NamedFiles {
 public:
  explicit NamedFiles(std::map<std::string, std::string> carried = {}, std::optional<Path> folder = std::nullopt)
      : found_(std::move(carried)), folder_(std::move(folder)) {}

  std::optional<std::string> find(const std::string& path);
  const std::map<std::string, std::string>& found() const { return found_; }

 private:
  std::map<std::string, std::string> found_;
  std::optional<Path> folder_;
};

/// Told from the first line that says anything.
Language language_of(std::string_view text);

struct ReadSettings {
  std::vector<Settings> commands;  ///< one, unless it is a script
  Settings unused;                 ///< flags that a script only keeps in variables
  std::set<std::string> used_answers;
};

/// Throws an Error, which names the line where it can, if the text is not in that language.
ReadSettings read_settings(std::string_view text, Language language, const std::map<std::string, std::string>& answers,
                           NamedFiles& files);

}  // namespace stagecut
