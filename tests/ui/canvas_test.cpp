#include <QAbstractItemModelTester>
#include <QApplication>
#include <QTreeView>

#include <random>

#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/graph/queries.h"
#include "tests/ui/window_fixture.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/paint.h"

namespace stagecut::ui {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(Window, ADragIsLiveAndIsOneUndoStep) {
  open_llama({{"layers", "4,4,4"}});
  const Solution before = solution();
  const auto scene = canvas().keeper().scene();
  grab_boundary(0, 2);
  EXPECT_THAT(layer_counts(), ElementsAre(6, 2, 4));
  EXPECT_EQ(solution().analysis, before.analysis) << "nothing is committed before the drop";
  EXPECT_EQ(canvas().keeper().scene(), scene) << "the geometry is frozen";
  const Analysis& live = *document.shown().analysis;
  EXPECT_THAT(drawn_in("Verdict"), HasSubstr(format_seconds(live.step_s) + "\n(" +
                                             format_seconds_change(live.step_s - before.analysis->step_s)));
  EXPECT_THAT(drawn_in("Stage bars"), HasSubstr(format_seconds(live.stages[StageId{0}].load_s)));

  const double y = canvas().shot().boundary_y(0);
  release();
  EXPECT_THAT(layer_counts(), ElementsAre(6, 2, 4));
  EXPECT_NEAR(canvas().shot().boundary_y(0), y, 1) << "the handle stays under the pointer";
  EXPECT_EQ(document.undo_stack().count(), 1);
  key(Qt::Key_Z, Qt::ControlModifier);
  EXPECT_EQ(solution().plan.cut, before.plan.cut);
  key(Qt::Key_Y, Qt::ControlModifier);
  EXPECT_THAT(layer_counts(), ElementsAre(6, 2, 4));
}

TEST_F(Window, EscapeCancelsADrag) {
  open_llama({{"layers", "4,4,4"}});
  grab_boundary(1, -1);
  EXPECT_THAT(layer_counts(), ElementsAre(4, 3, 5));
  key(Qt::Key_Escape);
  release();
  EXPECT_THAT(layer_counts(), ElementsAre(4, 4, 4));
  EXPECT_EQ(document.undo_stack().count(), 0);
}

TEST_F(Window, TheKeyboardMovesABoundary) {
  open_llama({{"layers", "4,4,4"}});
  for (const Qt::Key each : {Qt::Key_B, Qt::Key_B, Qt::Key_Up, Qt::Key_Up, Qt::Key_Return}) key(each);
  EXPECT_THAT(layer_counts(), ElementsAre(4, 2, 6));
  EXPECT_EQ(document.undo_stack().count(), 1);
}

TEST_F(Window, ReRunCutKeepsAMovedBoundaryUntilAClickFreesIt) {
  open_llama({{"layers", "4,4,4"}});
  grab_boundary(0, -2);
  release();
  press("Re-run cut");
  EXPECT_THAT(layer_counts(), ElementsAre(2, 5, 5));
  const Rect handle = handle_rect(canvas().shot(), 0);
  click({handle.right() - 12, handle.centre().y});
  EXPECT_TRUE(solution().plan.cut.locked.empty());
  press("Re-run cut");
  EXPECT_THAT(layer_counts(), ElementsAre(4, 4, 4));
  const int steps = document.undo_stack().count();
  press("Re-run cut");
  EXPECT_EQ(document.undo_stack().count(), steps) << "the same cut again is no undo step";
}

TEST_F(Window, RandomDragsStayLegalAndUndoRestoresEachPlan) {
  open(scratch.write("tangle.graph.json", test::tangled_graph(7, 16)), {{"stages", "3"}, {"granularity", "op"}});
  std::mt19937 random(7);
  std::vector<Cut> history;
  for (int round = 0; round < 12; ++round) {
    key(Qt::Key_Space);
    const DragStops stops(*canvas().keeper().scene(), round % 2);
    const Cut before = solution().plan.cut;
    grab_boundary(round % 2, static_cast<int>(random() % stops.count()) - stops.origin());
    release();
    if (solution().plan.cut != before) history.push_back(before);
    EXPECT_FALSE(has_errors(solution().analysis->problems));
  }
  ASSERT_GT(history.size(), 4);
  for (const Cut& cut : std::views::reverse(history)) {
    document.undo_stack().undo();
    EXPECT_EQ(solution().plan.cut, cut);
  }
}

TEST_F(Window, DoubleClicksOpenARunAndThenALayerInsideWhichADragMovesOperators) {
  open_llama({{"layers", "1,11"}});
  for (const char* name : {"model.layers.5", "model.layers.1"}) {
    QTest::mouseDClick(&canvas(), Qt::LeftButton, {}, to_qt(centre_of(name)).toPoint());
    settle();
  }
  grab_boundary(0, 1);
  release();
  EXPECT_THAT(layer_counts(), ElementsAre(2, 11)) << "layer 1 is on both";
}

TEST_F(Window, OneSelectionLinksTheGraphTheOutlineAndTheInspector) {
  open_llama({{"layers", "4,4,4"}});
  auto& outline = child<QTreeView>("Outline");
  const QAbstractItemModelTester tester(outline.model(), QAbstractItemModelTester::FailureReportingMode::Fatal);
  click(centre_of("lm_head"));
  EXPECT_EQ(outline.currentIndex().data(), "lm_head");
  EXPECT_THAT(text_of("Summary"), HasSubstr("lm_head\nMatMul on stage 2"));

  QTest::mouseClick(outline.viewport(), Qt::LeftButton, {}, outline.visualRect(outline.model()->index(3, 0)).center());
  settle();
  EXPECT_EQ(document.selection().nodes, match_nodes(document.graph(), "model.layers.2"));
  Q_EMIT child<QComboBox>("Move to").activated(1);
  EXPECT_THAT(layer_counts(), ElementsAre(2, 6, 4)) << "layer 3 comes along";
}

TEST_F(Window, FindOpensWhatHidesTheMatch) {
  open_llama({{"layers", "4,4,4"}});
  find_and_select("layers.9.mlp.down");
  const Scene& scene = *canvas().keeper().scene();
  ASSERT_EQ(document.selection().nodes.size(), 1);
  EXPECT_EQ(scene[scene.leaves[document.selection().nodes.front()]].kind, BoxKind::Operator);
  EXPECT_TRUE(canvas().rect().contains(to_qt(centre_of("model.layers.9.mlp.down_proj")).toPoint()));
}

TEST_F(Window, APinchZoomsAtTheFingers) {
  open_llama({});
  trigger("Open all");
  const QPointF at(400, 200);
  const Camera before = canvas().camera();
  QNativeGestureEvent pinch(Qt::ZoomNativeGesture, QPointingDevice::primaryPointingDevice(), 2, at, at, at, 0.25, {});
  QApplication::sendEvent(&canvas(), &pinch);
  EXPECT_DOUBLE_EQ(canvas().camera().scale, 1.25 * before.scale);
  EXPECT_NEAR(canvas().camera().to_screen(before.to_scene(from_qt(at))).y, at.y(), 0.01);
}

TEST_F(Window, AClickOnAnEdgeSelectsItsTensor) {
  open(test::sample("unet.graph.json"), {{"stages", "4"}});
  key(Qt::Key_Space);
  const Scene& scene = *canvas().keeper().scene();
  const auto skip = std::ranges::find(scene.routes, RouteKind::Skip, &Route::kind);
  ASSERT_NE(skip, scene.routes.end());
  click(
      canvas().camera().to_screen(Point{scene.rails_x + (skip->lane * kLaneGap), scene[skip->from].rect.bottom() + 4}));
  EXPECT_EQ(document.selection().tensor, skip->tensor);
  EXPECT_THAT(text_of("Summary"), HasSubstr("Sent from"));
}

TEST_F(Window, TheArrowsSelectABoxWhenNoneIs) {
  open_llama({});
  key(Qt::Key_Down);
  EXPECT_THAT(text_of("Summary"), HasSubstr("embed_tokens"));
}

TEST_F(Window, PresentingEnlargesTheGraphAndLeavesTheDocksAsTheyWere) {
  open_llama({{"layers", "4,4,4"}});
  const QSize before = canvas().size();
  trigger("Presentation mode");
  EXPECT_FALSE(child<QWidget>("Outline").isVisible());
  const double magnification = canvas().width() / canvas().shot().size.width;
  EXPECT_GT(magnification, 1.3);
  click(handle_rect(canvas().shot(), 0).centre() * magnification);
  EXPECT_EQ(document.selection().boundary, 0);
  trigger("Presentation mode");
  EXPECT_EQ(canvas().size(), before);
}

TEST_F(Window, ZoomKeepsThePointUnderThePointerAndFitShowsAll) {
  open_llama({});
  trigger("Open all");
  const QPointF at(400, 200);
  const Point before = canvas().camera().to_scene(from_qt(at));
  const double scale = canvas().camera().scale;
  QWheelEvent wheel(at, at, {}, {0, 240}, {}, Qt::ControlModifier, Qt::NoScrollPhase, false);
  QApplication::sendEvent(&canvas(), &wheel);
  EXPECT_GT(canvas().camera().scale, scale);
  EXPECT_NEAR(canvas().camera().to_screen(before).y, at.y(), 0.01);
  key(Qt::Key_Space);
  EXPECT_NEAR(canvas().camera().to_screen(canvas().keeper().scene()->bounds).bottom(), canvas().height(), 1);
}

}  // namespace
}  // namespace stagecut::ui
