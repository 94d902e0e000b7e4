#include "core/base/files.h"

#include <fcntl.h>
#include <sys/file.h>

#include "core/base/descriptor.h"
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
  const Path unrelated = scratch.write("notes.tmp", "mine");
  const Path living = scratch / ".stagecut-a.tmp";
  const Descriptor writer(creat(living.c_str(), 0666));
  ASSERT_EQ(flock(writer.get(), LOCK_EX), 0);
  const Path abandoned = scratch.write(".stagecut-b.tmp", "half a plan");
  write_file(scratch / "plan", "new");
  EXPECT_FALSE(exists(abandoned));
  EXPECT_TRUE(exists(living));
  EXPECT_TRUE(exists(unrelated));
}

}  // namespace
}  // namespace stagecut::test
