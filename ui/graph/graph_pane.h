#pragma once

#include "ui/graph/canvas.h"
#include "ui/graph/map_view.h"

class QComboBox;
class QLabel;
class QScrollArea;
class QStackedWidget;
class QTabBar;

namespace stagecut::ui {

/// The middle of the window: the graph or the map, under the path to the selection and the choices for that view.
/// While the map is shown, it gets the focus that is given to the canvas.
class GraphPane : public QWidget {
 public:
  explicit GraphPane(Document& document);

  Canvas& canvas() { return *canvas_; }
  MapView& map() { return *map_; }

  bool shows_map() const;
  /// The user's choice, which holds until another model is opened.
  void choose_map(bool wanted);

  void set_heat(Heat heat);
  void set_measure(MapMeasure measure);

  /// Shows an action as a small button beside the graph.
  void add_button(QAction* action);

  // These act on whichever view is shown.
  Picture picture() const;
  void drop();
  void open_selection();
  /// Selects a later or an earlier boundary, which the arrow keys then move.
  void select_boundary(int step);

 private:
  void changeEvent(QEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void show_map(bool shown);
  void show_what_suits_the_plan();
  void follow_reveal();
  void show_path();

  Document& document_;
  Canvas* canvas_;
  MapView* map_;
  QScrollArea* map_area_;
  QTabBar* tabs_;
  QStackedWidget* views_;
  QLabel* path_;
  QComboBox* coloring_;
  QComboBox* measure_;
  QWidget* graph_controls_;
  bool is_chosen_ = false;
  bool is_for_lessons_ = false;  ///< lessons speak of the graph, so the map is not picked
  int pieces_ = 0;               ///< for which the view was picked
};

}  // namespace stagecut::ui
