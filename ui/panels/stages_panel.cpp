#include "ui/panels/stages_panel.h"

#include <QContextMenuEvent>
#include <QMenu>

#include "core/picture/draw_stages.h"
#include "ui/panels/time_panels.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/drawing_view.h"
#include "ui/widgets/pictures.h"

namespace stagecut::ui {

StageId selected_stage(const Document& document) {
  const Selection& selection = document.selection();
  const PieceId piece =
      selection.nodes.empty() ? selection.piece : document.shown().analysis->placement.home(selection.nodes.back());
  return piece ? document.shown().plan.setup.stage_of(piece) : StageId{};
}

StagesPanel::StagesPanel(Document& document, const TimeRange& range)
    : Panel(document, {&Document::figures_changed, &Document::selection_changed}) {
  bars_ = new DrawingView(tr("Stage bars"), DrawingView::Height::OfDrawing,
                          [&document, &range](Size size, const Palette& palette) {
                            return document.is_open() ? draw_stage_bars(document.shown(), size.width, palette,
                                                                        {selected_stage(document), document.reference(),
                                                                         range.moment_of(axis_length(document))})
                                                      : Drawing();
                          });
  bars_->on_click = [&document](int tag) {
    document.select_and_reveal({.piece = document.solution().analysis->stages[StageId{tag}].pieces.front()});
  };
  connect(&range, &TimeRange::moment_changed, this, &StagesPanel::invalidate);
  auto* content = new QWidget;
  fill_column(content, {bars_, nullptr}, 2);
  fill_column(this, {make_scrolling(content)});
}

void StagesPanel::refresh() {
  bars_->refresh();
}

void StagesPanel::contextMenuEvent(QContextMenuEvent* event) {
  QMenu menu;
  add_picture_actions(menu, this, "stages", [this] {
    return as_picture(draw_stage_bars(document().solution(), 720, kLightPalette, {.before = document().reference()}));
  });
  menu.exec(event->globalPos());
}

}  // namespace stagecut::ui
