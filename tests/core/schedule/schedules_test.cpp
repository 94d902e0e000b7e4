#include "core/schedule/schedules.h"

#include <array>

#include "core/base/text.h"
#include "core/schedule/causes.h"
#include "core/schedule/schedule_csv.h"
#include "core/schedule/simulate.h"
#include "tests/support/helpers.h"

namespace stagecut {
namespace {

using enum ScheduleKind;
using test::error_of;
using testing::HasSubstr;

constexpr std::array kAllSchedules = {GPipe, OneFOneB,      Interleaved, LoopedBfs, ZbH1,
                                      ZbH2,  InterleavedZb, ZbV,         DualPipeV};

Workload chain_of(int pieces, PieceTimes times = {.forward = 1, .backward = 2, .weight_grad = 1}, double delay = 0) {
  Workload workload{.pieces = Table<PieceId, PieceTimes>(pieces, times)};
  for (int piece = 1; piece < pieces; ++piece)
    workload.links.push_back({PieceId{piece - 1}, PieceId{piece}, delay, delay});
  return workload;
}

std::string orders_of(ScheduleKind kind, int stages, int micro_batches) {
  return replace_all(schedule_csv(make_schedule(kind, stages, default_chunks(kind), micro_batches)), "\r\n", " / ");
}

// As torch.distributed.pipelining 2.10 runs them.
TEST(Schedules, ListPyTorchsOrders) {
  EXPECT_EQ(orders_of(GPipe, 2, 2), "0F0,0F1,0B0,0B1 / 1F0,1F1,1B0,1B1 / ");
  EXPECT_EQ(orders_of(OneFOneB, 2, 3), "0F0,0F1,0B0,0F2,0B1,0B2 / 1F0,1B0,1F1,1B1,1F2,1B2 / ");
  EXPECT_EQ(orders_of(LoopedBfs, 2, 2), "0F0,0F1,2F0,2F1,2B1,2B0,0B1,0B0 / 1F0,1F1,3F0,3F1,3B1,3B0,1B1,1B0 / ");
  EXPECT_EQ(orders_of(Interleaved, 2, 4),
            "0F0,0F1,2F0,2F1,0F2,2B0,0F3,2B1,2F2,0B0,2F3,0B1,2B2,2B3,0B2,0B3 / "
            "1F0,1F1,3F0,3B0,3F1,3B1,1F2,1B0,1F3,1B1,3F2,3B2,3F3,3B3,1B2,1B3 / ");
}

TEST(Schedules, AreWholeAndNeverHang) {
  for (const ScheduleKind kind : kAllSchedules) {
    for (int size = 0; size < 7 * 4 * 23; ++size) {
      const int stages = 1 + (size % 7);
      const int chunks = 1 + (size / 7 % 4);
      const int micro_batches = 1 + (size / 28);
      if (!allows_chunks(kind, chunks)) continue;
      SCOPED_TRACE(fmt::format("kind {}: {} x {} x {}", static_cast<int>(kind), stages, chunks, micro_batches));
      const Schedule schedule = make_schedule(kind, stages, chunks, micro_batches);
      ASSERT_EQ(parse_schedule_csv(schedule_csv(schedule)), schedule);
      const Workload workload = chain_of(schedule.pieces());
      ASSERT_EQ(simulate(schedule, workload).busy(), 3 * stages * chunks * micro_batches);
      ASSERT_EQ(simulate(forward_only(schedule), workload).busy(), stages * chunks * micro_batches);
    }
  }
}

TEST(Schedules, HaveTheBubblesOfTheClosedForms) {
  const auto idle = [](ScheduleKind kind) {
    const int chunks = default_chunks(kind);
    return simulate(make_schedule(kind, 4, chunks, 16), chain_of(4 * chunks)).length - (3 * chunks * 16);
  };
  for (const ScheduleKind kind : {GPipe, OneFOneB, Interleaved, LoopedBfs}) EXPECT_EQ(idle(kind), 9);
  for (const ScheduleKind kind : {ZbH1, ZbH2, InterleavedZb, ZbV, DualPipeV}) EXPECT_EQ(idle(kind), 3);
}

// Qi et al., "Zero Bubble Pipeline Parallelism", tables 5 and 9: the 1.5B model on 8 stages with 24 micro-batches.
TEST(Schedules, HaveThePublishedBubbleRates) {
  const Workload workload = chain_of(8, {.forward = 18.522, .backward = 18.086 + 9.337, .weight_grad = 9.337}, 0.601);
  for (const auto& [kind, rate] : {std::pair{OneFOneB, 0.2431}, {ZbH1, 0.1585}, {ZbH2, 0.1083}}) {
    const Timeline timeline = simulate(make_schedule(kind, 8, 1, 24), workload);
    double span = 0;
    for (const StageTimeline& stage : timeline.stages) span = std::max(span, stage.end - stage.start);
    EXPECT_NEAR(1 - (timeline.stages[StageId{0}].busy / span), rate, 5e-5);
  }
}

TEST(Schedules, RefuseChunksThatTheyCannotHave) {
  EXPECT_THAT(error_of([] { make_schedule(ZbV, 4, 3, 8); }), HasSubstr("2 chunks on each stage, not 3"));
}

TEST(Simulate, CountsWhatIsInFlight) {
  const Schedule schedule = make_schedule(OneFOneB, 4, 1, 8);
  const Timeline timeline = simulate(schedule, chain_of(4));
  for (int stage = 0; stage < 4; ++stage) EXPECT_EQ(timeline.stages[StageId{stage}].peak_in_flight, 4 - stage);
  EXPECT_DOUBLE_EQ(timeline.idle_over_total(), 3.0 / 11);
  EXPECT_DOUBLE_EQ(timeline.idle_over_busy(), 3.0 / 8);
  EXPECT_EQ(simulate(forward_only(schedule), chain_of(4)).stages[StageId{0}].peak_in_flight, 1);
}

TEST(Simulate, WaitsForASlowSkip) {
  Workload workload = chain_of(3);
  workload.links.push_back({PieceId{0}, PieceId{2}, 10, 0});
  const Block block = simulate(make_schedule(GPipe, 3, 1, 1), workload).stages[StageId{2}].blocks[0];
  EXPECT_EQ(block.start, 11);
  EXPECT_EQ(block.waited_for, (BlockRef{StageId{0}, 0}));
}

TEST(Simulate, NamesTheWaitCycle) {
  const auto hang = [](std::string_view csv) {
    const Schedule schedule = parse_schedule_csv(csv);
    return describe_deadlock(schedule, simulate(schedule, chain_of(schedule.pieces())));
  };
  EXPECT_EQ(hang("0F0,0B0,0F1,0B1\n1F1,1F0,1I0,1W0,1B1"),
            "The schedule hangs: 0B0 on stage 0 waits for 1I0 on stage 1, which comes after 1F1, which waits for 0F1 "
            "on stage 0, "
            "which comes after 0B0.");
  EXPECT_EQ(hang("0F0,0W0,0I0"), "The schedule hangs: 0W0 on stage 0 waits for 0I0 on stage 0, which comes after 0W0.");
}

TEST(Simulate, SplitsTheStepByCause) {
  const Schedule schedule = make_schedule(GPipe, 2, 1, 4);
  Workload workload = chain_of(2, {.forward = 1, .backward = 2}, 0.5);
  workload.pieces.back() = {.forward = 3, .backward = 9, .recompute = 3};
  const StepParts parts = split_step(schedule, workload);
  EXPECT_THAT((std::array{parts.work, parts.schedule, parts.imbalance, parts.transfers, parts.recomputation}),
              testing::ElementsAre(24, 6, 9, 1, 12));
  EXPECT_EQ(simulate(schedule, workload).length, 52);
}

TEST(ScheduleCsv, ReadsEveryFormThatPyTorchOrASpreadsheetWrites) {
  const Schedule plain = parse_schedule_csv("0F0,0F1,0B0,0B1\n1F0,1B0,1F1,1B1");
  for (const std::string_view text :
       {"0UNSHARD,0F0,0SEND_F0,,(0F1;0B0)OVERLAP_F_B,0RECV_B1,0B1,0REDUCE_GRAD\r\n,1RECV_F0,1F0,1B0,1F1,1B1\r\n",
        "My order;;;;\nRank 0;0f0;0f1;0b0;0b1\n\nRank 1; 1F0; 1B0; 1F1; 1B1\n;;;;\n"}) {
    EXPECT_EQ(parse_schedule_csv(text), plain) << text;
  }
}

TEST(ScheduleCsv, NamesWhatIsWrong) {
  for (const auto& [text, message] :
       std::vector<std::pair<std::string, std::string>>{{"", "no actions"},
                                                        {"0F0,0X0", "row 1, cell 2 ('0X0')"},
                                                        {"0F0,0B0,0W0", "0W0 repeats"},
                                                        {"0F0,0B0\n1F0,1I0", "row 2 lacks 1W0"},
                                                        {"0F0\n0B0", "piece 0 is already in row 1"},
                                                        {"1F0,1B0", "no row runs piece 0"},
                                                        {"0F99999999999", "below 65536"}}) {
    EXPECT_THAT(error_of([&] { parse_schedule_csv(text); }), HasSubstr(message));
  }
}

}  // namespace
}  // namespace stagecut
