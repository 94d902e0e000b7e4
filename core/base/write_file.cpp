#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <optional>
#include <system_error>

#include "core/base/descriptor.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"

namespace stagecut {
namespace {

constexpr std::string_view kDraftPrefix = ".stagecut-";
constexpr std::string_view kDraftSuffix = ".tmp";

[[noreturn]] void fail_to_write() {
  fail("cannot be written ({})", lower(std::generic_category().message(errno)));
}

void write_all(int file, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = write(file, content.data(), content.size());
    if (written < 0 && errno != EINTR) fail_to_write();
    if (written > 0) content.remove_prefix(written);
  }
}

/// Whether the path leads to what this descriptor has open, by whatever name. /dev/null is nobody's in particular.
bool leads_to(const Path& path, int descriptor) {
  struct stat named{};
  struct stat opened{};
  return stat(path.c_str(), &named) == 0 && fstat(descriptor, &opened) == 0 && named.st_dev == opened.st_dev &&
         named.st_ino == opened.st_ino && (!S_ISCHR(opened.st_mode) || isatty(descriptor) != 0);
}

/// The number of a stream that the process has open, if the path leads to one. A shell may have opened it to append.
std::optional<int64_t> own_stream(const Path& path) {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (leads_to(path, stream)) return stream;
  }
  const bool is_numbered = path.parent_path() == "/dev/fd" || path.parent_path() == "/proc/self/fd";
  return is_numbered ? parse_integer(path.filename().string()) : std::nullopt;
}

/// What a chain of symbolic links ends in, even if that is not there yet.
Path behind_links(Path path) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  for (int links = 0; std::filesystem::is_symlink(path, ignored); ++links) {
    if (links == kMostLinks) fail("cannot be written (its symbolic links go round in a circle)");
    path = path.parent_path() / std::filesystem::read_symlink(path, ignored);
  }
  return path;
}

/// Containers that share a folder may give their threads the same numbers, so the time is in it too.
std::string new_draft_name() {
  const auto time = std::chrono::system_clock::now().time_since_epoch().count();
  return fmt::format("{}{}-{}{}", kDraftPrefix, gettid(), time, kDraftSuffix);
}

bool is_draft_name(std::string_view name) {
  return name.starts_with(kDraftPrefix) &&
         name.substr(std::min(name.find_first_not_of("0123456789-", kDraftPrefix.size()), name.size())) == kDraftSuffix;
}

/// Saving takes moments, so a draft that has not been written to for long was left by a process that was killed.
void remove_abandoned_drafts(const Path& folder) {
  const auto long_ago = std::filesystem::file_time_type::clock::now() - std::chrono::minutes(10);
  std::error_code ignored;
  for (std::filesystem::directory_iterator entry(folder, ignored), end; entry != end; entry.increment(ignored)) {
    if (is_draft_name(entry->path().filename().string()) && entry->last_write_time(ignored) < long_ago)
      unlink(entry->path().c_str());
  }
}

void fill_draft(const Descriptor& file, std::string_view content, std::optional<mode_t> mode) {
  if (mode) fchmod(file.get(), *mode);
  write_all(file.get(), content);
  if (fsync(file.get()) != 0) fail_to_write();
}

bool give_name(const Descriptor& nameless, const Path& name) {
  const std::string source = fmt::format("/proc/self/fd/{}", nameless.get());
  return linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

/// Writes a nameless file, and names it only when it is whole, so that a process that is killed meanwhile leaves
/// nothing behind. No call can give it a name that is taken. So to replace a file it is named as a draft, and then
/// renamed over that, which is atomic. On a file system without nameless files, it has the draft's name from the start.
void save_whole(const Path& target, std::string_view content, std::optional<mode_t> mode) {
  const Path folder = target.parent_path() / ".";
  const Path draft = folder / new_draft_name();
  remove_abandoned_drafts(folder);
  const Descriptor nameless(open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666));
  if (nameless) fill_draft(nameless, content, mode);
  if (nameless && give_name(nameless, target)) return;

  const bool is_drafted = nameless && give_name(nameless, draft);
  const Descriptor named(is_drafted ? -1 : open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!is_drafted && !named) fail_to_write();
  try {
    if (named) fill_draft(named, content, mode);
    if (rename(draft.c_str(), target.c_str()) != 0) fail_to_write();
  } catch (const Error&) {
    unlink(draft.c_str());
    throw;
  }
}

/// The old file's permissions are kept.
void replace_file(const Path& target, std::string_view content) {
  struct stat old{};
  if (stat(target.c_str(), &old) != 0) return save_whole(target, content, std::nullopt);
  if (!S_ISREG(old.st_mode)) {  // a terminal or a pipe, which cannot be replaced
    const Descriptor stream(open(target.c_str(), O_WRONLY | O_CLOEXEC));
    if (!stream) fail_to_write();
    return write_all(stream.get(), content);
  }
  if (access(target.c_str(), W_OK) != 0) fail_to_write();
  save_whole(target, content, old.st_mode & 0777U);
}

}  // namespace

void write_file(const Path& path, std::string_view content) {
  if (const auto stream = own_stream(path))
    return within(path.string(), [&] { write_all(static_cast<int>(*stream), content); });
  within(path.string(), [&] { replace_file(behind_links(path), content); });
}

bool is_standard_output(const Path& path) {
  return leads_to(path, STDOUT_FILENO);
}

}  // namespace stagecut
