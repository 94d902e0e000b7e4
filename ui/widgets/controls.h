#pragma once

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QPushButton>
#include <QScrollArea>
#include <QSpinBox>

#include <functional>
#include <initializer_list>

/// Qt's controls as this application sets them up. `name` is what a screen reader says, and what tests look for.
namespace stagecut::ui {

template <class Widget>
Widget* named(Widget* widget, const QString& name) {
  widget->setObjectName(name);
  widget->setAccessibleName(name);
  return widget;
}

QPushButton* make_button(const QString& text, const std::function<void()>& action);

/// It reports a typed number when it is complete, not at each key.
/// Sets up `box`, which may be of a subclass, and returns it.
QSpinBox* make_spin_box(const QString& name, int least, int most, QSpinBox* box = new QSpinBox);

/// Wrapping, selectable rich text, whose links call `follow`.
QLabel* make_rich_label(const QString& name, const std::function<void(const QString&)>& follow = {});
QLabel* make_plain_label(const QString& text = {});

/// A null widget stands for a stretch.
QWidget* make_row(std::initializer_list<QWidget*> widgets, int margin = 0);
QVBoxLayout* fill_column(QWidget* parent, std::initializer_list<QWidget*> widgets, int margin = 0, int spacing = 0);

/// Gives the keys to the first control in `area` that takes them.
void focus_within(QWidget& area);

/// Scrolls vertically, on the paper's colour.
QScrollArea* make_scrolling(QWidget* content);

/// Makes Undo and Redo in a text field or a spin box apply to the plan, unless there is typing to undo. A spin box also
/// leaves letter keys to the window's shortcuts.
void share_undo_keys(QWidget* control);

/// Makes the mouse wheel scroll the page that a control is on, not change its value.
void ignore_wheel(QWidget* control);

/// A submenu that `fill` makes anew each time that it opens.
QMenu* add_live_menu(QMenu* parent, const QString& title, const std::function<void(QMenu&)>& fill);

}  // namespace stagecut::ui
