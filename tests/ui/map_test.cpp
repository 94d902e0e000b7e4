#include <QSpinBox>

#include "core/base/units.h"
#include "tests/ui/window_fixture.h"
#include "ui/graph/map_view.h"
#include "ui/widgets/paint.h"

namespace stagecut::ui {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class MapWindow : public Window {
 protected:
  MapView& view() { return child<MapView>("Map"); }
  const MapCell& cell(int piece, int place) { return view().map().pieces[PieceId{piece}].cells[place]; }

  void open_on_the_map() {
    open_llama({{"layers", "4,4,4"}});
    trigger("Switch between graph and map");
  }
  void type(Qt::Key key) {
    QTest::keyClick(&view(), key);
    settle();
  }
  void click_at(Point at) {
    QTest::mouseClick(&view(), Qt::LeftButton, {}, to_qt(at).toPoint());
    settle();
  }
};

TEST_F(MapWindow, ItComesFirstWhenTheBandsDoNotFitUnlessTheUserChose) {
  open_llama({{"stages", "4"}});
  EXPECT_FALSE(view().isVisible());
  open_llama({{"stages", "4"}, {"chunks", "3"}});
  EXPECT_TRUE(view().isVisible());
  EXPECT_EQ(window.focusWidget(), &view());
  trigger("Switch between graph and map");
  child<QSpinBox>("Stages").setValue(5);
  settle();
  EXPECT_TRUE(canvas().isVisible());
}

TEST_F(MapWindow, ADragIsLiveLocksItsBoundaryAndIsOneUndoStep) {
  open_on_the_map();
  const QPoint handle = to_qt(view().map().handle(1).centre()).toPoint() - QPoint(4, 0);
  const QPoint target = handle - QPoint(qRound(2 * cell(1, 0).rect.width), 0);
  QTest::mousePress(&view(), Qt::LeftButton, {}, handle);
  QTest::mouseMove(&view(), target);
  settle();
  EXPECT_THAT(layer_counts(), ElementsAre(4, 2, 6));
  EXPECT_THAT(drawn_in("Verdict"), HasSubstr(format_seconds(document.shown().analysis->step_s)));
  EXPECT_EQ(document.undo_stack().count(), 0);
  QTest::mouseRelease(&view(), Qt::LeftButton, {}, target);
  settle();
  EXPECT_EQ(document.undo_stack().count(), 1);
  EXPECT_THAT(solution().plan.cut.locked, ElementsAre(1));

  click_at(view().map().handle(1).centre() + Point{4, 0});
  EXPECT_THAT(solution().plan.cut.locked, testing::IsEmpty());
  document.undo_stack().setIndex(0);
  EXPECT_THAT(layer_counts(), ElementsAre(4, 4, 4));
}

TEST_F(MapWindow, KeysMoveABoundaryAndWalkTheCells) {
  open_on_the_map();
  trigger("Select next boundary");
  type(Qt::Key_Right);
  EXPECT_THAT(layer_counts(), ElementsAre(5, 3, 4));
  type(Qt::Key_Escape);
  EXPECT_THAT(layer_counts(), ElementsAre(4, 4, 4));
  type(Qt::Key_Left);
  type(Qt::Key_Return);
  EXPECT_THAT(layer_counts(), ElementsAre(3, 5, 4));

  click_at(cell(1, 0).rect.centre());
  type(Qt::Key_Right);
  type(Qt::Key_Down);
  EXPECT_THAT(text_of("Summary"), testing::StartsWith("model.layers.9"));
}

TEST_F(MapWindow, ADoubleClickOpensTheLayerInTheGraph) {
  open_on_the_map();
  QTest::mouseDClick(&view(), Qt::LeftButton, {}, to_qt(cell(1, 2).rect.centre()).toPoint());
  settle();
  ASSERT_TRUE(canvas().isVisible());
  const GraphShot shot = canvas().shot();
  const Box& part = shot.scene[shot.scene.leaves[document.selection().nodes.front()]];
  EXPECT_EQ(shot.scene[part.parent].kind, BoxKind::Open);
  EXPECT_EQ((*document.outline())[shot.scene[part.parent].group].layer, 6);
  EXPECT_TRUE(part.rect.meets(shot.view()));
}

TEST_F(MapWindow, AStagesMemoryLeadsToTheOperatorThatFillsIt) {
  open_on_the_map();
  const Rect row = view().map().rows[StageId{2}];
  click_at({row.right() - 20, row.centre().y});
  EXPECT_THAT(text_of("Summary"), testing::AllOf(HasSubstr("layers.8-11"), HasSubstr("lm_head weights")));
  const NodeId head = document.graph().find_node("lm_head");
  follow_link("Summary", QString("node:%1").arg(head.index));
  EXPECT_THAT(document.selection().nodes, ElementsAre(head));
}

}  // namespace
}  // namespace stagecut::ui
