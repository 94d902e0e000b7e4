#include "core/base/lists.h"
#include "core/read/read.h"
#include "tests/support/drafts.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

using testing::HasSubstr;

TEST(Limits, OptionsAndTheirProductsAreRefusedByName) {
  const Model model = chain_of(4).model;
  for (const auto& [options, words] :
       std::vector<std::pair<std::string, std::string>>{{"stages=4097", "from 1 to 4096"},
                                                        {"stages=4096 chunks=4096", "limit of 4096"},
                                                        {"devices=1048577", "from 1 to 1048576"},
                                                        {"stages=4 replicas=1048576", "limit of 1048576"},
                                                        {"stages=1 devices=131072", "limit of 65536"},
                                                        {"micro-batches=65537", "from 1 to 65536"},
                                                        {"global-batch=1073741824", "limit of 65536"},
                                                        {"stages=64 micro-batches=65536", "limit of 2000000"}}) {
    EXPECT_THAT(error_of([&] { plan_for(model, options); }), HasSubstr(words)) << options;
  }
}

TEST(Limits, PiecesTimesNodes) {
  Sketch sketch;
  std::string last = sketch.input("x", {1});
  for (int i = 0; i < 25'000; ++i) last = sketch.op(fmt::format("n{}", i), "Relu", {last});
  EXPECT_THAT(error_of([&] { plan_for(sketch.model, "stages=4096 micro-batches=1"); }),
              HasSubstr("4096 pieces x 25000 nodes are over the limit"));
}

TEST(Limits, TransfersTimesMicroBatches) {
  Sketch sketch;
  Strings earlier = {sketch.input("x", {1})};
  for (int i = 0; i < 120; ++i) {
    earlier.push_back(sketch.op(fmt::format("n{}", i), "Sum", earlier));
    sketch.notes().label = i;
  }
  EXPECT_THAT(error_of([&] { plan_for(sketch.model, "micro-batches=8000"); }),
              HasSubstr("x 8000 micro-batches are over the limit"));
}

TEST(Limits, ResultsThatAFileOnlyMentions) {
  const auto each = [](std::string_view pattern) {
    return join(mapped(indices(50), [&](int i) { return replace_all(pattern, "#", std::to_string(i)); }), ",");
  };
  const std::string file = fmt::format(R"({{"nodes": [{}], "outputs": [{}]}})", each(R"({"name": "n#", "op": "Own"})"),
                                       each(R"("n#:65535")"));
  EXPECT_THAT(error_of([&] { parse_model(file, ""); }), HasSubstr("more tensors than the limit"));
}

TEST(Limits, AnErrorDoesNotQuoteAllOfAnAbsurdName) {
  const std::string message = error_of([] { fail("'{}' is unknown", std::string(1'000'000, 'a')); });
  EXPECT_LT(message.size(), 3000);
  EXPECT_THAT(message, testing::EndsWith("a' is unknown"));
}

}  // namespace
}  // namespace stagecut::test
