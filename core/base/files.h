#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace stagecut {

using Path = std::filesystem::path;

/// A file's bytes. A large one is mapped, so that what a reader skips is never loaded.
/// Errors give the cause but not the path, which the caller adds with the rest of the place.
class FileBytes {
 public:
  explicit FileBytes(const Path& path);
  ~FileBytes();
  FileBytes(const FileBytes&) = delete;
  FileBytes& operator=(const FileBytes&) = delete;

  std::string_view view() const;

 private:
  void* mapping_ = nullptr;
  size_t mapped_size_ = 0;
  std::string streamed_;  ///< the content of a small file or a pipe
};

/// Whether they start with its byte-order mark.
bool is_utf16(std::string_view bytes);

/// UTF-8 with "\n" line ends, from UTF-8, UTF-16 with a byte-order mark, or Windows-1252.
std::string decode_text(std::string_view bytes);

/// The decoded text of a file. Errors name the path.
std::string read_text(const Path& path);

/// Replaces the file whole or not at all. Errors name the path.
void write_file(const Path& path, std::string_view content);

/// Whether writing to the path is writing to standard output.
bool is_standard_output(const Path& path);

}  // namespace stagecut
