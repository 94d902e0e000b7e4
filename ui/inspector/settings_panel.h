#pragma once

#include "core/options/options.h"
#include "ui/panels/panel.h"

class QFormLayout;

namespace stagecut::ui {

/// A control for every plan option, made from the table that the command line is made from.
class SettingsPanel : public Panel {
 public:
  explicit SettingsPanel(Document& document);

 private:
  void refresh() override;
  void build();
  void filter(const QString& words);
  QWidget* make_flag(const Option& option);
  QWidget* make_choice(const Option& option);
  QWidget* make_field(const Option& option);
  Strings values_of(const Option& option) const;

  QFormLayout* form_ = nullptr;
  std::vector<std::function<void()>> updates_;  ///< each shows the request in one control
};

}  // namespace stagecut::ui
