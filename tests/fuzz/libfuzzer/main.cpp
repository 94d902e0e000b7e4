// libFuzzer's entry points. `--target=NAME` picks the reader; libFuzzer leaves options with two dashes alone.
#include <cstdlib>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/targets.h"

using namespace stagecut;

namespace {

test::FuzzTarget& chosen() {
  static test::FuzzTarget target;
  return target;
}

}  // namespace

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const Strings arguments(*argv, *argv + *argc);
  Strings names;
  for (const test::FuzzTarget& target : test::fuzz_targets()) {
    if (contains(arguments, fmt::format("--target={}", target.name))) chosen() = target;
    names.emplace_back(target.name);
  }
  if (chosen().run != nullptr) return 0;
  fmt::print(stderr, "The target must be one of {}.\n", listed(names, length(names), "or"));
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    chosen().run({reinterpret_cast<const char*>(data), size});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  test::Dice dice(seed);
  if (dice.chance(30)) return LLVMFuzzerMutate(data, size, most);
  const auto mutate = chosen().protobuf ? test::mutate_protobuf : test::mutate_text;
  return mutate({reinterpret_cast<const char*>(data), size}, dice).copy(reinterpret_cast<char*>(data), most);
}
