#include "ui/graph/map_view.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

#include <cmath>

#include "core/base/lists.h"
#include "core/picture/scene/emphasis.h"
#include "ui/document/edits.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/paint.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"

namespace stagecut::ui {

MapView::MapView(Document& document) : document_(document), tool_(document, [this] { update(); }) {
  named(this, tr("Map"));
  tool_.setParent(this);
  setFocusPolicy(Qt::StrongFocus);
  setMouseTracking(true);
  setAttribute(Qt::WA_OpaquePaintEvent);
  connect(&document, &Document::graph_changed, this, &MapView::forget_map);
  connect(&document, &Document::changed, this, [this] { hovered_boundary_ = -1; });
  connect(&document, &Document::figures_changed, this, &MapView::forget_map);
  connect(&document, &Document::selection_changed, this, [this] {
    hovered_boundary_ = -1;
    update();
  });
}

void MapView::forget_map() {
  map_.reset();
  update();
}

const StageMap& MapView::map() {
  if (map_) return *map_;
  // The map may be taller than the scroll area, so the room is the height of its parent, the viewport.
  const double magnification = magnification_of(*this);
  MapOptions options{{width() / magnification, parentWidget()->height() / magnification}, measure_};
  if (tool_.is_active()) options.largest_scale = scale_before_drag_;
  const StageMap& made = map_.emplace(make_stage_map(document_.shown(), document_.outline(), options));
  const int needed = static_cast<int>(made.size.height * magnification);
  // A widget must not be resized while it is being painted.
  QMetaObject::invokeMethod(
      this, [this, needed] { setMinimumHeight(needed > parentWidget()->height() ? needed : 0); }, Qt::QueuedConnection);
  return made;
}

MapShot MapView::shot() {
  const Selection& selection = document_.selection();
  const Solution* before = document_.reference();
  int active = hovered_boundary_ >= 0 ? hovered_boundary_ : selection.boundary;
  if (tool_.is_active()) active = tool_.stops().boundary();
  return {map(),
          document_.shown(),
          palette_of(*this),
          before != nullptr && are_alike(document_.graph(), *before->graph) ? before : nullptr,
          selection.nodes,
          selection.piece,
          active,
          true};
}

Picture MapView::picture() const {
  return [solution = document_.solution(), outline = document_.outline(), baseline = document_.baseline(),
          measure = measure_] {
    return draw_whole_map(solution, outline, baseline ? &*baseline : nullptr, kLightPalette, 900, measure);
  };
}

void MapView::set_measure(MapMeasure measure) {
  drop();
  measure_ = measure;
  forget_map();
}

void MapView::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), palette().base());
  if (!document_.is_open()) return;
  const MapShot now = shot();
  Drawing drawing = draw_map(now);
  if (tool_.is_active()) {
    Rect strip = now.map.footer;
    strip.y = std::min(strip.y, to_map(visibleRegion().boundingRect().bottomLeft()).y + 1 - strip.height);
    draw_landing_strip(drawing, now.map, strip, now.palette, tool_.stops(), tool_.stop(), tool_.landings());
  }
  painter.scale(magnification_of(*this), magnification_of(*this));
  paint(painter, drawing);
}

Point MapView::to_map(QPointF position) const {
  return from_qt(position / magnification_of(*this));
}

bool MapView::is_on_lock(Point point, int boundary) {
  return point.x > map().handle(boundary).centre().x;
}

/// Beside the cells, a row stands for the piece of that column, or of the nearest.
Selection MapView::selection_at(Point point) {
  if (const int boundary = map().boundary_at(point); boundary >= 0) return {.boundary = boundary};
  const Analysis& analysis = *document_.shown().analysis;
  if (const MapCell* cell = map().cell_at(point)) return {map().nodes_of(*cell, analysis.placement)};
  const StageId stage = map().stage_at(point);
  if (!stage) return {};
  Selection selection;
  for (const PieceId piece : analysis.stages[stage].pieces) {
    if (!selection.piece || map().pieces[piece].rect.x <= point.x) selection.piece = piece;
  }
  return selection;
}

std::string MapView::tip_at(Point point) {
  if (tool_.is_active()) return {};
  if (const int boundary = map().boundary_at(point); boundary >= 0)
    return boundary_tip(document_.shown(), boundary, is_on_lock(point, boundary));
  if (const MapCell* cell = map().cell_at(point)) return cell_tip(shot(), *cell);
  const StageId stage = map().stage_at(point);
  return stage ? row_tip(shot(), stage) + "\n\nClick to see what fills its memory." : "";
}

void MapView::hover(Point point) {
  const int boundary = map().boundary_at(point);
  if (std::exchange(hovered_boundary_, boundary) != boundary) update();
  const bool on_lock = boundary >= 0 && is_on_lock(point, boundary);
  const Qt::CursorShape on_handle = on_lock ? Qt::PointingHandCursor : Qt::SplitHCursor;
  setCursor(boundary >= 0 ? on_handle : Qt::ArrowCursor);
}

void MapView::click(Point point, Qt::KeyboardModifiers modifiers) {
  Selection selection = selection_at(point);
  if (selection.boundary >= 0 && is_on_lock(point, selection.boundary))
    return toggle_lock(document_, selection.boundary);
  if (modifiers.testAnyFlags(Qt::ControlModifier | Qt::ShiftModifier) && !selection.nodes.empty())
    selection.nodes = toggled_in_selection(document_, selection.nodes);
  document_.select(std::move(selection));
}

