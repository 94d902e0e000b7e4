#include <sys/resource.h>

#include <csignal>
#include <cstdlib>

#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

/// A limit on the size of files stops a save part-way: with a signal that kills, or else as a full disk does.
[[noreturn]] void save_without_room(const Path& path, bool killed) {
  std::signal(SIGXFSZ, killed ? SIG_DFL : SIG_IGN);
  const rlimit room{1000, 1000};
  const rlimit no_core_dump{0, 0};
  setrlimit(RLIMIT_FSIZE, &room);
  setrlimit(RLIMIT_CORE, &no_core_dump);
  fmt::print(stderr, "{}", error_of([&] { write_file(path, std::string(5000, 'n')); }));
  std::_Exit(2);
}

TEST(SavingDeathTest, AFullDiskLeavesTheOldFileAndNothingElse) {
  const Scratch scratch;
  const Path path = scratch.write("my.plan.json", "old");
  EXPECT_EXIT(save_without_room(path, false), testing::ExitedWithCode(2), "my.plan.json: cannot be written");
  EXPECT_EQ(read_text(path), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(path.parent_path()), {}), 1);
}

TEST(SavingDeathTest, AKillLeavesTheOldFile) {
  const Scratch scratch;
  const Path path = scratch.write("my.plan.json", "old");
  EXPECT_EXIT(save_without_room(path, true), testing::KilledBySignal(SIGXFSZ), "");
  EXPECT_EQ(read_text(path), "old");
}

}  // namespace
}  // namespace stagecut::test
