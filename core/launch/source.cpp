#include "core/launch/source.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/launch/languages.h"
#include "core/shell/text.h"

namespace stagecut {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

void check_launch_size(size_t size) {
  if (size > limits::kLaunchBytes) fail("it is over the limit of {} for a launch", format_bytes(limits::kLaunchBytes));
}

std::string checked_size(std::string text) {
  check_launch_size(text.size());
  return text;
}

/// What follows the first name on a line.
std::string_view after_name(std::string_view line) {
  const auto is_part = [](char c) { return shell::is_name_letter(c) || contains(std::string_view(".-\"'[]"), c); };
  return line.substr(std::ranges::find_if_not(line, is_part) - line.begin());
}

Language language_of_line(std::string_view line) {
  if (line.starts_with('{') || line.starts_with("//")) return Language::Json;
  const std::string_view rest = after_name(line);
  if (line.starts_with('[') && (trim(rest).empty() || trim(rest).starts_with('#'))) return Language::Toml;
  if (line.starts_with("--") || rest.size() == line.size()) return Language::Shell;
  if (rest == ":" || rest.starts_with(": ") || rest.starts_with(":\t")) return Language::Yaml;
  const bool is_call = rest.starts_with('(') && !rest.starts_with("()");
  if (is_call || (rest.starts_with(' ') && trim(rest).starts_with('='))) return Language::Python;
  for (const std::string_view start : {"import ", "from ", "def ", "class ", R"(""")"}) {
    if (line.starts_with(start)) return Language::Python;
  }
  return Language::Shell;
}

}  // namespace

LaunchSource launch_source(std::string name, std::string_view bytes) {
  std::string text = decode_text(bytes);
  if (const auto tables = arguments_in_log(text); !tables.empty()) {
    // The last table is read. Keeping the first too lets the reader tell that there were several.
    const std::string_view first = tables.size() > 1 ? tables.front() : "";
    return {std::move(name), checked_size(std::string(first).append(tables.back()))};
  }
  LaunchSource source{std::move(name), checked_size(std::move(text))};
  const std::string plain = replace_all(bytes, "\r\n", "\n");
  // Each CRLF lost one byte in `plain`, so this asks whether more than half of the lines had one.
  source.has_crlf = 2 * static_cast<ptrdiff_t>(bytes.size() - plain.size()) > std::ranges::count(plain, '\n');
  if (plain.starts_with(kByteOrderMark)) source.encoding = Encoding::Utf8WithMark;
  // Decoding an 8-bit code page makes the text longer. UTF-16 is told from it by its zero bytes.
  if (plain.size() < source.text.size() && !contains(plain, '\0')) source.encoding = Encoding::EightBit;
  return source;
}

std::string LaunchSource::as_saved(const std::string& edited) const {
  std::string lines = has_crlf ? replace_all(edited, "\n", "\r\n") : edited;
  if (encoding != Encoding::EightBit) return encoding == Encoding::Utf8 ? lines : std::string(kByteOrderMark) + lines;
  // Whatever code page it really has, each byte was read as one letter.
  std::map<char32_t, char> byte_of;
  for (int byte = 0x80; byte <= 0xFF; ++byte) {
    const std::string letter = decode_text(std::string(1, static_cast<char>(byte)));
    std::string_view rest = letter;
    byte_of[take_code_point(rest)] = byte_of[byte] = static_cast<char>(byte);
  }
  std::string bytes;
  for (std::string_view rest = lines; !rest.empty();) {
    const char32_t letter = take_code_point(rest);
    bytes += byte_of.contains(letter) ? byte_of.at(letter) : static_cast<char>(letter);
  }
  return bytes;
}

std::optional<std::string> NamedFiles::find(const std::string& path) {
  const size_t last_hole = path.rfind(shell::kHole);
  const size_t known = last_hole == std::string::npos ? 0 : path.find('/', last_hole);
  for (size_t start = known; start < path.size(); start = path.find('/', start + 1)) {
    const Path relative = Path(path.substr(start)).relative_path().lexically_normal();
    const std::string key = relative.generic_string();
    if (found_.contains(key)) return found_.at(key);
    // A plan carries these files, so a script cannot ask for just anything outside its own folder.
    if (!folder_ || (key.starts_with("..") && relative.extension() != ".sh")) continue;
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(*folder_ / relative, ignored)) continue;
    within(key, [&] { check_launch_size(std::filesystem::file_size(*folder_ / relative, ignored)); });
    return found_[key] = read_text(*folder_ / relative);
  }
  return std::nullopt;
}

Language language_of(std::string_view text) {
  if (!arguments_in_log(text).empty()) return Language::Log;
  if (text.starts_with("#!")) {
    return text.substr(0, text.find('\n')).find("python") == std::string_view::npos ? Language::Shell
                                                                                    : Language::Python;
  }
  for (const std::string_view raw : split(text, '\n')) {
    const std::string_view line = trim(raw);
    if (line == "---") return Language::Yaml;
    if (!line.empty() && !line.starts_with('#')) return language_of_line(line);
  }
  return Language::Shell;
}

ReadSettings read_settings(std::string_view text, Language language, const std::map<std::string, std::string>& answers,
                           NamedFiles& files) {
  if (language != Language::Log) check_launch_size(text.size());
  switch (language) {
    case Language::Shell: return read_shell(text, answers, files);
    case Language::Log: return {{read_log(text)}};
    case Language::Yaml: return {{read_yaml(text)}};
    case Language::Toml: return {{read_toml(text)}};
    case Language::Json: return {{read_json(text)}};
    case Language::Python: return {{read_python(text)}};
  }
  return {};
}

std::string name_in(const std::string& section, std::string_view key) {
  constexpr size_t kLongestName = 4096;
  if (section.size() + key.size() > kLongestName) fail("a setting's name is longer than {} letters", kLongestName);
  return (section.empty() ? "" : section + '.') + setting_name(key.substr(key.starts_with("--") ? 2 : 0));
}

void check_nesting(int depth) {
  if (depth > limits::kNesting) fail("it nests more than {} deep", limits::kNesting);
}

}  // namespace stagecut
