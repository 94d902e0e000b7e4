#include "ui/learn/lesson_bar.h"

#include <QEvent>

#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/learn/locks.h"
#include "ui/learn/plan_controls.h"
#include "ui/learn/ring.h"
#include "ui/learn/whiteboard.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/rich_text.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"

namespace stagecut::ui {
namespace {

QString led_by(const QString& lead, Color color, const std::string& text) {
  return colored("<b>" + lead + "</b> ", color) + escaped(text);
}

}  // namespace

LessonBar::LessonBar(Document& document, Whiteboard& whiteboard)
    : document_(document),
      whiteboard_(whiteboard),
      text_(new RichText("Lesson text")),
      input_row_(make_row({nullptr})),
      back_(make_button(tr("Back"), [this] { advance(-1); })),
      next_(make_button(tr("Next"), [this] { advance(1); })),
      solve_(make_button(tr("Show a solution"), [this] { show_solution(); })),
      again_(make_button(tr("Start again"), [this] { start_step_again(); })),
      save_(make_button(tr("Save answers…"), [this] { answers_.save(); })) {
  auto* buttons = new QWidget;
  fill_column(buttons, {make_row({back_, next_}), solve_, again_, save_, nullptr}, 0, 6);
  auto* words = new QWidget;
  fill_column(words, {text_, input_row_, nullptr}, 0, 6);
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(14, 8, 14, 10);
  row->setSpacing(24);
  row->addWidget(words, 1);
  row->addWidget(buttons);
  hide();
  observe_document();
  connect(&whiteboard, &Whiteboard::changed, this, &LessonBar::record_attempt);
  connect(&whiteboard, &Whiteboard::changed, this, &LessonBar::refresh);
}

void LessonBar::observe_document() {
  connect(&document_, &Document::opened, this, [this] {
    if (std::exchange(loading_, false)) {
      set_up();
    } else {
      stop();
    }
  });
  connect(&document_, &Document::began_opening, this, [this] {
    loading_ = false;
    if (is_running() && !step().model.empty()) start_figures_.clear();  // what opens is no answer
  });
  connect(
      &document_.job(), &Job::busy_changed, this,
      [this] {
        if (document_.job().busy()) return;
        if (std::exchange(loading_, false)) {
          show_failure(tr("it was cancelled"));
        } else {
          refresh();
        }
      },
      Qt::QueuedConnection);
  connect(&document_, &Document::open_failed, this, [this](const QString& message) {
    if (std::exchange(loading_, false)) return show_failure(message);
    if (is_running() && start_figures_.empty()) go_to(index_);
  });
  connect(&document_, &Document::changed, this, &LessonBar::record_attempt);
  // Edits to a lesson's plan are kept as answers, so nobody is asked to save the plan.
  connect(&document_.undo_stack(), &QUndoStack::indexChanged, this, [this] {
    if (is_running() && !step().model.empty()) document_.undo_stack().setClean();
  });
  connect(&document_, &Document::figures_changed, this, &LessonBar::refresh);
}

void LessonBar::start(Lesson lesson) {
  if (!answers_.settle_unsaved_answers()) return;
  lesson_ = std::move(lesson);
  const std::vector<Lesson> course = built_in_lessons();
  const int number = lesson_.folder.empty() ? index_of(mapped(course, std::mem_fn(&Lesson::title)), lesson_.title) : -1;
  sequel_ = number >= 0 && number + 1 < length(course) ? std::optional(course[number + 1]) : std::nullopt;
  answers_.start(lesson_, number < 0 && takes_answers());
  save_->setVisible(takes_answers());
  window()->setWindowTitle(qt(printable(lesson_.title)).replace("[*]", "[*][*]") + " – Stagecut");
  window()->setWindowModified(false);
  show();
  go_to(0);
}

void LessonBar::stop() {
  if (!is_running()) return;
  answers_.settle_unsaved_answers();  // if the user cancels, they are asked again on closing
  lesson_ = {};
  loading_ = false;
  start_figures_.clear();
  delete ring_;
  delete inputs_;
  hide();
  document_.lock_as({});
  whiteboard_.start(Board(whiteboard_.board()));
  Q_EMIT stopped();
}

void LessonBar::advance(int steps) {
  if (index_ + steps >= 0 && index_ + steps < length(lesson_.steps)) return go_to(index_ + steps);
  if (steps > 0 && sequel_) start(*sequel_);
}

void LessonBar::go_to(int index) {
  index_ = index;
  start_figures_.clear();
  const bool last = index + 1 == length(lesson_.steps);
  back_->setEnabled(index > 0);
  next_->setEnabled(!last || sequel_);
  next_->setText(last && sequel_ ? tr("Next lesson") : tr("Next"));
  solve_->setVisible(step().task && !step().task->solution.empty());
  again_->setVisible(step().task.has_value());
  delete ring_;
  delete inputs_;
  loading_ = false;
  if (step().model.empty()) {
    document_.job().cancel();
    return set_up();
  }
  document_.open([lesson = lesson_, index](const Progress& progress) {
    return solution_of(lesson, lesson.steps[index], false, progress);
  });
  loading_ = true;
}

void LessonBar::set_up() {
  reporting_failure([this] {
    const bool on_board = step().model.empty();
    if (on_board) {
      start_board_ = board_of(step());
      whiteboard_.start(start_board_, step());
    } else {
      start_solution_ = document_.solution();
      document_.lock_as(step());
    }
    start_figures_ = on_board ? whiteboard_.figures() : figures_of(start_solution_);
    Q_EMIT step_set_up();
    if (!on_board && !step().select.empty())
      document_.select_and_reveal({match_nodes(document_.graph(), step().select)});
    offer_inputs();
    if (QWidget* sight = find_sight(*window(), step().point)) ring_ = new Ring(*sight);
    refresh();
    restore_answer();
  });
}

void LessonBar::offer_inputs() {
  if (step().prediction && answers_.answer(index_).choice.empty()) {
    inputs_ = make_row({});
    for (const std::string& choice : step().prediction->choices)
      inputs_->layout()->addWidget(make_button(as_label(qt(choice)), [this, choice] { choose(choice); }));
  } else if (!step().model.empty() && step().controls) {
    inputs_ = make_plan_controls(document_, *step().controls);
  }
  input_row_->setVisible(!inputs_.isNull());
  if (inputs_.isNull()) return;
  static_cast<QBoxLayout*>(input_row_->layout())->insertWidget(0, inputs_);
  inputs_->show();
}

void LessonBar::restore_answer() {
  const Answer answer = answers_.answer(index_);
  const QString title = tr("Restore the answer");
  if (!answer.choice.empty()) {
    show_outcome(title);
  } else if (answer.board && step().model.empty()) {
    whiteboard_.edit(title, *answer.board);
  } else if (!answer.plan.empty() && !step().model.empty()) {
    document_.impose(title, [start = start_solution_, plan = answer.plan](const Progress& progress) {
      return replay_answer(start, plan, progress);
    });
  }
}

void LessonBar::show_outcome(const QString& title) {
  if (step().model.empty()) return whiteboard_.edit(title, board_of(step(), true));
  if (step().outcome().empty()) return;
  // The outcome is rebased onto the step's own copy of the model. With another copy, the window would announce that the
  // model's file had been read again.
  document_.impose(title, [lesson = lesson_, index = index_, model = start_solution_.model](const Progress& progress) {
    return rebase(solution_of(lesson, lesson.steps[index], true, progress), model, progress);
  });
}

void LessonBar::show_solution() {
  if (start_figures_.empty() || solve_->isHidden()) return;
  Answer answer = answers_.answer(index_);
  answer.saw_solution = true;
  answers_.record(index_, answer);
  reporting_failure([this] { show_outcome(tr("Show a solution")); });
}

void LessonBar::start_step_again() {
  if (!step().task || start_figures_.empty()) return go_to(index_);
  // It is an edit like any other, so that a slip of the mouse can be undone.
  const QString title = tr("Start again");
  if (step().model.empty()) {
    whiteboard_.edit(title, start_board_);
  } else {
    document_.impose(title, [start = start_solution_](const Progress&) { return start; });
  }
}

bool LessonBar::takes_answers() const {
  return std::ranges::any_of(lesson_.steps, [](const LessonStep& each) { return each.task || each.prediction; });
}

void LessonBar::open_answers() {
  if (answers_.open(lesson_)) go_to(index_);
}

void LessonBar::choose(const std::string& choice) {
  answers_.record(index_, {.choice = choice});
  inputs_->hide();
  inputs_->deleteLater();  // one of its buttons is being clicked
  inputs_.clear();
  reporting_failure([this] {
    offer_inputs();
    show_outcome(tr("Reveal the answer"));
    refresh();
  });
}

void LessonBar::record_attempt() {
  if (start_figures_.empty() || !step().task) return;
  Answer answer{.saw_solution = answers_.answer(index_).saw_solution};
  if (step().model.empty()) {
    if (whiteboard_.board() != start_board_) answer.board = whiteboard_.board();
  } else if (document_.solution().analysis != start_solution_.analysis) {
    answer.plan = answer_plan(document_.solution());
  }
  answers_.record(index_, answer);
}

void LessonBar::refresh() {
  if (start_figures_.empty()) return;
  reporting_failure([this] {
    const Figures figures =
        with_start(step().model.empty() ? whiteboard_.figures() : figures_of(document_.shown()), start_figures_);
    QStringList paragraphs{escaped(with_figures(step().text, figures))};
    if (step().task) paragraphs += task_paragraphs(figures);
    if (step().prediction) paragraphs += prediction_paragraphs(figures);
    if (!step().task && !step().prediction) answers_.note_done(index_);
    show_text(paragraphs);
  });
}

QStringList LessonBar::task_paragraphs(const Figures& figures) {
  const Task& task = *step().task;
  const Palette& colors = palette_of(*this);
  const Figures all = with_goals(figures, task);
  const Strings locks = step().model.empty() ? changed_locks(step(), start_board_, whiteboard_.board())
                                             : changed_locks(step(), start_solution_, document_.solution());
  // The task's "why" is shown only after a drag ends: it makes the bar taller, which would move what is being dragged.
  const bool is_dragging = !step().model.empty() && &document_.shown() != &document_.solution();
  const Strings faults = faults_of(task, locks, figures);
  if (!faults.empty()) {
    const std::string so_far = "So far: " + join(faults, "; ") + '.';
    return {led_by(tr("To do:"), colors.tied, with_figures(task.text, all)),
            colored(escaped(so_far), locks.empty() ? colors.muted : colors.danger)};
  }
  if (!is_dragging) answers_.note_done(index_);
  QStringList paragraphs{led_by(tr("Done:"), colors.good, with_figures(task.text, all))};
  if (is_dragging) paragraphs += colored(tr("Let go here."), colors.muted);
  if (!is_dragging && !task.why.empty()) paragraphs += led_by(tr("Why:"), colors.good, with_figures(task.why, all));
  return paragraphs;
}

QStringList LessonBar::prediction_paragraphs(const Figures& figures) {
  const Prediction& prediction = *step().prediction;
  const Palette& colors = palette_of(*this);
  const QString question = led_by(tr("Predict:"), colors.tied, with_figures(prediction.text, figures));
  const std::string choice = answers_.answer(index_).choice;
  // A plan takes a moment to solve, and until then its figures are the old ones.
  if (choice.empty() ||
      (!step().model.empty() && document_.job().busy() && document_.solution().analysis == start_solution_.analysis))
    return {question};
  answers_.note_done(index_);
  const std::string& right = prediction.choices[prediction.answer];
  const std::string why = with_figures(prediction.why, figures);
  return {question, choice == right ? led_by(tr("Right:"), colors.good, fmt::format("{}. {}", right, why))
                                    : led_by(tr("Not quite."), colors.warning,
                                             fmt::format("You chose “{}”, and it is “{}”. {}", choice, right, why))};
}

void LessonBar::reporting_failure(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    show_failure(qt(error.what()));
  }
}

void LessonBar::show_failure(const QString& message) {
  show_text({colored(tr("This step cannot be set up: ") + escaped(message.toStdString()), palette_of(*this).danger)});
}

void LessonBar::show_text(const QStringList& paragraphs) {
  const Palette& colors = palette_of(*this);
  QString html = QString("<b>%1</b> &nbsp;%2")
                     .arg(escaped(lesson_.title),
                          colored(tr("step %1 of %2").arg(index_ + 1).arg(lesson_.steps.size()), colors.muted));
  if (is_finished(lesson_)) html += colored(tr(" &nbsp;✓ finished"), colors.good);
  for (const QString& paragraph : paragraphs)
    html += "<div style='margin-top:4px; font-size:large'>" + paragraph + "</div>";
  text_->set_html(html);
}

void LessonBar::changeEvent(QEvent* event) {
  if (event->type() == QEvent::PaletteChange) refresh();
}

}  // namespace stagecut::ui
