#include "core/base/files.h"

#include <fcntl.h>
#include <iconv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <optional>
#include <system_error>

#include "core/base/descriptor.h"
#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/base/units.h"

namespace stagecut {
namespace {

[[noreturn]] void fail_with_errno(std::string_view action) {
  fail("cannot be {} ({})", action, lower(std::generic_category().message(errno)));
}

void check_text_size(size_t size) {
  if (size > limits::kTextBytes) fail("it is over the limit of {} for text", format_bytes(limits::kTextBytes));
}

std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) return std::nullopt;
  // No byte of these encodings becomes more than 3 of UTF-8.
  std::string result(3 * bytes.size(), '\0');
  char* in = const_cast<char*>(bytes.data());  // iconv only reads it
  char* out = result.data();
  size_t in_left = bytes.size();
  size_t out_left = result.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left > 0) return std::nullopt;
  result.resize(result.size() - out_left);
  return result;
}

void write_all(int file, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = write(file, content.data(), content.size());
    if (written < 0 && errno != EINTR) fail_with_errno("written");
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

void fill_draft(const Descriptor& file, std::string_view content, std::optional<mode_t> mode) {
  if (mode) fchmod(file.get(), *mode);
  write_all(file.get(), content);
  if (fsync(file.get()) != 0) fail_with_errno("written");
}

/// Writes a nameless file, and names it `draft` only when it is whole, so that a process that is killed meanwhile
/// leaves nothing behind. False if the file system has no nameless files.
bool write_unseen(const Path& draft, std::string_view content, std::optional<mode_t> mode) {
  const Descriptor file(open((draft.parent_path() / ".").c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666));
  if (!file) return false;
  fill_draft(file, content, mode);
  const std::string nameless = fmt::format("/proc/self/fd/{}", file.get());
  return linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

/// Writes a draft beside the target and renames it over that, which is atomic. The old file's permissions are kept.
void replace_file(const Path& target, std::string_view content) {
  struct stat old{};
  const bool exists = stat(target.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {  // a terminal or a pipe, which cannot be replaced
    const Descriptor stream(open(target.c_str(), O_WRONLY | O_CLOEXEC));
    if (!stream) fail_with_errno("written");
    write_all(stream.get(), content);
    return;
  }
  if (exists && access(target.c_str(), W_OK) != 0) fail_with_errno("written");
  const Path draft = target.parent_path() / fmt::format(".stagecut-{}.tmp", gettid());
  const auto mode = exists ? std::optional<mode_t>(old.st_mode & 0777U) : std::nullopt;
  try {
    if (!write_unseen(draft, content, mode)) {
      const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666));
      if (!file) fail_with_errno("written");
      fill_draft(file, content, mode);
    }
    if (rename(draft.c_str(), target.c_str()) != 0) fail_with_errno("written");
  } catch (const Error&) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace

FileBytes::FileBytes(const Path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) fail_with_errno("read");
  // Touching a mapping ends the program if another one has just cut the file short, so only large files take that risk.
  constexpr off_t kLargestCopied = off_t{16} << 20;
  if (S_ISREG(status.st_mode) && status.st_size > kLargestCopied) {
    void* mapping = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (mapping == MAP_FAILED) fail_with_errno("read");
    mapping_ = mapping;
    mapped_size_ = status.st_size;
    return;
  }
  if (S_ISREG(status.st_mode)) streamed_.reserve(status.st_size);
  std::array<char, 1U << 16U> block{};
  while (const ssize_t size = read(file.get(), block.data(), block.size())) {
    if (size < 0 && errno != EINTR) fail_with_errno("read");
    if (size > 0) streamed_.append(block.data(), size);
    check_text_size(streamed_.size());
  }
}

FileBytes::~FileBytes() {
  if (mapping_ != nullptr) munmap(mapping_, mapped_size_);
}

std::string_view FileBytes::view() const {
  return mapping_ != nullptr ? std::string_view(static_cast<const char*>(mapping_), mapped_size_) : streamed_;
}

bool is_utf16(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

std::string decode_text(std::string_view bytes) {
  check_text_size(bytes.size());
  const bool wide = is_utf16(bytes);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  auto text = to_utf8(bytes, wide ? "UTF-16" : "UTF-8");
  // Another code page's text may have the five bytes that Windows' lacks.
  for (const char* code_page : {"WINDOWS-1252", "ISO-8859-1"}) {
    if (!text && !wide) text = to_utf8(bytes, code_page);
  }
  if (!text || text->find('\0') != std::string::npos) fail("it is not text; save it as UTF-8");
  return replace_all(replace_all(*text, "\r\n", "\n"), "\r", "\n");
}

std::string read_text(const Path& path) {
  return within(path.string(), [&] { return decode_text(FileBytes(path).view()); });
}

void write_file(const Path& path, std::string_view content) {
  if (const auto stream = own_stream(path))
    return within(path.string(), [&] { write_all(static_cast<int>(*stream), content); });
  within(path.string(), [&] { replace_file(behind_links(path), content); });
}

bool is_standard_output(const Path& path) {
  return leads_to(path, STDOUT_FILENO);
}

}  // namespace stagecut
