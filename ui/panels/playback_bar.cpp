#include "ui/panels/playback_bar.h"

#include <QSlider>
#include <QToolButton>

#include "core/picture/draw_slide.h"
#include "ui/widgets/controls.h"

namespace stagecut::ui {
namespace {

constexpr int kSliderSteps = 1000;
constexpr int kTickMs = 33;

}  // namespace

PlaybackBar::PlaybackBar(TimeRange& range, std::function<const Timeline&()> timeline, std::function<double()> length)
    : range_(range),
      timeline_(std::move(timeline)),
      length_(std::move(length)),
      slider_(named(new QSlider(Qt::Horizontal), tr("Moment in the step"))) {
  const auto button = [this](const QString& text, const QString& name, const std::function<void()>& action) {
    auto* made = named(new QToolButton, name);
    made->setText(text);
    made->setToolTip(name);
    made->setAutoRaise(true);
    connect(made, &QToolButton::clicked, this, action);
    return made;
  };
  play_ = button(tr("Play"), tr("Play or pause"), [this] { play_or_pause(); });
  play_->setMinimumWidth(fontMetrics().horizontalAdvance(tr("Pause")) + 16);
  slider_->setRange(0, kSliderSteps);
  slider_->setFixedWidth(90);
  QWidget* row =
      make_row({play_, button("‹", tr("Previous pass"), [this] { step(-1); }), slider_,
                button("›", tr("Next pass"), [this] { step(1); }), button(tr("Stop"), tr("Stop"), [this] { stop(); })});
  row->layout()->setSpacing(0);
  fill_column(this, {row});

  ticker_.setInterval(kTickMs);
  connect(&ticker_, &QTimer::timeout, this, [this] {
    const double moment = range_.moment().value_or(0) + (kTickMs / 1000.0 / playing_seconds(timeline_()));
    if (moment < 1) {
      range_.set_moment(moment);
    } else {
      stop();
    }
  });
  connect(slider_, &QSlider::valueChanged, this,
          [this](int value) { range_.set_moment(static_cast<double>(value) / kSliderSteps); });
  connect(&range, &TimeRange::moment_changed, this, [this] {
    const QSignalBlocker quiet(slider_);
    slider_->setValue(qRound(range_.moment().value_or(0) * kSliderSteps));
  });
}

void PlaybackBar::set_playing(bool playing) {
  if (playing) {
    ticker_.start();
  } else {
    ticker_.stop();
  }
  play_->setText(playing ? tr("Pause") : tr("Play"));
}

void PlaybackBar::play_or_pause() {
  set_playing(!ticker_.isActive());
}

void PlaybackBar::step(int direction) {
  constexpr double kJustAfter = 1e-9;
  set_playing(false);
  const double now = range_.moment().value_or(direction > 0 ? -1 : 2);
  std::optional<double> nearest;
  for (const StageTimeline& stage : timeline_().stages) {
    for (const Block& block : stage.blocks) {
      const double start = (block.start / length_()) + kJustAfter;
      if ((start - now) * direction > kJustAfter && (!nearest || (start - *nearest) * direction < 0)) nearest = start;
    }
  }
  range_.set_moment(nearest);
}

void PlaybackBar::stop() {
  set_playing(false);
  range_.set_moment(std::nullopt);
}

}  // namespace stagecut::ui
