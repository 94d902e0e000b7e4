#pragma once

#include <QTimer>

#include "core/schedule/simulate.h"
#include "ui/panels/time_view.h"

class QSlider;
class QToolButton;

namespace stagecut::ui {

/// Plays, pauses, steps and scrubs through a training step, by moving a TimeRange's moment.
class PlaybackBar : public QWidget {
 public:
  /// `length` is that of the time axis, which may be longer than `timeline`.
  PlaybackBar(TimeRange& range, std::function<const Timeline&()> timeline, std::function<double()> length);

  void play_or_pause();

  /// To the next or the previous start of a pass.
  void step(int direction);
  void stop();

 private:
  void hideEvent(QHideEvent* /*event*/) override { stop(); }
  void set_playing(bool playing);

  TimeRange& range_;
  std::function<const Timeline&()> timeline_;
  std::function<double()> length_;
  QToolButton* play_;
  QSlider* slider_;
  QTimer ticker_;
};

}  // namespace stagecut::ui
