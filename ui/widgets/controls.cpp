#include "ui/widgets/controls.h"

#include <QKeyEvent>
#include <QLineEdit>
#include <QMenu>

namespace stagecut::ui {
namespace {

class WheelFilter : public QObject {
 public:
  using QObject::QObject;

  bool eventFilter(QObject* /*watched*/, QEvent* event) override {
    if (event->type() != QEvent::Wheel) return false;
    event->ignore();
    return true;
  }
};

class UndoKeyFilter : public QObject {
 public:
  using QObject::QObject;

  bool eventFilter(QObject* watched, QEvent* event) override {
    if (event->type() != QEvent::ShortcutOverride) return false;
    const auto* key = static_cast<QKeyEvent*>(event);
    if (qobject_cast<QSpinBox*>(watched) != nullptr && key->text().size() == 1 && key->text()[0].isLetter())
      return true;
    const auto* field = qobject_cast<QLineEdit*>(watched);
    return (key->matches(QKeySequence::Undo) || key->matches(QKeySequence::Redo)) &&
           (field == nullptr || !field->isModified());
  }
};

}  // namespace

QPushButton* make_button(const QString& text, const std::function<void()>& action) {
  auto* button = named(new QPushButton(text), text);
  button->setAutoDefault(false);
  button->setFocusPolicy(Qt::TabFocus);  // a click leaves the keys with the graph
  QObject::connect(button, &QPushButton::clicked, button, action);
  return button;
}

QSpinBox* make_spin_box(const QString& name, int least, int most, QSpinBox* box) {
  named(box, name);
  box->setRange(least, most);
  box->setKeyboardTracking(false);
  share_undo_keys(box);
  box->setLocale(QLocale::c());
  box->setAlignment(Qt::AlignRight);
  return box;
}

QLabel* make_rich_label(const QString& name, const std::function<void(const QString&)>& follow) {
  auto* label = new QLabel;
  label->setObjectName(name);
  label->setTextFormat(Qt::RichText);
  label->setWordWrap(true);
  label->setTextInteractionFlags(Qt::TextBrowserInteraction);
  // Following a link usually replaces the text that holds it.
  if (follow) QObject::connect(label, &QLabel::linkActivated, label, follow, Qt::QueuedConnection);
  return label;
}

QLabel* make_plain_label(const QString& text) {
  auto* label = new QLabel(text);
  label->setTextFormat(Qt::PlainText);
  return label;
}

QWidget* make_row(std::initializer_list<QWidget*> widgets, int margin) {
  auto* row = new QWidget;
  auto* layout = new QHBoxLayout(row);
  layout->setContentsMargins(2 * margin, margin, 2 * margin, margin);
  for (QWidget* widget : widgets) {
    if (widget != nullptr) {
      layout->addWidget(widget);
    } else {
      layout->addStretch(1);
    }
  }
  return row;
}

QVBoxLayout* fill_column(QWidget* parent, std::initializer_list<QWidget*> widgets, int margin, int spacing) {
  auto* layout = new QVBoxLayout(parent);
  layout->setContentsMargins(margin, margin, margin, margin);
  layout->setSpacing(spacing);
  for (QWidget* widget : widgets) {
    if (widget != nullptr) {
      layout->addWidget(widget);
    } else {
      layout->addStretch(1);
    }
  }
  return layout;
}

void focus_within(QWidget& area) {
  for (QWidget* child : area.findChildren<QWidget*>()) {
    if (child->isVisible() && child->isEnabled() && (child->focusPolicy() & Qt::TabFocus) != 0)
      return child->setFocus(Qt::TabFocusReason);
  }
}

QScrollArea* make_scrolling(QWidget* content) {
  auto* area = new QScrollArea;
  area->setFocusPolicy(Qt::NoFocus);
  area->setFrameShape(QFrame::NoFrame);
  area->setWidgetResizable(true);
  area->setBackgroundRole(QPalette::Base);
  area->setWidget(content);
  content->setBackgroundRole(QPalette::Base);
  return area;
}

void share_undo_keys(QWidget* control) {
  control->installEventFilter(new UndoKeyFilter(control));
}

void ignore_wheel(QWidget* control) {
  control->setFocusPolicy(Qt::StrongFocus);
  control->installEventFilter(new WheelFilter(control));
}

QMenu* add_live_menu(QMenu* parent, const QString& title, const std::function<void(QMenu&)>& fill) {
  QMenu* menu = parent->addMenu(title);
  QObject::connect(menu, &QMenu::aboutToShow, menu, [menu, fill] {
    menu->clear();
    fill(*menu);
  });
  return menu;
}

}  // namespace stagecut::ui
