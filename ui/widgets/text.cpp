#include "ui/widgets/text.h"

#include "core/picture/text_width.h"
#include "ui/widgets/paint.h"

namespace stagecut::ui {

QString escaped(std::string_view text) {
  // A long run without spaces gets invisible places to break: after punctuation if it can, and later on anywhere.
  constexpr int kBreakAtPunctuation = 24;
  constexpr int kBreakAnywhere = 36;
  constexpr char16_t kZeroWidthSpace = 0x200B;
  QString result;
  int unbroken = 0;
  const QString plain = qt(text);
  for (qsizetype i = 0; i < plain.size(); ++i) {
    const QChar c = plain[i];
    // A number stays on the line of its unit.
    const bool ties =
        c == ' ' && i > 0 && plain[i - 1].isDigit() && starts_with_unit(plain.mid(i + 1, 4).toStdString());
    result += ties ? QChar::Nbsp : c;
    unbroken = c.isSpace() ? 0 : unbroken + 1;
    const bool is_punctuation = c == '.' || c == '/' || c == '_';
    if (c.isHighSurrogate() || unbroken < (is_punctuation ? kBreakAtPunctuation : kBreakAnywhere)) continue;
    result += QChar(kZeroWidthSpace);
    unbroken = kBreakAtPunctuation / 2;  // further breaks in the same run come sooner
  }
  return result.toHtmlEscaped().replace('\n', "<br>");
}

QString as_tooltip(std::string_view text) {
  return text.empty() ? QString() : "<p style='white-space:pre'>" + qt(text).toHtmlEscaped() + "</p>";
}

QString as_label(QString text) {
  return text.replace('&', "&&");
}

QString colored(const QString& html, Color color) {
  return QString("<span style='color:%1'>%2</span>").arg(to_qt(color).name(), html);
}

QString link(const QString& target, const QString& html) {
  return QString("<a href='%1' style='text-decoration:none'>%2</a>").arg(target, html);
}

}  // namespace stagecut::ui
