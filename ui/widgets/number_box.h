#pragma once

#include <QSpinBox>

#include "ui/document/plan_numbers.h"

namespace stagecut::ui {

/// Shows and edits one number of the plan. It is disabled for a model that fixes the number.
QSpinBox* make_number_box(Document& document, const PlanNumber& number, const QString& name);

}  // namespace stagecut::ui
