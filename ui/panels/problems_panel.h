#pragma once

#include "core/solve/fixes.h"
#include "ui/panels/panel.h"

namespace stagecut::ui {

class RichText;

/// The plan's problems, each with a link to its nodes and with fixes that one click applies.
class ProblemsPanel : public Panel {
  Q_OBJECT

 public:
  explicit ProblemsPanel(Document& document);

 Q_SIGNALS:
  void setting_wanted(const QString& name);

 private:
  void refresh() override;
  void show_problems();
  QString remedies_of(const Problem& problem) const;
  void follow(const QString& target);

  RichText* text_;
  std::shared_ptr<const Analysis> fixes_for_;
  std::vector<Fix> fixes_;
  std::set<Code> unfolded_;  ///< the codes of which all problems are listed
  Job job_{this};
};

}  // namespace stagecut::ui
