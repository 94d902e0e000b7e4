#include "core/base/files.h"

#include <chrono>

#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

using testing::HasSubstr;

TEST(Files, DecodeHoweverTheyWereSaved) {
  EXPECT_EQ(decode_text("\xEF\xBB\xBFx\r\ny"), "x\ny");
  EXPECT_EQ(decode_text(std::string_view("\xFF\xFEx\0\xE9\0", 6)), "xé");
  EXPECT_EQ(decode_text("caf\xE9"), "café");
}

TEST(Files, SavingReplacesTheFileAndLeavesNothingElse) {
  const Scratch scratch;
  const Path path = scratch.write("plan", "old");
  write_file(path, "new");
  EXPECT_EQ(read_text(path), "new");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(path.parent_path()), {}), 1);
  EXPECT_THAT(error_of([&] { write_file(scratch / "no/plan", "x"); }), HasSubstr("no/plan: cannot be written"));
}

TEST(Files, SavingRemovesTheDraftOfAKilledProcessButNotOneThatIsBeingWritten) {
  const Scratch scratch;
  const Path unrelated = scratch.write(".stagecut-notes.tmp", "mine");
  const Path living = scratch.write(".stagecut-1-2.tmp", "half a plan");
  const Path abandoned = scratch.write(".stagecut-3-4.tmp", "half a plan");
  for (const Path& old : {unrelated, abandoned}) last_write_time(old, last_write_time(old) - std::chrono::hours(1));
  write_file(scratch / "plan", "new");
  EXPECT_FALSE(exists(abandoned));
  EXPECT_TRUE(exists(living));
  EXPECT_TRUE(exists(unrelated));
}

}  // namespace
}  // namespace stagecut::test
