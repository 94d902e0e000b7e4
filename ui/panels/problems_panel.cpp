#include "ui/panels/problems_panel.h"

#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/picture/scene/emphasis.h"
#include "ui/document/edits.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/rich_text.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"

namespace stagecut::ui {

ProblemsPanel::ProblemsPanel(Document& document) : Panel(document, {&Document::figures_changed}) {
  text_ = new RichText("Problems", [this](const QString& target) { follow(target); });
  auto* content = new QWidget;
  fill_column(content, {text_, nullptr}, 6);
  fill_column(this, {make_scrolling(content)});
  connect(&job_, &Job::failed, this, &ProblemsPanel::show_problems);
}

void ProblemsPanel::refresh() {
  const Solution& solution = document().solution();
  if (std::exchange(fixes_for_, solution.analysis) != solution.analysis) {
    fixes_.clear();
    job_.start([solution](const Progress& progress) { return propose_fixes(solution, progress); },
               [this](std::vector<Fix> fixes) {
                 fixes_ = std::move(fixes);
                 show_problems();
               });
  }
  show_problems();
}

void ProblemsPanel::show_problems() {
  constexpr int kMostShown = 200;
  const Palette& colors = palette_of(*this);
  const std::vector<Problem>& problems = document().shown().analysis->problems;
  QString html = "<table cellpadding=3>";
  for (int i = 0; i < std::min(length(problems), kMostShown); ++i) {
    const Problem& problem = problems[i];
    const Color color = std::array{colors.danger, colors.warning, colors.muted}[static_cast<int>(problem.severity)];
    html += QString("<tr><td><b>%1</b></td><td>%2 %3")
                .arg(colored(qt(name_of(problem.severity)), color), escaped(problem.message),
                     colored(escaped(problem.code), colors.muted));
    if (!problem.nodes.empty() || !problem.pieces.empty())
      html += " &nbsp;" + link(QString("show:%1").arg(i), tr("Show"));
    const bool first_of_code = std::ranges::find(problems, problem.code, &Problem::code) - problems.begin() == i;
    if (first_of_code && document().shown().analysis == fixes_for_) {
      if (problem.code == "out-of-memory" && !document().solution().plan.cut.locked.empty()) {
        html +=
            "<br>" + tr("Re-run cut keeps the locked boundaries. ") + link("free", tr("Free them all and cut again"));
      }
      if (job_.busy() && problem.severity == Severity::Error)
        html += "<br>" + colored(tr("Looking for fixes…"), colors.muted);
      for (int f = 0; f < length(fixes_); ++f) {
        if (fixes_[f].code != problem.code) continue;
        const Analysis& after = *fixes_[f].solution.analysis;
        html += QString("<br>%1 %2")
                    .arg(link(QString("fix:%1").arg(f), tr("<b>Fix:</b> %1").arg(escaped(fixes_[f].title))),
                         colored(qt(fmt::format("step {}, peak {}", format_seconds(after.step_s),
                                                format_bytes(after.peak_bytes))),
                                 colors.muted));
        if (!after.fits) html += colored(tr(", does not fit"), colors.danger);
      }
    }
    html += "</td></tr>";
  }
  html += "</table>";
  if (length(problems) > kMostShown) html += tr("And %1 more.").arg(length(problems) - kMostShown);
  text_->set_html(problems.empty() ? colored(tr("This plan has no problems."), colors.muted) : html);
}

void ProblemsPanel::follow(const QString& target) {
  const int index = target.section(':', 1).toInt();
  const std::vector<Problem>& problems = document().shown().analysis->problems;
  if (target == "free") {
    free_all_boundaries(document());
    document().revise(tr("Re-run cut"), [](Request&) {}, {.cut = true});
  } else if (target.startsWith("fix:") && index < length(fixes_)) {
    document().replace(as_label(qt(fixes_[index].title)),
                       [solution = fixes_[index].solution](const Progress&) { return solution; });
  } else if (target.startsWith("show:") && index < length(problems)) {
    const Problem& problem = problems[index];
    Selection selection{nodes_named(document().graph(), problem)};
    if (selection.nodes.empty() && !problem.pieces.empty() &&
        problem.pieces.front() < document().shown().plan.setup.pieces())
      selection.piece = problem.pieces.front();
    document().select_and_reveal(std::move(selection));
  }
}

}  // namespace stagecut::ui
