#pragma once

#include <QString>

#include "core/learn/answers.h"

class QWidget;

namespace stagecut::ui {

/// A student's answers to one lesson, which steps they have done, and the file that they hand in.
class AnswerBook {
 public:
  explicit AnswerBook(QWidget* parent) : parent_(parent) {}

  /// Homework starts empty, and the user is asked to save its answers before they are lost. Any other lesson goes on
  /// from where it was left in this window, and becomes homework once its answers are saved.
  void start(const Lesson& lesson, bool homework);

  Answer answer(int step) const;
  void record(int step, const Answer& answer);

  /// The lesson counts as finished, for good, once each step has been done.
  void note_done(int step);

  // These ask for a file, show any error, and return whether they did it.
  bool save();
  bool open(const Lesson& lesson);

  /// Returns whether the answers are saved or given up.
  bool settle_unsaved_answers();

 private:
  QWidget* parent_;
  Answers answers_;
  Answers saved_;
  std::map<std::string, std::map<int, Answer>> practice_;  ///< by title, for lessons that are no homework
  Path path_;
  std::vector<bool> done_;
  bool homework_ = false;
};

bool is_finished(const Lesson& lesson);

}  // namespace stagecut::ui
