#pragma once

#include <QWidget>

#include "core/picture/draw_map.h"
#include "ui/graph/boundary_tool.h"
#include "ui/widgets/pictures.h"

namespace stagecut::ui {

/// The map of stages. It has no camera: it fills the room that it is given, and asks for more only if it must.
class MapView : public QWidget {
  Q_OBJECT

 public:
  explicit MapView(Document& document);

  /// Of the plan that is shown. A document must be open.
  const StageMap& map();
  MapShot shot();
  Picture picture() const;

  void set_measure(MapMeasure measure);

  /// Lays it out again, since the plan or the room has changed.
  void forget_map();

  /// Ends a drag that is under way, and keeps its plan.
  void drop() { tool_.drop(); }

 Q_SIGNALS:
  void opening_requested();  ///< of the selection, in the graph
  void menu_requested(const QPoint& global);

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void contextMenuEvent(QContextMenuEvent* event) override;

 private:
  struct Press {
    Point at;
    int boundary = -1;
    bool moved = false;
  };

  Point to_map(QPointF position) const;
  bool is_on_lock(Point point, int boundary);
  Selection selection_at(Point point);
  std::string tip_at(Point point);
  void hover(Point point);
  void click(Point point, Qt::KeyboardModifiers modifiers);
  void begin_drag(int boundary);
  void walk(int across, int down);

  Document& document_;
  BoundaryTool tool_;
  MapMeasure measure_ = MapMeasure::Time;
  std::optional<StageMap> map_;  ///< made when it is first needed
  double scale_before_drag_ = 0;
  std::optional<Press> press_;
  int hovered_boundary_ = -1;
};

}  // namespace stagecut::ui
