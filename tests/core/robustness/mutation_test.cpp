#include "core/base/lists.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/targets.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

Strings seeds_of(const FuzzTarget& target) {
  std::vector<Path> paths(
      std::filesystem::directory_iterator(Path(STAGECUT_SOURCE_DIR) / "tests/fuzz/seeds" / target.name), {});
  std::ranges::sort(paths);
  return mapped(paths, [](const Path& path) { return std::string(FileBytes(path).view()); });
}

class Readers : public testing::TestWithParam<int> {
 protected:
  const FuzzTarget& target_ = fuzz_targets()[GetParam()];
};

TEST_P(Readers, UseTheirSeedsAndUseOrRefuseWhatIsNearThem) {
  const Strings seeds = seeds_of(target_);
  ASSERT_FALSE(seeds.empty());
  for (const std::string& seed : seeds) EXPECT_EQ(error_of([&] { target_.run(seed); }), "no error") << seed;
  int refused = 0;
  for (uint32_t round = 0; round < 150; ++round) {
    Dice dice(round);
    const std::string bytes = (target_.protobuf ? mutate_protobuf : mutate_text)(dice.pick(seeds), dice);
    ASSERT_NO_THROW(refused += error_of([&] { target_.run(bytes); }) != "no error") << "round " << round;
  }
  EXPECT_THAT(refused, testing::AllOf(testing::Gt(0), testing::Lt(150)));
}

INSTANTIATE_TEST_SUITE_P(Each, Readers, testing::Range(0, length(fuzz_targets())),
                         [](const auto& each) { return std::string(fuzz_targets()[each.param].name); });

}  // namespace
}  // namespace stagecut::test