void MapView::begin_drag(int boundary) {
  scale_before_drag_ = map().scale;
  tool_.begin({map(), document_.solution(), boundary});
  update();
}

void MapView::mousePressEvent(QMouseEvent* event) {
  if (event->button() != Qt::LeftButton || !document_.is_open()) return;
  drop();
  const Point at = to_map(event->position());
  press_ = {at, map().boundary_at(at)};
}

void MapView::mouseMoveEvent(QMouseEvent* event) {
  if (!document_.is_open()) return;
  const Point at = to_map(event->position());
  if (!press_) {
    if (!tool_.is_active()) hover(at);
    return;
  }
  const double travel = at.x - press_->at.x;
  const bool still_there = press_->boundary >= 0 && press_->boundary + 1 < map().pieces.size();
  if (!press_->moved && still_there && std::abs(travel) >= 3) {
    press_->moved = true;
    if (document_.selection().boundary >= 0) document_.select({.boundary = press_->boundary});
    begin_drag(press_->boundary);
  }
  tool_.move_near(travel);
}

void MapView::mouseReleaseEvent(QMouseEvent* event) {
  const auto press = std::exchange(press_, std::nullopt);
  if (!press) return;
  if (press->moved) {
    drop();
  } else {
    click(press->at, event->modifiers());
  }
  hover(to_map(event->position()));
}

void MapView::mouseDoubleClickEvent(QMouseEvent* event) {
  if (event->button() != Qt::LeftButton || !document_.is_open()) return;
  const Selection selection = selection_at(to_map(event->position()));
  if (selection.nodes.empty()) return;
  document_.select(selection);
  Q_EMIT opening_requested();
}

void MapView::contextMenuEvent(QContextMenuEvent* event) {
  if (!document_.is_open() || tool_.is_active()) return;
  const Selection there = selection_at(to_map(event->pos()));
  const bool is_selected = !there.nodes.empty() && contains(document_.selection().nodes, there.nodes.front());
  if (event->reason() == QContextMenuEvent::Mouse && !is_selected) document_.select(there);
  Q_EMIT menu_requested(event->globalPos());
}

/// Across, it selects the next cell in running order. Down, it selects the nearest cell of the next row.
void MapView::walk(int across, int down) {
  const Placement& placement = document_.shown().analysis->placement;
  const std::vector<NodeId>& selected = document_.selection().nodes;
  std::vector<const MapCell*> cells;
  for (const MapPiece& piece : map().pieces) {
    for (const MapCell& cell : piece.cells) cells.push_back(&cell);
  }
  if (cells.empty()) return;
  const auto from = std::ranges::find_if(cells, [&](const MapCell* cell) {
    return !selected.empty() && cell->tile == map().outline->tiling.of_node[selected.back()] &&
           cell->piece == placement.home(selected.back());
  });
  const MapCell* to = cells.front();
  if (from != cells.end()) {
    const Setup& setup = document_.shown().plan.setup;
    const auto offset = [&](const MapCell* cell) {
      return cell->rect.centre().x - map().rows[setup.stage_of(cell->piece)].x;
    };
    const auto distance = [&](const MapCell* cell) {
      const int rows = setup.stage_of(cell->piece).index - setup.stage_of((*from)->piece).index;
      return std::tuple(rows * down <= 0, std::abs(rows), std::abs(offset(cell) - offset(*from)));
    };
    to = down != 0 ? std::ranges::min(cells, {}, distance)
                   : cells[std::clamp(static_cast<int>(from - cells.begin()) + across, 0, length(cells) - 1)];
  }
  document_.select({map().nodes_of(*to, placement)});
}

void MapView::keyPressEvent(QKeyEvent* event) {
  const int key = event->key();
  const int across = (key == Qt::Key_Right ? 1 : 0) - (key == Qt::Key_Left ? 1 : 0);
  const int down = (key == Qt::Key_Down ? 1 : 0) - (key == Qt::Key_Up ? 1 : 0);
  const bool is_arrow = document_.is_open() && across + down != 0;
  if (is_arrow && document_.selection().boundary >= 0) {
    if (!tool_.is_active()) begin_drag(document_.selection().boundary);
    tool_.move_by(across + down);
  } else if (is_arrow) {
    walk(across, down);
  } else if (key == Qt::Key_Escape) {
    if (tool_.is_active()) {
      tool_.cancel();
    } else {
      document_.select({});
    }
  } else if (key == Qt::Key_Enter || key == Qt::Key_Return) {
    if (tool_.is_active()) {
      drop();
    } else {
      Q_EMIT opening_requested();
    }
  } else {
    QWidget::keyPressEvent(event);
  }
}

bool MapView::event(QEvent* event) {
  if (event->type() == QEvent::ToolTip && document_.is_open()) {
    const auto* help = static_cast<QHelpEvent*>(event);
    QToolTip::showText(help->globalPos(), as_tooltip(tip_at(to_map(help->pos()))), this);
    return true;
  }
  if (event->type() == QEvent::Resize || event->type() == QEvent::FontChange) forget_map();
  if (event->type() == QEvent::Leave && std::exchange(hovered_boundary_, -1) >= 0) update();
  // What is on the screen is what a menu's Save or Export should get.
  if (event->type() == QEvent::FocusOut && !press_) drop();
  return QWidget::event(event);
}

}  // namespace stagecut::ui
