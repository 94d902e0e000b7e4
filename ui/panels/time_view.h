#pragma once

#include <QObject>

#include "core/picture/draw_timeline.h"
#include "ui/widgets/drawing_view.h"
#include "ui/widgets/pictures.h"

namespace stagecut::ui {

/// What some charts share: the part of a step that they show and the moment that playback has reached, both as shares
/// of the step, and their look.
class TimeRange : public QObject {
  Q_OBJECT

 public:
  using QObject::QObject;

  double from() const { return from_; }
  double span() const { return span_; }
  void set(double from, double span);

  std::optional<double> moment() const { return moment_; }
  std::optional<double> moment_of(double length) const {
    return moment_ ? std::optional(*moment_ * length) : std::nullopt;
  }
  void set_moment(std::optional<double> moment);

  const TimelineLook& look() const { return look_; }
  void set_look(const TimelineLook& look);

 Q_SIGNALS:
  void changed();
  void moment_changed();

 private:
  double from_ = 0;
  double span_ = 1;
  std::optional<double> moment_;
  TimelineLook look_;
};

/// A chart over time. The wheel zooms at the pointer, a drag pans, and a double click shows the whole step.
class TimeView : public DrawingView {
 public:
  struct Source {
    std::function<double()> length;  ///< of the step
    std::function<Drawing(const TimeAxis&, const Palette&, std::optional<Point> pointer)> draw;
    std::function<std::string(const TimeAxis&, Point)> tip;
    bool seconds = true;
  };

  TimeView(const QString& name, TimeRange& range, Source source);
  virtual TimeAxis axis() const;

 protected:
  virtual Picture picture() const { return as_picture(source_.draw(axis(), kLightPalette, std::nullopt)); }
  virtual void fill_menu(QMenu& menu);

  TimeRange& range() const { return range_; }
  void forget_pointer();

  void wheelEvent(QWheelEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void leaveEvent(QEvent* /*event*/) override { forget_pointer(); }
  void keyPressEvent(QKeyEvent* event) override;
  void contextMenuEvent(QContextMenuEvent* event) override;

 private:
  Drawing draw(const Palette& palette) const;
  void zoom(double factor, double fixed);

  TimeRange& range_;
  Source source_;
  std::optional<Point> pointer_;
  double grabbed_x_ = 0;
};

}  // namespace stagecut::ui
