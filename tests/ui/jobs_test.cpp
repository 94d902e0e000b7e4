// Three things that people come to do, from start to finish.
#include <QApplication>
#include <QClipboard>
#include <QTreeView>

#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/picture/scene/captions.h"
#include "tests/ui/window_fixture.h"

namespace stagecut::ui {
namespace {

using testing::Contains;
using testing::HasSubstr;

TEST_F(Window, JobMakeDeepSeekFitAndCopyTheMegatronFlags) {
  open(test::sample("deepseek_v3"), {{"trainer", "megatron"},
                                     {"hardware", "h100"},
                                     {"devices", "1024"},
                                     {"stages", "16"},
                                     {"replicas", "64"},
                                     {"expert-parallel", "64"},
                                     {"dim", "sequence=4096"}});
  ASSERT_FALSE(solution().analysis->fits);
  follow_link("Problems", "show:0");
  EXPECT_THAT(text_of("Summary"), HasSubstr("Memory of one device"));
  follow_link("Problems", "fix:0");
  EXPECT_TRUE(solution().analysis->fits);
  trigger("Export trainer settings");
  press("Copy");
  EXPECT_THAT(QApplication::clipboard()->text().toStdString(), HasSubstr("--expert-model-parallel-size 64"));
}

TEST_F(Window, JobFindWhatCrossesT5AndSendTheLeast) {
  open(test::sample("t5_small.onnx"), {{"layers", "8,4"}});
  window.show_panel("Transfers");
  key(Qt::Key_B);
  const auto crossing = std::ranges::count_if(solution().analysis->transfers,
                                              [](const Transfer& transfer) { return transfer.crosses(0); });
  EXPECT_EQ(length(rows_of("Transfers")), crossing);
  QTest::keyClick(&child<QTreeView>("Transfers"), Qt::Key_C, Qt::ControlModifier);
  EXPECT_EQ(QApplication::clipboard()->text().count('\n'), crossing + 1);

  const DragStops stops(*canvas().keeper().scene(), 0);
  const auto landings = weigh_landings(stops, solution(), 100);
  const auto least =
      std::ranges::min_element(landings, {}, [](const auto& entry) { return entry.second.crossing_bytes; });
  EXPECT_LT(least->second.crossing_bytes, crossing_bytes(*solution().analysis, 0));
  key(Qt::Key_Space);
  grab_boundary(0, least->first - stops.origin());
  release();
  EXPECT_EQ(crossing_bytes(*solution().analysis, 0), least->second.crossing_bytes);
}

TEST_F(Window, JobPinAMatMulSearchTheRestAndFindTheDearestRedistribution) {
  open(test::sample("llama3_70b"), {{"stages", "8"}, {"devices", "64"}, {"cut", "even"}, {"memory", "1000GiB"}});
  find_and_select("layers.7.mlp.up_proj");
  const NodeId node = document.selection().nodes.at(0);
  const Strategy before = solution().plan.strategies->of[node];
  click_row("Strategies", 2);
  press("Pin");
  press("Search strategies");
  EXPECT_EQ(solution().plan.strategies->sources[node], Source::Pinned);
  EXPECT_NE(solution().plan.strategies->of[node], before);

  window.show_panel("Collectives");
  settle();
  click_row("Collectives", 0);
  constexpr int kWhere = 5;
  EXPECT_THAT(display_name(document.graph(), document.selection().nodes.at(0)),
              testing::EndsWith(rows_of("Collectives").at(0).at(kWhere)));
  while (document.undo_stack().canUndo()) document.undo_stack().undo();
  EXPECT_EQ(solution().plan.strategies->of[node], before);
}

}  // namespace
}  // namespace stagecut::ui
