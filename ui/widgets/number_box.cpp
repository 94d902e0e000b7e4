#include "ui/widgets/number_box.h"

#include "ui/widgets/controls.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {
namespace {

/// Its arrows go to the nearest value that suits the plan. If there is none, they go by one, and the error says why.
class NumberBox : public QSpinBox {
 public:
  NumberBox(const Document& document, const PlanNumber& number) : document_(document), number_(number) {}

  void stepBy(int steps) override {
    constexpr int kFurthest = 1 << 16;
    const int direction = steps < 0 ? -1 : 1;
    for (int by = steps; document_.is_open() && std::abs(by) <= kFurthest; by += direction) {
      if (value() + by < minimum() || value() + by > maximum()) break;
      if (number_.suits(document_.solution(), value() + by)) return QSpinBox::stepBy(by);
    }
    QSpinBox::stepBy(steps);
  }

 private:
  const Document& document_;
  const PlanNumber& number_;
};

}  // namespace

QSpinBox* make_number_box(Document& document, const PlanNumber& number, const QString& name) {
  QSpinBox* box = make_spin_box(name, 1, number.most, new NumberBox(document, number));
  box->setToolTip("<p>" + escaped(number.help) + "</p>");
  const auto show = [&document, &number, box] {
    if (!document.is_open()) return;
    const QSignalBlocker quiet(box);
    const int value = static_cast<int>(std::min<int64_t>(number.get(document.solution()), number.most));
    if (box->value() != value) box->setValue(value);
    box->setEnabled(number.applies(document.solution()));
  };
  show();
  QObject::connect(box, &QSpinBox::valueChanged, box, [&document, &number](int value) { number.set(document, value); });
  QObject::connect(&document, &Document::changed, box, show);
  QObject::connect(&document, &Document::edit_failed, box, show);
  // An edit that was cancelled leaves its number behind.
  QObject::connect(
      &document.job(), &Job::busy_changed, box,
      [&document, show] {
        if (!document.job().busy()) show();
      },
      Qt::QueuedConnection);
  return box;
}

}  // namespace stagecut::ui
