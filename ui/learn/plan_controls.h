#pragma once

#include "core/base/text.h"
#include "ui/document/document.h"

class QWidget;

namespace stagecut::ui {

/// A row with a control for each of these plan options, in place of the whole plan bar. The cut, the strategies and the
/// order need none, since they are changed in their views. Null if that leaves nothing.
QWidget* make_plan_controls(Document& document, const Strings& names);

}  // namespace stagecut::ui
