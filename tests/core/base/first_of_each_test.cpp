#include "core/base/first_of_each.h"

#include <gmock/gmock.h>

namespace stagecut::test {
namespace {

TEST(FirstOfEach, GivesEachListsEarliestResultWhicheverFinishesFirst) {
  const std::vector<std::vector<int>> lists = {{0, 0, 7, 8, 9}, {}, {0, 0}, {3, 4}};
  const auto attempt = [&](int list, int place, const std::stop_token&) {
    return lists[list][place] > 0 ? std::optional(lists[list][place]) : std::nullopt;
  };
  for (int round = 0; round < 200; ++round)
    EXPECT_THAT(first_of_each<int>({5, 0, 2, 2}, {}, attempt), testing::ElementsAre(7, 3));
}

TEST(FirstOfEach, StopsALaterCandidateOnceAnEarlierOneWorks) {
  const auto attempt = [](int, int place, const std::stop_token& stop) {
    if (place == 0) return std::optional(place);
    while (true) Progress{stop}.check();
  };
  EXPECT_THAT(first_of_each<int>({4}, {}, attempt), testing::ElementsAre(0));
}

TEST(FirstOfEach, IsCancelledWithItsCaller) {
  std::stop_source caller;
  const auto attempt = [&](int, int, const std::stop_token& stop) -> std::optional<int> {
    caller.request_stop();
    while (true) Progress{stop}.check();
  };
  EXPECT_THROW(first_of_each<int>({2, 2}, caller.get_token(), attempt), Cancelled);
}

}  // namespace
}  // namespace stagecut::test
