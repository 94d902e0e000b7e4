#pragma once

#include <QDialog>

#include <functional>

#include "core/learn/authoring.h"

namespace stagecut::ui {

/// Where a teacher writes a step for what is on show: its text and, if it is a task, its goals and what is locked.
/// `figures` are those that it has now. `add` may throw an Error, and then the dialog stays.
QDialog* open_step_dialog(const Figures& figures, bool on_model, QWidget* parent,
                          std::function<void(const StepDraft&)> add);

}  // namespace stagecut::ui
