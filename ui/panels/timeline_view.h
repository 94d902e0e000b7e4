#pragma once

#include "core/picture/draw_slide.h"
#include "ui/panels/order_tool.h"
#include "ui/panels/time_view.h"

class QScrollBar;
class QToolButton;

namespace stagecut::ui {

/// A timeline on which passes can be pointed at, selected and, if it has a target, moved and split. Stages that do not
/// fit are scrolled to.
class TimelineView : public TimeView {
  Q_OBJECT

 public:
  struct Subject {
    std::function<const Timeline*()> timeline;  ///< null while there is none
    std::function<double()> length;
    std::function<Slide()> slide;               ///< all that it is compared with too
    std::function<const Solution*()> solution;  ///< if any, whose passes open when they are wide
    std::string caption;
    bool seconds = true;
  };

  TimelineView(const QString& name, TimeRange& range, Subject subject, OrderTool::Target target = {});

  TimeAxis axis() const override;

  /// Adds a button with the menu, in the corner. `more` may add to the menu.
  void add_menu_button(std::function<void(QMenu&)> more = {});

  /// To be called when the timeline has changed.
  void follow_timeline();
  bool is_dragging() const { return tool_.is_dragging(); }
  void clear_selection() { select({}); }

 Q_SIGNALS:
  /// About the selected pass, or why it cannot go where it was put. Empty without one.
  void said(const QString& text, bool is_refusal);
  void scrolled();

 protected:
  Picture picture() const override;
  void fill_menu(QMenu& menu) override;

  bool event(QEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  Drawing chart(const TimeAxis& shown, const Palette& palette, std::optional<Point> pointer) const;
  std::string tip_at(const TimeAxis& shown, Point point) const;
  BlockRef selected() const;
  void select(BlockRef block);
  bool handle_key(const QKeyEvent& event);
  void reveal_selection();
  void show_hand();
  void arrange_children();
  void add_look_actions(QMenu& menu);

  Subject subject_;
  OrderTool tool_;
  QScrollBar* rows_;
  QToolButton* menu_button_ = nullptr;
  std::function<void(QMenu&)> more_actions_;
  bool is_acting_ = false;  ///< the timeline changes because of the tool
};

}  // namespace stagecut::ui
