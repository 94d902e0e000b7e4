#pragma once

#include <QtTest/qtestkeyboard.h>
#include <QtTest/qtestmouse.h>

#include "tests/support/helpers.h"
#include "tests/support/scenes.h"
#include "ui/graph/canvas.h"
#include "ui/window/main_window.h"

namespace stagecut::ui {

/// The real window, driven as a user would drive it.
class Window : public testing::Test {
 protected:
  Window();

  void open(const Path& path, const OptionValues& options = {});
  void open_llama(const OptionValues& options) { open(scratch.write("config.json", test::llama_config(12)), options); }

  /// Until no job is running.
  void settle();

  template <class Widget>
  Widget& child(const QString& name) {
    auto* found = window.findChild<Widget*>(name);
    if (found == nullptr) fail("the window has no '{}'", name.toStdString());
    return *found;
  }

  // Each of these settles.
  void trigger(const QString& action);
  void press(const QString& button);
  void click(Point at);
  void click_row(const QString& table, int row);
  void key(Qt::Key key, Qt::KeyboardModifiers modifiers = {});
  void find_and_select(const QString& query);
  void follow_link(const QString& label, const QString& target);

  /// Presses on a boundary's handle and moves it by some stops, without letting go.
  void grab_boundary(int boundary, int stops);
  void release();

  /// Answers the next file dialog.
  void will_choose(const Path& path);

  Canvas& canvas() { return window.canvas(); }
  const Solution& solution() const { return document.solution(); }
  Point centre_of(const std::string& name);
  std::vector<int> layer_counts() const;  ///< of the plan that is shown
  std::string text_of(const QString& label);
  std::string drawn_in(const QString& view);
  std::vector<Strings> rows_of(const QString& table);

  test::Scratch scratch;
  Document document;
  MainWindow window{document};

 private:
  QPoint pointer_;
};

}  // namespace stagecut::ui
