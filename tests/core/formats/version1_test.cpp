// Every later release must open the files in version1/ and find the same in them. They are never edited.
#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/learn/lesson.h"
#include "core/read/read.h"
#include "core/solve/open.h"
#include "core/solve/plan_file.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Path version1(std::string_view name) {
  return Path(STAGECUT_SOURCE_DIR) / "tests/core/formats/version1" / name;
}

TEST(Version1, GraphFile) {
  const Solution solution = open_solution(
      {.path = version1("pair.graph.json"), .options = [](Request& request) { request.graph.dims["batch"] = 8; }});
  const Graph& graph = *solution.graph;
  EXPECT_EQ(graph.name, "pair");
  EXPECT_EQ(graph.layers.size(), 2);
  EXPECT_THAT(indices_of(solution.plan.cut.pieces), ElementsAre(0, 0, 1, 1));
  const Node& last = graph[graph.find_node("fc1")];
  EXPECT_EQ(graph[last.outputs[0]].type, (Type{{8, 32}, DType::Float16}));
  EXPECT_FALSE(graph[last.inputs[1]].needs_gradient);
  EXPECT_EQ(graph[graph.find_node("own")].notes.measured, (Measured{0.001, 0.002, 4096, 0.0005}));
  EXPECT_EQ(graph[graph.find_node("two")].notes.group, "g");
}

TEST(Version1, PlanFile) {
  const Solution solution = open_solution({version1("pair.plan.json")});
  const Plan& plan = solution.plan;
  EXPECT_THAT(indices_of(plan.cut.pieces), ElementsAre(0, 1, 1, 1));
  EXPECT_THAT(plan.cut.locked, ElementsAre(0));
  EXPECT_EQ(plan.setup.shards, 2);
  EXPECT_EQ(plan.setup.schedule_kind, ScheduleKind::GPipe);
  EXPECT_EQ(plan.setup.cluster.name(), "Lab");
  EXPECT_EQ(plan.setup.cluster.stages.front().memory_bytes, 0x1p34);
  EXPECT_EQ(name_choices(*solution.graph, plan).strategies->nodes.at("fc1"), "((1,2),(1,2))")
      << "no search would choose it";
  EXPECT_THAT(
      mapped(solution.analysis->problems, [](const Problem& problem) { return std::string(name_of(problem.code)); }),
      testing::Not(testing::Contains("stale-plan")));
}

TEST(Version1, HardwareFile) {
  EXPECT_EQ(parse_hardware(read_text(version1("lab.hardware.json"))), (Hardware{.name = "Lab",
                                                                                .flops = 200e12,
                                                                                .fp32_flops = 50e12,
                                                                                .memory_bytes = 48 * 0x1p30,
                                                                                .memory_bytes_per_s = 800e9,
                                                                                .devices_per_node = 4,
                                                                                .intra_node_bytes_per_s = 32e9,
                                                                                .inter_node_bytes_per_s = 12.5e9,
                                                                                .matmul_efficiency = 0.75,
                                                                                .attention_efficiency = 0.5625,
                                                                                .memory_efficiency = 0.5,
                                                                                .link_efficiency = 0.25,
                                                                                .network_efficiency = 0.25,
                                                                                .all_to_all_efficiency = 0.25,
                                                                                .launch_s = 4e-6,
                                                                                .intra_node_latency_s = 1e-6,
                                                                                .inter_node_latency_s = 16e-6}));
}

TEST(Version1, LessonFile) {
  const Lesson lesson = read_lesson(version1("bubbles.lesson.json"));
  ASSERT_EQ(lesson.steps.size(), 2);
  const LessonStep& board = lesson.steps[0];
  EXPECT_EQ(with_figures(board.text, figures_of(board_of(board))), "The bubble is 50%.");
  EXPECT_FALSE(is_done(*board.task, figures_of(board_of(board))));
  EXPECT_TRUE(is_done(*board.task, figures_of(board_of(board, true))));
  EXPECT_EQ(solution_of(lesson, lesson.steps[1]).graph->micro_batch_size, 2);
  EXPECT_EQ(lesson.steps[1].select, "lm_head");
}

TEST(NewerVersion, IsRefusedByNumberWhateverElseItHolds) {
  const auto newer = [](std::string_view kind) {
    return fmt::format(R"({{"format": "stagecut-{}", "version": 7, "novelty": 1}})", kind);
  };
  EXPECT_THAT(error_of([&] { parse_model(newer("graph"), ""); }),
              HasSubstr("version 7 of stagecut-graph, and this release reads up to version 1"));
  EXPECT_THAT(error_of([&] { parse_plan_file(newer("plan"), ""); }), HasSubstr("version 7 of stagecut-plan"));
  EXPECT_THAT(error_of([&] { parse_hardware(newer("hardware")); }), HasSubstr("version 7 of stagecut-hardware"));
  EXPECT_THAT(error_of([&] { parse_lesson(newer("lesson")); }), HasSubstr("version 7 of stagecut-lesson"));
}

}  // namespace
}  // namespace stagecut::test
