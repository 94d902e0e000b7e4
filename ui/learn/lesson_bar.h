#pragma once

#include <QPointer>
#include <QWidget>

#include "ui/document/document.h"
#include "ui/learn/answer_book.h"

class QPushButton;

namespace stagecut::ui {

class RichText;
class Whiteboard;

/// Leads through a lesson. It sets each step up in the real views, fills in live figures, checks the task, and keeps
/// what the student made of each step.
class LessonBar : public QWidget {
  Q_OBJECT

 public:
  LessonBar(Document& document, Whiteboard& whiteboard);

  /// It asks about unsaved answers first.
  void start(Lesson lesson);
  /// Ends the lesson. Call it when the user opens something of their own.
  void stop();
  bool is_running() const { return !lesson_.steps.empty(); }
  /// Only while it is running.
  const LessonStep& step() const { return lesson_.steps[index_]; }

  /// By one step either way. The last step of a built-in lesson leads to the next lesson.
  void advance(int steps);
  void show_solution();
  void start_step_again();

  /// Whether a lesson with tasks or predictions is running.
  bool takes_answers() const;
  AnswerBook& answers() { return answers_; }
  void open_answers();

 Q_SIGNALS:
  void step_set_up();  ///< the whiteboard or the document has it, and the window should show it
  void stopped();

 private:
  void observe_document();
  void go_to(int index);
  void set_up();
  void show_outcome(const QString& title);
  void restore_answer();
  void choose(const std::string& choice);
  void record_attempt();
  void offer_inputs();

  void refresh();
  QStringList task_paragraphs(const Figures& figures);
  QStringList prediction_paragraphs(const Figures& figures);
  void show_text(const QStringList& paragraphs);
  void show_failure(const QString& message);
  void reporting_failure(const std::function<void()>& work);
  void changeEvent(QEvent* event) override;

  Document& document_;
  Whiteboard& whiteboard_;
  Lesson lesson_;
  std::optional<Lesson> sequel_;
  AnswerBook answers_{this};
  int index_ = 0;
  bool loading_ = false;

  // What the step started with. There are no figures until it is set up.
  Figures start_figures_;
  Board start_board_;
  Solution start_solution_;

  QPointer<QWidget> ring_;
  QPointer<QWidget> inputs_;  ///< a prediction's choices, or a model's controls
  RichText* text_;
  QWidget* input_row_;
  QPushButton* back_;
  QPushButton* next_;
  QPushButton* solve_;
  QPushButton* again_;
  QPushButton* save_;
};

}  // namespace stagecut::ui
