#include "tests/ui/window_fixture.h"

#include <QAction>
#include <QApplication>
#include <QFileDialog>
#include <QLineEdit>
#include <QSettings>
#include <QTextDocumentFragment>
#include <QThread>
#include <QTimer>

#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/options/options.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/drawing_view.h"
#include "ui/widgets/paint.h"
#include "ui/widgets/rich_text.h"
#include "ui/widgets/table_view.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {

Window::Window() {
  QSettings().remove("hardware");
  window.resize(1500, 1000);
  window.show();
  window.activateWindow();
}

void Window::open(const Path& path, const OptionValues& options) {
  document.open({.path = path, .options = [options](Request& request) {
                   for (const auto& [name, value] : options) set_option(request, name, value);
                 }});
  settle();
}

void Window::settle() {
  const auto busy = [this] {
    QList<Job*> jobs{&document.job()};
    for (const QWidget* top : QApplication::topLevelWidgets()) jobs += top->findChildren<Job*>();
    for (const QWidget* top : QApplication::topLevelWidgets()) {
      if (const auto* other = dynamic_cast<const MainWindow*>(top)) jobs += &other->document().job();
    }
    return std::ranges::any_of(jobs, &Job::busy);
  };
  for (int quiet = 0; quiet < 3; quiet = busy() ? 0 : quiet + 1) {
    QThread::msleep(1);
    QApplication::processEvents();
  }
}

void Window::trigger(const QString& action) {
  ASSERT_TRUE(child<QAction>(action).isEnabled()) << action.toStdString();
  child<QAction>(action).trigger();
  settle();
}

void Window::press(const QString& button) {
  const auto buttons = window.findChildren<QAbstractButton*>(button);
  const auto shown = std::ranges::find_if(buttons, &QWidget::isVisible);
  ASSERT_NE(shown, buttons.end()) << button.toStdString();
  QTest::mouseClick(*shown, Qt::LeftButton, {}, {8, (*shown)->height() / 2});
  settle();
}

void Window::click(Point at) {
  QTest::mouseClick(&canvas(), Qt::LeftButton, {}, to_qt(at).toPoint());
  settle();
}

void Window::click_row(const QString& table, int row) {
  auto& view = child<QTreeView>(table);
  view.scrollTo(view.model()->index(row, 0));
  QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, view.visualRect(view.model()->index(row, 0)).center());
  settle();
}

void Window::key(Qt::Key key, Qt::KeyboardModifiers modifiers) {
  QTest::keyClick(&canvas(), key, modifiers);
  settle();
}

void Window::find_and_select(const QString& query) {
  trigger("Find");
  QTest::keyClicks(&child<QLineEdit>("Find"), query);
  settle();
  QTest::keyClick(&child<QLineEdit>("Find"), Qt::Key_Return);
  settle();
}

void Window::follow_link(const QString& label, const QString& target) {
  ASSERT_THAT(dynamic_cast<RichText&>(child<QWidget>(label)).html().toStdString(),
              testing::HasSubstr("href='" + target.toStdString() + "'"));
  Q_EMIT child<QTextBrowser>(label).anchorClicked(QUrl(target));
  settle();
}

void Window::grab_boundary(int boundary, int stops) {
  const DragStops places(*canvas().keeper().scene(), boundary);
  const Point handle = handle_rect(canvas().shot(), boundary).centre();
  pointer_ = QPoint(qRound(handle.x),
                    qRound(canvas().camera().to_screen(Point{0, places.position(places.origin() + stops)}).y));
  QTest::mousePress(&canvas(), Qt::LeftButton, {}, to_qt(handle).toPoint());
  QTest::mouseMove(&canvas(), pointer_);
  settle();
}

void Window::release() {
  QTest::mouseRelease(&canvas(), Qt::LeftButton, {}, pointer_);
  settle();
}

void Window::will_choose(const Path& path) {
  auto* watch = new QTimer(&window);
  QObject::connect(watch, &QTimer::timeout, watch, [watch, path] {
    QDialog* dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget());
    if (dialog == nullptr) return;
    watch->stop();
    dialog->findChild<QLineEdit*>("fileNameEdit")->setText(qt(path.string()));
    dialog->accept();
  });
  watch->start(1);
}

Point Window::centre_of(const std::string& name) {
  const Scene& scene = *canvas().keeper().scene();
  return canvas().camera().to_screen(scene[scene.leaves[match_nodes(document.graph(), name).back()]].rect.centre());
}

std::vector<int> Window::layer_counts() const {
  return mapped(document.shown().analysis->pieces, [](const PieceFigures& piece) { return length(piece.layers); });
}

std::string Window::text_of(const QString& label) {
  const auto* rich = dynamic_cast<RichText*>(&child<QWidget>(label));
  return QTextDocumentFragment::fromHtml(rich != nullptr ? rich->html() : child<QLabel>(label).text())
      .toPlainText()
      .remove(QChar(0x200B))
      .toStdString();
}

std::string Window::drawn_in(const QString& view) {
  return test::words_of(dynamic_cast<DrawingView&>(child<QWidget>(view)).drawing());
}

std::vector<Strings> Window::rows_of(const QString& table) {
  const QAbstractItemModel& model = *child<QTreeView>(table).model();
  std::vector<Strings> rows(model.rowCount());
  for (int row = 0; row < model.rowCount(); ++row) {
    for (int column = 0; column < model.columnCount(); ++column)
      rows[row].push_back(model.index(row, column).data().toString().toStdString());
  }
  return rows;
}

}  // namespace stagecut::ui
