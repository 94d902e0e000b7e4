#pragma once

class QWidget;

namespace stagecut::ui {

/// Shows the pages under docs/, starting with the window's. It needs no browser and no network.
void open_manual(QWidget* parent);

}  // namespace stagecut::ui
