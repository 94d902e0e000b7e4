#pragma once

#include <QWidget>

#include "ui/graph/boundary_tool.h"
#include "ui/graph/scene_keeper.h"
#include "ui/widgets/pictures.h"

namespace stagecut::ui {

/// The graph in bands. canvas.cpp has the camera and the painting; the pointer and the keys have a file each.
class Canvas : public QWidget {
  Q_OBJECT

 public:
  explicit Canvas(Document& document);

  SceneKeeper& keeper() { return keeper_; }
  const Camera& camera() const { return camera_; }

  /// What is on the screen. There must be a scene.
  GraphShot shot() const;

  /// The whole graph as it is folded, for paper.
  Picture picture() const;

  /// Keeps some of the scene in view.
  void set_camera(Camera camera);
  void zoom(double factor, Point fixed);
  void zoom(double factor) { zoom(factor, view().centre()); }
  void fit();

  /// From now on, a new scene is shown whole for as long as its titles can be read.
  void start_with_overview();
  void set_moment(std::optional<double> moment_s);

  /// Opens whatever hides the selection, and brings it into view.
  void reveal_selection();
  void open_selection();
  void fold_selection();

  /// Ends a drag that is under way, and keeps its plan.
  void drop();

 Q_SIGNALS:
  void camera_changed();
  void overview_wanted();
  void menu_requested(const QPoint& global);

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void contextMenuEvent(QContextMenuEvent* event) override;

 private:
  /// Something that stays at one place on the screen when the scene is made again.
  struct Anchor {
    int boundary = -1;
    NodeId node;  ///< with `group`, the box that holds it
    GroupId group;
    Point screen;
  };
  struct Press {
    Point at;
    Camera camera;
    int boundary = -1;
    bool moved = false;
  };

  // In the drawing's units, which are pixels unless it is magnified.
  Rect view() const;
  Rect room() const;  ///< the view, less the gutter
  Point to_view(QPointF position) const;
  std::optional<Displacement> displacement() const;
  void follow_size();
  double fitting_scale() const;
  void frame_start();
  void follow_scene(const Scene* before);
  void anchor_box(BoxId id);
  void show_selection();
  void bring_into_view(const Rect& rect, bool readable);
  BoxId selected_box() const;

  int boundary_at(Point point) const;
  bool is_on_lock(Point point, int boundary) const;
  BoxId box_at(Point point) const;
  TensorId edge_at(Point point) const;
  void hover(Point point);
  void click(Point point, Qt::KeyboardModifiers modifiers);
  void toggle(BoxId id);
  void nudge_boundary(int steps);
  void walk(Point direction);
  std::string tip_at(Point point) const;

  Document& document_;
  SceneKeeper keeper_;
  BoundaryTool tool_;
  Camera camera_;
  double smallest_overview_ = 0.55;  ///< a scene that fits only below this scale opens at its top
  double last_width_ = 0;
  bool framed_ = true;  ///< the user has not moved the camera, so it follows the widget's size
  bool wants_selection_ = false;
  std::optional<Anchor> anchor_;
  std::optional<Displacement> dropped_;  ///< until the scene for the drop is ready
  std::optional<Press> press_;
  int hovered_boundary_ = -1;
  std::optional<double> moment_s_;
};

}  // namespace stagecut::ui
