#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace stagecut {

/// A file or an option that cannot be used. The text is one sentence for the user.
/// A plan that is merely bad is no Error: it is analysed, and yields Problems.
class Error : public std::runtime_error {
 public:
  /// A text that quotes an absurdly long name loses its middle.
  explicit Error(const std::string& text);
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> text, Args&&... args) {
  throw Error(fmt::format(text, std::forward<Args>(args)...));
}

/// Runs `work`, and puts "place: " in front of any Error that it throws.
template <class Place, class Work>
decltype(auto) within(const Place& place, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail("{}: {}", place, error.what());
  }
}

}  // namespace stagecut
