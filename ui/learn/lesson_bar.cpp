#include "ui/learn/lesson_bar.h"

#include <QEvent>
#include <QHBoxLayout>
#include <QLabel>
#include <QPushButton>

#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "ui/learn/ring.h"
#include "ui/learn/whiteboard.h"
#include "ui/panels/playback_bar.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/rich_text.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"

namespace stagecut::ui {
namespace {

/// The built-in lesson after the one of this title, if there is one.
std::optional<Lesson> lesson_after(const std::string& title) {
  const std::vector<Lesson> lessons = built_in_lessons();
  const auto own = std::ranges::find(lessons, title, &Lesson::title);
  return lessons.end() - own > 1 ? std::optional(*std::next(own)) : std::nullopt;
}

}  // namespace

LessonBar::LessonBar(Document& document, Whiteboard& whiteboard)
    : document_(document),
      whiteboard_(whiteboard),
      text_(new RichText("Lesson text")),
      back_(make_button(tr("Back"), [this] { advance(-1); })),
      solve_(make_button(tr("Show a solution"), [this] { show_solution(); })),
      next_(make_button(tr("Next"), [this] { advance(1); })) {
  auto* buttons = new QWidget;
  fill_column(buttons, {make_row({back_, next_}), solve_, nullptr}, 0, 6);
  auto* words = new QWidget;
  fill_column(words, {text_, nullptr});
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(14, 8, 14, 10);
  row->setSpacing(24);
  row->addWidget(words, 1);
  row->addWidget(buttons);
  hide();
  connect(&document, &Document::opened, this, [this] { std::exchange(loading_, false) ? point() : stop(); });
  connect(&document, &Document::began_opening, this, [this] { loading_ = false; });
  connect(
      &document.job(), &Job::busy_changed, this,
      [this] {
        if (!document_.job().busy() && std::exchange(loading_, false)) show_text({}, tr("it was cancelled"));
      },
      Qt::QueuedConnection);
  connect(&document, &Document::open_failed, this, [this](const QString& message) {
    if (std::exchange(loading_, false)) show_text({}, message);
  });
  connect(&document, &Document::figures_changed, this, &LessonBar::refresh);
  connect(&whiteboard, &Whiteboard::changed, this, &LessonBar::refresh);
}

void LessonBar::start(Lesson lesson) {
  lesson_ = std::move(lesson);
  sequel_ = lesson_.folder.empty() ? lesson_after(lesson_.title) : std::nullopt;
  window()->setWindowTitle(qt(printable(lesson_.title)).replace("[*]", "[*][*]") + " – Stagecut");
  show();
  go_to(0);
}

void LessonBar::stop() {
  lesson_ = {};
  delete ring_;
  hide();
}

void LessonBar::advance(int steps) {
  if (index_ + steps >= 0 && index_ + steps < length(lesson_.steps)) return go_to(index_ + steps);
  if (steps > 0 && sequel_) start(*sequel_);
}

void LessonBar::show_solution() {
  if (is_running() && solve_->isEnabled()) go_to(index_, true);
}

void LessonBar::go_to(int index, bool solved) {
  index_ = index;
  const bool last = index + 1 == length(lesson_.steps);
  back_->setEnabled(index > 0);
  next_->setEnabled(!last || sequel_);
  next_->setText(last && sequel_ ? tr("Next lesson") : tr("Next"));
  solve_->setEnabled(step().task && !step().task->solution.empty());
  delete ring_;
  loading_ = false;
  whiteboard_.playback().stop();
  if (!step().model.empty()) {
    document_.open([lesson = lesson_, index, solved](const Progress& progress) {
      return solution_of(lesson, lesson.steps[index], solved, progress);
    });
    loading_ = true;
    return;
  }
  document_.job().cancel();
  Q_EMIT whiteboard_wanted();
  point([&] { whiteboard_.start(board_of(step(), solved)); });
}

void LessonBar::point(const std::function<void()>& prepare) {
  try {
    if (prepare) prepare();
    if (!step().model.empty()) Q_EMIT model_wanted(qt(step().panel));
    if (!step().select.empty() && !step().model.empty())
      document_.select_and_reveal({match_nodes(document_.graph(), step().select)});
    if (QWidget* sight = find_sight(*window(), step().point)) ring_ = new Ring(*sight);
    refresh();
  } catch (const Error& error) {
    show_text({}, qt(error.what()));
  }
}

void LessonBar::refresh() {
  if (!is_running() || loading_ || (!step().model.empty() && !document_.is_open())) return;
  const Palette& colors = palette_of(*this);
  try {
    const Figures figures = step().model.empty() ? figures_of(whiteboard_.board()) : figures_of(document_.shown());
    QStringList paragraphs{escaped(with_figures(step().text, figures))};
    if (const auto& task = step().task) {
      paragraphs += (is_done(*task, figures) ? colored(tr("<b>Done:</b> "), colors.good)
                                             : colored(tr("<b>To do:</b> "), colors.tied)) +
                    escaped(with_figures(task->text, with_goals(figures, *task)));
    }
    show_text(paragraphs, {});
  } catch (const Error& error) {
    show_text({}, qt(error.what()));
  }
}

void LessonBar::show_text(QStringList paragraphs, const QString& error) {
  const Palette& colors = palette_of(*this);
  if (!error.isEmpty())
    paragraphs += colored(tr("This step cannot be set up: ") + escaped(error.toStdString()), colors.danger);
  QString html = QString("<b>%1</b> &nbsp;%2")
                     .arg(escaped(lesson_.title),
                          colored(tr("step %1 of %2").arg(index_ + 1).arg(lesson_.steps.size()), colors.muted));
  for (const QString& paragraph : paragraphs)
    html += "<div style='margin-top:4px; font-size:large'>" + paragraph + "</div>";
  text_->set_html(html);
}

void LessonBar::changeEvent(QEvent* event) {
  if (event->type() == QEvent::PaletteChange) refresh();
}

}  // namespace stagecut::ui
