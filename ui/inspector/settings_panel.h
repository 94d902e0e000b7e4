#pragma once

#include "core/options/options.h"
#include "ui/panels/panel.h"

class QFormLayout;
class QLineEdit;
class QScrollArea;

namespace stagecut::ui {

/// A control for every plan option, made from the table that the command line is made from.
class SettingsPanel : public Panel {
  Q_OBJECT

 public:
  explicit SettingsPanel(Document& document);

  /// Scrolls to a setting and gives it the keys. The panel must be on show.
  void go_to(const QString& name);

 private:
  void refresh() override;
  void build();
  void filter(const QString& words);
  QWidget* control_of(std::string_view name) const;
  QWidget* make_control(std::string_view name);
  QWidget* make_flag(const Option& option);
  QWidget* make_choice(const Option& option);
  QWidget* make_field(const Option& option);
  Strings values_of(const Option& option) const;

  QFormLayout* form_ = nullptr;
  QLineEdit* query_ = nullptr;
  QScrollArea* area_ = nullptr;
  std::vector<std::function<void()>> updates_;  ///< each shows the request in one control
};

}  // namespace stagecut::ui
