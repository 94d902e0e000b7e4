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

[[noreturn]] void fail_to_read() {
  fail("cannot be read ({})", lower(std::generic_category().message(errno)));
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

}  // namespace

FileBytes::FileBytes(const Path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) fail_to_read();
  // Touching a mapping ends the program if another one has just cut the file short, so only large files take that risk.
  constexpr off_t kLargestCopied = off_t{16} << 20;
  if (S_ISREG(status.st_mode) && status.st_size > kLargestCopied) {
    void* mapping = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (mapping == MAP_FAILED) fail_to_read();
    mapping_ = mapping;
    mapped_size_ = status.st_size;
    return;
  }
  if (S_ISREG(status.st_mode)) streamed_.reserve(status.st_size);
  std::array<char, 1U << 16U> block{};
  while (const ssize_t size = read(file.get(), block.data(), block.size())) {
    if (size < 0 && errno != EINTR) fail_to_read();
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

}  // namespace stagecut
