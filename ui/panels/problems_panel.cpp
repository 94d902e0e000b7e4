#include "ui/panels/problems_panel.h"

#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/picture/scene/emphasis.h"
#include "core/picture/summary.h"
#include "ui/dialogs/dialogs.h"
#include "ui/document/edits.h"
#include "ui/document/setting_words.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/rich_text.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"

namespace stagecut::ui {
namespace {

QString message_with_links(const Problem& problem) {
  QString html;
  for (const MessagePart& part : without_flags(problem))
    html += part.setting.empty() ? escaped(part.text) : link("setting:" + qt(part.setting), escaped(part.text));
  return html;
}

}  // namespace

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

QString ProblemsPanel::remedies_of(const Problem& problem) const {
  const Palette& colors = palette_of(*this);
  QString html;
  if (document().has_locks()) return html;  // a fix would give a lesson's task away
  if (problem.code == Code::UnboundDim) html += "<br>" + link("dims", tr("<b>Fix:</b> Set the dimensions…"));
  if (document().shown().analysis != fixes_for_) return html;
  if (problem.code == Code::OutOfMemory && !document().solution().plan.cut.locked.empty())
    html += "<br>" + tr("Re-run cut keeps the locked boundaries. ") + link("free", tr("Free them all and cut again"));
  if (job_.busy() && problem.severity == Severity::Error)
    html += "<br>" + colored(tr("Looking for fixes…"), colors.muted);
  for (int i = 0; i < length(fixes_); ++i) {
    if (fixes_[i].code != problem.code) continue;
    html += QString("<br>%1 &nbsp;%2")
                .arg(link(QString("fix:%1").arg(i), tr("<b>Fix:</b> %1").arg(escaped(fixes_[i].title))),
                     colored(escaped(outcome_text(fixes_[i].solution)),
                             fixes_[i].solution.analysis->fits ? colors.muted : colors.danger));
  }
  return html;
}

void ProblemsPanel::show_problems() {
  constexpr size_t kMostOfOneCode = 200;
  const Palette& colors = palette_of(*this);
  const std::vector<Problem>& problems = document().shown().analysis->problems;
  QString html;
  for (const ProblemGroup& group : group_problems(problems)) {
    const int first = group.members.front();
    const bool folded = group.is_long() && !unfolded_.contains(problems[first].code);
    for (const int i :
         folded ? group.leaders() : std::span(group.members).first(std::min(group.members.size(), kMostOfOneCode))) {
      const Problem& problem = problems[i];
      html += QString("<tr><td><b>%1</b></td><td>%2 %3")
                  .arg(colored(qt(name_of(problem.severity)), severity_color(problem.severity, colors)),
                       message_with_links(problem), colored(escaped(name_of(problem.code)), colors.muted));
      if (!problem.nodes.empty() || !problem.pieces.empty())
        html += " &nbsp;" + link(QString("show:%1").arg(i), tr("Show"));
      html += (i == first ? remedies_of(problem) : "") + "</td></tr>";
    }
    if (folded)
      html += "<tr><td></td><td>" +
              link(QString("unfold:%1").arg(first), escaped(group.rest_text(problems, document().shown().plan.setup))) +
              "</td></tr>";
  }
  text_->set_html(problems.empty() ? colored(tr("This plan has no problems."), colors.muted)
                                   : "<table cellpadding=3>" + html + "</table>");
}

void ProblemsPanel::follow(const QString& target) {
  const int index = target.section(':', 1).toInt();
  const std::vector<Problem>& problems = document().shown().analysis->problems;
  if (target == "dims") {
    open_dims_dialog(document(), window());
  } else if (target.startsWith("setting:")) {
    Q_EMIT setting_wanted(target.section(':', 1));
  } else if (target.startsWith("unfold:") && index < length(problems)) {
    unfolded_.insert(problems[index].code);
    show_problems();
  } else if (target == "free") {
    free_all_boundaries(document());
    document().revise(tr("Re-run cut"), [](Request&) {}, {.cut = true});
  } else if (target.startsWith("fix:") && index < length(fixes_)) {
    document().replace(as_label(qt(fixes_[index].title)),
                       [solution = fixes_[index].solution](const Progress&) { return solution; });
  } else if (target.startsWith("show:") && index < length(problems)) {
    const Problem& problem = problems[index];
    Selection selection{nodes_named(document().graph(), problem)};
    if (selection.nodes.empty() && !problem.pieces.empty() &&
        problem.pieces.front().index < document().shown().plan.setup.pieces())
      selection.piece = problem.pieces.front();
    document().select_and_reveal(std::move(selection));
  }
}

}  // namespace stagecut::ui
