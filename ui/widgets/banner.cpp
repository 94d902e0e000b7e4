#include "ui/widgets/banner.h"

#include <QPainter>

#include "ui/widgets/controls.h"
#include "ui/widgets/paint.h"
#include "ui/widgets/theme.h"

namespace stagecut::ui {

Banner::Banner() : label_(make_plain_label()) {
  label_->setObjectName("Message");
  label_->setWordWrap(true);
  label_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(14, 4, 8, 4);
  row->addWidget(label_, 1);
  hide();
}

void Banner::inform(const QString& text, const std::vector<Choice>& choices) {
  warning_ = false;
  label_->setText(text);
  if (buttons_ != nullptr) {
    buttons_->hide();
    buttons_->deleteLater();
  }
  buttons_ = make_row({});
  for (const Choice& choice : choices) {
    buttons_->layout()->addWidget(make_button(choice.first, [this, action = choice.second] {
      hide();
      action();
    }));
  }
  buttons_->layout()->addWidget(make_button(tr("Close"), [this] { hide(); }));
  layout()->addWidget(buttons_);
  show();
  update();
}

void Banner::warn(const QString& text) {
  inform(text);
  warning_ = true;
}

void Banner::withdraw(const QString& text) {
  if (label_->text() == text) hide();
}

void Banner::paintEvent(QPaintEvent* /*event*/) {
  const Palette& colors = palette_of(*this);
  const Color color = warning_ ? colors.danger : colors.accent;
  QPainter painter(this);
  painter.fillRect(rect(), to_qt(colors.tint(color, 0.12)));
  painter.fillRect(0, 0, 4, height(), to_qt(color));
}

}  // namespace stagecut::ui
