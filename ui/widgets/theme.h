#pragma once

#include "core/picture/palette.h"

class QIcon;
class QWidget;

namespace stagecut::ui {

/// Whether the environment names a display or a Qt platform. Qt aborts if it is started without one.
bool has_display();

/// A small pipeline's timeline.
QIcon application_icon();

/// Gives the whole application the colours of the drawings.
void apply_theme(bool dark);

/// Gives a new main window the theme's style sheet. One for the whole application would take much longer to change.
void style_window(QWidget& window);

/// The drawings' palette that goes with a widget's.
const Palette& palette_of(const QWidget& widget);

/// Enlarges the text and the drawings in a widget and in all that it holds.
void set_magnification(QWidget& widget, double factor);
double magnification_of(const QWidget& widget);

}  // namespace stagecut::ui
