#pragma once

#include <span>
#include <string_view>

namespace stagecut {

struct EmbeddedFile {
  std::string_view name;  ///< "hardware/h100.json"
  std::string_view text;
};

/// The data files that the build compiles into the library, so that it runs from anywhere.
std::span<const EmbeddedFile> embedded_files();

/// `name` must be that of one of the `embedded_files`. It is not checked.
std::string_view embedded_text(std::string_view name);

/// The release, such as "0.1.0".
std::string_view version();

}  // namespace stagecut
