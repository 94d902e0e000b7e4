#include "ui/widgets/theme.h"

#include <QApplication>
#include <QIcon>
#include <QWidget>

#include "ui/widgets/paint.h"

namespace stagecut::ui {
namespace {

constexpr const char* kStyleSheet = R"(
QMainWindow::separator { background: %2; width: 1px; height: 1px; }
QToolBar { border: none; border-bottom: 1px solid %2; padding: 4px 6px; spacing: 4px; background: %3; }
QStatusBar { border-top: 1px solid %2; }
QStatusBar::item { border: none; }
QDockWidget > QLabel { background: %3; padding: 7px 10px; }
QTabWidget::pane { border: none; border-top: 1px solid %2; }
QTabBar::tab { padding: 5px 12px; color: %5; border: none; border-bottom: 2px solid transparent; }
QTabBar::tab:selected { color: %6; border-bottom-color: %4; }
QTabBar::tab:hover, QTabBar::tab:focus { color: %4; }
QHeaderView::section { background: %1; color: %5; border: none; border-bottom: 1px solid %2; padding: 3px 6px; }
QTreeView::item { padding: 2px 4px; }
QTreeView::item:selected { background: palette(highlight); color: %6; }
QLineEdit { border: 1px solid %2; border-radius: 3px; padding: 3px 4px; background: %1; }
QLineEdit:focus { border-color: %4; }
QCheckBox::indicator:unchecked { width: 12px; height: 12px; border: 1px solid %5; border-radius: 2px; }
QCheckBox::indicator:unchecked:focus { border-color: %4; }
QMenu { background: %3; border: 1px solid %2; }
QMenu::item:selected { background: palette(highlight); }
QToolTip { background: %1; color: %6; border: 1px solid %2; padding: 4px; }
)";

const Palette& palette_for(const QPalette& palette) {
  return palette.color(QPalette::Base).lightness() < 128 ? kDarkPalette : kLightPalette;
}

}  // namespace

bool has_display() {
  return !std::ranges::all_of(std::array{"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"}, qEnvironmentVariableIsEmpty);
}

QIcon application_icon() {
  Drawing icon{.size = {64, 64}};
  for (int stage = 0; stage < 3; ++stage)
    icon.box({8.0 + (9 * stage), 9.0 + (16 * stage), 30, 14}, kDarkPalette.stage(StageId{stage}), {}, 3);
  return {QPixmap::fromImage(to_image(icon, kDarkPalette.panel))};
}

void apply_theme(bool dark) {
  const Palette& ours = dark ? kDarkPalette : kLightPalette;
  QPalette palette(to_qt(dark ? ours.rule : ours.panel), to_qt(ours.panel));
  const auto set = [&](std::initializer_list<QPalette::ColorRole> roles, Color color) {
    for (const QPalette::ColorRole role : roles) palette.setColor(role, to_qt(color));
  };
  set({QPalette::Base, QPalette::ToolTipBase}, ours.paper);
  set({QPalette::AlternateBase}, mix(ours.paper, ours.panel, 0.6));
  set({QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText, QPalette::HighlightedText},
      ours.ink);
  set({QPalette::PlaceholderText}, ours.wire);
  set({QPalette::Highlight}, ours.tint(ours.accent, 0.3));
  set({QPalette::Link, QPalette::LinkVisited}, ours.accent);
  for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText})
    palette.setColor(QPalette::Disabled, role, to_qt(ours.tint(ours.muted, dark ? 0.85 : 0.6)));

  // Each of these has every widget lay itself out again, so they are not repeated when the theme changes.
  if (QApplication::topLevelWidgets().isEmpty()) {
    QApplication::setStyle("Fusion");
    QFont font = QApplication::font();
    font.setFamilies({"Liberation Sans", "Arial", "Helvetica"});
    font.setPointSizeF(std::max(font.pointSizeF(), 9.5));
    QApplication::setFont(font);
  }
  QApplication::setPalette(palette);
  for (QWidget* window : QApplication::topLevelWidgets()) {
    if (window->parent() == nullptr && !window->styleSheet().isEmpty()) style_window(*window);
  }
}

void style_window(QWidget& window) {
  const Palette& ours = palette_for(QApplication::palette());
  QString sheet = kStyleSheet;
  for (const Color color : {ours.paper, ours.rule, ours.panel, ours.accent, ours.muted, ours.ink})
    sheet = sheet.arg(to_qt(color).name());
  window.setStyleSheet(sheet);
}

const Palette& palette_of(const QWidget& widget) {
  return palette_for(widget.palette());
}

void set_magnification(QWidget& widget, double factor) {
  // Under a style sheet, a font set in any other way would not reach the children. Nor can the sheet be taken off
  // again: Qt would give some children back the large font that they had inherited.
  if (widget.styleSheet().isEmpty() && magnification_of(widget) == factor) return;
  const QString sheet = QString("* { font-size: %1pt; }").arg(QApplication::font().pointSizeF() * factor);
  if (widget.styleSheet() != sheet) widget.setStyleSheet(sheet);
}

double magnification_of(const QWidget& widget) {
  return std::max(1.0, widget.font().pointSizeF() / QApplication::font().pointSizeF());
}

}  // namespace stagecut::ui
