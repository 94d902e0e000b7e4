#include "ui/widgets/difference_view.h"

#include <QPlainTextEdit>
#include <QTextBlock>

#include "ui/widgets/text.h"

namespace stagecut::ui {

void show_difference(QPlainTextEdit& view, std::span<const DifferenceLine> lines) {
  using enum DifferenceLine::Kind;
  const QColor removed(230, 60, 60, 50);
  const QColor added(40, 170, 80, 60);
  QStringList texts;
  for (const DifferenceLine& line : lines)
    texts +=
        line.kind == Gap ? QString("  ⋯") : qt(std::array{"  ", "- ", "+ "}[static_cast<int>(line.kind)] + line.text);
  view.setPlainText(texts.join('\n'));

  QList<QTextEdit::ExtraSelection> marks;
  QTextBlock block = view.document()->firstBlock();
  for (const DifferenceLine& line : lines) {
    if (line.kind == Removed || line.kind == Added) {
      QTextEdit::ExtraSelection& mark = marks.emplace_back();
      mark.cursor = QTextCursor(block);
      mark.cursor.movePosition(QTextCursor::EndOfBlock, QTextCursor::KeepAnchor);
      mark.format.setBackground(line.kind == Removed ? removed : added);
    }
    block = block.next();
  }
  view.setExtraSelections(marks);
}

}  // namespace stagecut::ui
