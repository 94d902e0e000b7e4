// What a report carries, so that it opens on another machine.
#include "core/solve/open.h"
#include "core/solve/save.h"
#include "core/write/report.h"
#include "tests/support/helpers.h"
#include "tests/support/scenes.h"

namespace stagecut {
namespace {

Solution split_as(const Path& model, const char* layers) {
  return open_solution({.path = model, .options = [=](Request& request) { request.cut.layers = layers; }});
}

TEST(Report, OpensWithItsBaselineOnceItsConfigIsGoneAndNamesNoFolder) {
  const test::Scratch scratch;
  const Path model =
      scratch.write("private.json", R"({"_name_or_path": "/home/author/llama",)" + test::llama_config(6).substr(1));
  const Solution solution = split_as(model, "1,5");
  const Solution baseline = split_as(model, "3,3");
  const std::string svg = report_svg(solution, {.destination = "/elsewhere/report.svg", .baseline = baseline});
  EXPECT_THAT(svg, testing::Not(testing::HasSubstr("author")));
  EXPECT_THAT(svg, testing::Not(testing::HasSubstr(model.parent_path().filename().string())));
  std::filesystem::remove(model);

  const Path report = scratch.write("report.svg", svg);
  const Solution opened = open_solution({report});
  EXPECT_EQ(opened.plan.cut.pieces, solution.plan.cut.pieces);
  EXPECT_EQ(opened.graph->name, solution.graph->name);
  EXPECT_EQ(open_carried_baseline(report).value().plan.cut.pieces, baseline.plan.cut.pieces);

  save_plan(opened, scratch / "again.plan.json");
  EXPECT_EQ(open_solution({scratch / "again.plan.json"}).analysis->step_s, solution.analysis->step_s);
}

}  // namespace
}  // namespace stagecut
