#include "core/write/report.h"

#include "core/picture/draw_timeline.h"
#include "core/picture/page.h"
#include "core/solve/open.h"
#include "core/solve/speedups.h"
#include "tests/support/drafts.h"
#include "tests/support/helpers.h"
#include "tests/support/scenes.h"

namespace stagecut {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// Texts as they lie on the page, less a little, since letters do not fill their lines.
std::vector<std::pair<Rect, std::string>> text_boxes(const Drawing& drawing) {
  std::vector<std::pair<Rect, std::string>> boxes;
  for (const Mark& mark : drawing.marks) {
    if (mark.kind != MarkKind::Text) continue;
    const double width = text_width(mark.text, mark.font);
    const double left = mark.rect.x - (width * static_cast<int>(mark.align) / 2);
    boxes.emplace_back(Rect{left, mark.rect.y - (0.7 * mark.font.size), width, 0.7 * mark.font.size}.grown(-0.2),
                       mark.text);
  }
  return boxes;
}

TEST(Report, NoTextOverlapsAnotherOrLeavesThePage) {
  for (const auto& [name, options] : {std::pair{"t5_small.onnx", "stages=5"},
                                      {"unet.graph.json", "stages=4 devices=8"},
                                      {"gpt2", "stages=2 chunks=3 devices=8 memory=1GiB"},
                                      {"mlp.graph.json", "stages=1"}}) {
    const Drawing report = draw_report(test::plan_for_sample(name, options), {.freshly_solved = true});
    const auto boxes = text_boxes(report);
    for (size_t i = 0; i < boxes.size(); ++i) {
      const auto& [rect, text] = boxes[i];
      EXPECT_TRUE(rect.x >= 0 && rect.right() <= report.size.width && rect.bottom() < report.size.height) << text;
      for (size_t j = 0; j < i; ++j) {
        if (rect.meets(boxes[j].first)) ADD_FAILURE() << name << ": '" << text << "' is on '" << boxes[j].second << "'";
      }
    }
  }
}

TEST(Report, SheetsArePartedBetweenLinesOfText) {
  const Drawing report = draw_report(test::plan_for_sample("t5_small.onnx"), {.freshly_solved = true});
  const std::vector<double> tops = sheet_tops(report, 1300);
  ASSERT_GE(tops.size(), 3);
  for (size_t i = 1; i < tops.size(); ++i) {
    EXPECT_LE(tops[i] - tops[i - 1], 1300);
    for (const auto& [rect, text] : text_boxes(report))
      EXPECT_FALSE(rect.y < tops[i] && tops[i] < rect.bottom()) << text;
  }
}

TEST(Report, ItsCommandNamesTheReportWhereOptionsWouldGiveAnotherPlan) {
  const test::Scratch scratch;
  const Solution solution = open_solution({.path = scratch.write("my model.json", test::llama_config(6)),
                                           .options = [](Request& request) { request.stages = 2; }});
  const auto words = [&](const Solution& shown) {
    return test::words_of(draw_report(shown, {.destination = scratch / "r.svg"}));
  };
  EXPECT_THAT(words(solution), HasSubstr("stagecut-cli cut 'my model.json' --stages 2\n"));
  Cut kept = solution.plan.cut;
  kept.pieces = test::solve_text(test::llama_config(6), {{"layers", "1,5"}}).plan.cut.pieces;
  EXPECT_THAT(words(with_cut(solution, kept)), HasSubstr("stagecut-cli cut r.svg\n"));
}

TEST(Report, SaysWhatChangedFromTheBaseline) {
  const auto plan = [](const char* layers) { return test::solve_text(test::llama_config(6), {{"layers", layers}}); };
  EXPECT_THAT(test::words_of(draw_report(plan("4,2"), {.baseline = plan("2,4")})),
              AllOf(HasSubstr("--layers\n2,4\n4,2\n"), HasSubstr("layers.2-3\nstage 1\nstage 0\n")));
}

TEST(Report, ComparesPlansOfUnequalBatchesByTheirPaceAndSaysWhenTheModelIsAnother) {
  const auto words = [](const char* options, const char* other) {
    return test::words_of(
        draw_report(test::plan_for_sample("gpt2", "stages=2"), {.baseline = test::plan_for_sample(other, options)}));
  };
  EXPECT_THAT(words("stages=4", "gpt2"), AllOf(HasSubstr("Samples a step\n16\n8\n"), HasSubstr("Samples a second")));
  EXPECT_THAT(words("", "small_gpt.graph.json"), AllOf(HasSubstr("another model"), Not(HasSubstr("moved"))));
}

TEST(Report, TheVerdictStartsWithAnErrorThatStopsThePlan) {
  const std::string words = test::words_of(draw_report(open_solution({test::sample("mistakes.plan.json")}), {}));
  EXPECT_LT(words.find("It cannot run as it is"), words.find("Memory runs out"));
}

TEST(Report, AnswersInOrder) {
  const Solution solution = test::solve_text(
      test::llama_config(8), {{"stages", "4"}, {"devices", "8"}, {"search", "megatron"}, {"memory", "100MiB"}});
  const Drawing report =
      draw_report(solution, {.baseline = test::solve_text(test::llama_config(8), {{"layers", "1,1,1,5"}})});
  const std::string words = test::words_of(report);
  size_t at = 0;
  for (const char* part : {"tokens/s", "Does not fit", "Assuming", "Map of", "Memory runs out", "Next step", "Settings",
                           "Stages", "Timeline", "Memory of", "Transfers and", "Graph by stage", "Strategies and",
                           "out-of-memory", "Changes from", "Key"}) {
    at = words.find(part, at);
    ASSERT_NE(at, std::string::npos) << part;
  }
}

TEST(Report, EqualRowsCollapseAndManyPiecesGetOnlyTheMap) {
  const Solution solution = test::solve_text(
      test::llama_config(32), {{"stages", "8"}, {"chunks", "2"}, {"layers", "2,2,2,2,2,2,2,2,2,2,2,2,2,2,2,2"}});
  EXPECT_THAT(
      test::words_of(draw_report(solution, {})),
      AllOf(HasSubstr("1-6\n1-6\n4 layers each\n"), HasSubstr("15 like this"), Not(HasSubstr("Graph by stage"))));
}

TEST(Report, SaysWhatShardsGainThatOnlyRepeatWork) {
  const Solution solution = test::plan_for_sample("gpt2", "stages=2 devices=8 search=batch");
  EXPECT_THAT(test::words_of(draw_report(solution, {})),
              AllOf(HasSubstr("are not split"), HasSubstr("These 8 devices are")));
}

TEST(Report, ItsNextStepIsFasterAndSaysWhichOptionItReplaces) {
  const Solution solution = test::solve_text(test::llama_config(8), {{"layers", "1,7"}, {"micro-batches", "32"}});
  const std::vector<Proposal> speedups = propose_speedups(solution);
  ASSERT_FALSE(speedups.empty());
  EXPECT_LT(speedups.front().solution.analysis->step_s, solution.analysis->step_s);
  EXPECT_THAT(test::words_of(draw_report(solution, {})),
              AllOf(HasSubstr("Next step\n" + speedups.front().title), HasSubstr("in place of --layers")));
}

TEST(Report, OneViewExportsAlone) {
  const Solution solution = test::solve_text(test::llama_config(4), {});
  EXPECT_THAT(test::words_of(draw_report(solution, {.only = parse_report_view("timeline")})),
              AllOf(HasSubstr("warm-up"), Not(HasSubstr("lm_head"))));
  EXPECT_THAT(test::error_of([] { parse_report_view("chart"); }), HasSubstr("choose graph"));
}

TEST(Report, OpeningItRestoresItsPlan) {
  const test::Scratch scratch;
  const Solution solution = open_solution({.path = scratch.write("a&b.json", test::llama_config(6)),
                                           .options = [](Request& request) { request.cut.layers = "1,5"; }});
  const Path path = scratch.write("report.svg", report_svg(solution, {.destination = scratch / "report.svg"}));
  EXPECT_EQ(open_solution({path}).plan.cut.pieces, solution.plan.cut.pieces);
}

}  // namespace
}  // namespace stagecut
