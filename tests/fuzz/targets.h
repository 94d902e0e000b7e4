#pragma once

#include <span>
#include <string_view>

namespace stagecut::test {

/// Gives any bytes to one reader, and takes what it reads as far as a user could: bound, solved and written out.
/// It returns if they were used and throws an Error if they were refused. Anything else is a fault.
struct FuzzTarget {
  std::string_view name;  ///< also of its folder in tests/fuzz/seeds
  void (*run)(std::string_view bytes);
  bool protobuf = false;
};

std::span<const FuzzTarget> fuzz_targets();

}  // namespace stagecut::test
