#include "ui/learn/ring.h"

#include <QEvent>
#include <QPainter>

#include "ui/widgets/paint.h"
#include "ui/widgets/theme.h"

namespace stagecut::ui {

Ring::Ring(QWidget& target) : QWidget(&target) {
  setObjectName("Ring");
  setAttribute(Qt::WA_TransparentForMouseEvents);
  setGeometry(target.rect());
  target.installEventFilter(this);
  show();
}

bool Ring::eventFilter(QObject* /*watched*/, QEvent* event) {
  if (event->type() == QEvent::Resize) setGeometry(parentWidget()->rect());
  return false;
}

void Ring::paintEvent(QPaintEvent* /*event*/) {
  Drawing ring;
  ring.box({1, 1, width() - 2.0, height() - 2.0}, {}, {palette_of(*this).tied, 2}, 4);
  QPainter painter(this);
  paint(painter, ring);
}

QWidget* find_sight(const QWidget& window, Sight sight) {
  // For each sight, the names of the widgets that can show it. The first that is visible is taken.
  constexpr std::array<std::array<const char*, 3>, 12> kNames{
      {{},
       {"Lesson stages", "Stages", "Whiteboard stages"},
       {"Lesson micro-batches", "Micro-batches", "Whiteboard micro-batches"},
       {"Lesson schedule", "Schedule", "Whiteboard schedule"},
       {"Transfers panel", "Whiteboard transfer"},
       {"Play or pause"},
       {"Stage bars", "Stage times"},
       {"Measured timeline", "Timeline", "Schedule timeline"},
       {"Graph"},
       {"Inspector panel"},
       {"Machine", "Machines"},
       {"Lesson controls", "Plan bar", "Whiteboard controls"}}};
  for (const char* name : kNames[static_cast<int>(sight)]) {
    if (name == nullptr) continue;
    for (QWidget* widget : window.findChildren<QWidget*>(name)) {
      if (widget->isVisibleTo(&window)) return widget;
    }
  }
  return nullptr;
}

}  // namespace stagecut::ui
