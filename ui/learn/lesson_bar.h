#pragma once

#include <QPointer>
#include <QWidget>

#include "core/learn/lesson.h"
#include "ui/document/document.h"

class QPushButton;

namespace stagecut::ui {

class RichText;
class Whiteboard;

/// Leads through a lesson. It sets each step up in the real views, fills in live figures and checks the task.
class LessonBar : public QWidget {
  Q_OBJECT

 public:
  LessonBar(Document& document, Whiteboard& whiteboard);

  void start(Lesson lesson);
  bool is_running() const { return !lesson_.steps.empty(); }

  /// By one step either way. The last step of a built-in lesson leads to the next lesson.
  void advance(int steps);
  void show_solution();

 Q_SIGNALS:
  void whiteboard_wanted();
  void model_wanted(const QString& panel);  ///< with this panel in front, if it is not empty

 private:
  const LessonStep& step() const { return lesson_.steps[index_]; }
  void stop();  ///< because the user has opened something of their own
  void go_to(int index, bool solved = false);
  void point(const std::function<void()>& prepare = {});
  void refresh();
  void show_text(QStringList paragraphs, const QString& error);
  void changeEvent(QEvent* event) override;

  Document& document_;
  Whiteboard& whiteboard_;
  Lesson lesson_;
  std::optional<Lesson> sequel_;
  QPointer<QWidget> ring_;
  int index_ = 0;
  bool loading_ = false;
  RichText* text_;
  QPushButton* back_;
  QPushButton* solve_;
  QPushButton* next_;
};

}  // namespace stagecut::ui
