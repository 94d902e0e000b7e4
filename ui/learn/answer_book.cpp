#include "ui/learn/answer_book.h"

#include <QInputDialog>
#include <QSettings>

#include "core/base/lists.h"
#include "ui/learn/saving.h"
#include "ui/widgets/file_dialogs.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {
namespace {

constexpr const char* kFinishedLessons = "finished lessons";

}  // namespace

void AnswerBook::start(const Lesson& lesson, bool homework) {
  if (!homework_) practice_[answers_.lesson] = answers_.steps;
  saved_ = answers_ = {.lesson = lesson.title, .student = answers_.student};
  if (!homework) answers_.steps = practice_[lesson.title];
  path_.clear();
  done_.assign(lesson.steps.size(), false);
  homework_ = homework;
}

Answer AnswerBook::answer(int step) const {
  return answers_.steps.contains(step) ? answers_.steps.at(step) : Answer();
}

void AnswerBook::record(int step, const Answer& answer) {
  answers_.steps[step] = answer;
  if (answer == Answer()) answers_.steps.erase(step);
}

void AnswerBook::note_done(int step) {
  if (done_[step]) return;
  done_[step] = true;
  QSettings settings;
  QStringList titles = settings.value(kFinishedLessons).toStringList();
  if (!contains(done_, false) && !titles.contains(qt(answers_.lesson)))
    settings.setValue(kFinishedLessons, titles << qt(answers_.lesson));
}

bool AnswerBook::save() {
  if (answers_.student.empty()) {
    const QString name =
        QInputDialog::getText(parent_, QObject::tr("Save answers"), QObject::tr("Your name")).trimmed();
    if (name.isEmpty()) return false;
    answers_.student = name.toStdString();
  }
  const Path suggestion = path_.empty() ? Path(replace_all(answers_.student, "/", "-") + ".answers.json") : path_;
  const Path path = ask_save_path_ending(parent_, QObject::tr("Save answers"), suggestion, "answers.json");
  if (path.empty() || !reporting_errors(parent_, [&] { write_file(path, answers_text(answers_)); })) return false;
  path_ = path;
  saved_ = answers_;
  homework_ = true;
  return true;
}

bool AnswerBook::open(const Lesson& lesson) {
  if (!settle_unsaved_answers()) return false;
  const Path path =
      ask_open_path(parent_, QObject::tr("Open answers"), path_.parent_path(), QObject::tr("Answers (*.json)"));
  return !path.empty() && reporting_errors(parent_, [&] {
    saved_ = answers_ = read_answers(path, lesson);
    path_ = path;
  });
}

bool AnswerBook::settle_unsaved_answers() {
  if (!homework_ || answers_.steps == saved_.steps) return true;
  if (!offer_to_save(parent_, QObject::tr("Save your answers to the lesson?"), [this] { return save(); })) return false;
  saved_ = answers_;  // also if they were given up, so that the question is not asked again
  return true;
}

bool is_finished(const Lesson& lesson) {
  return QSettings().value(kFinishedLessons).toStringList().contains(qt(lesson.title));
}

}  // namespace stagecut::ui
