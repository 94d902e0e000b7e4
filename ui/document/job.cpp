#include "ui/document/job.h"

#include <atomic>
#include <memory>

namespace stagecut::ui {

Job::Job(QObject* parent) : QObject(parent) {
  // Cancelled work may take a moment to notice, and its successor should not wait for it.
  pool_.setMaxThreadCount(2);
}

Job::~Job() {
  stop_.request_stop();
  pool_.waitForDone();
}

void Job::launch(std::function<Delivery(const Progress&)> work) {
  stop_.request_stop();
  stop_ = {};
  const int number = ++newest_;
  const auto last = std::make_shared<std::atomic<size_t>>();
  const auto listener = [this, number, last](std::string_view task, double fraction) {
    // Work reports very often, so only a new task or a new percentage is passed on.
    const size_t shown = std::hash<std::string_view>()(task) + static_cast<size_t>(fraction * 100);
    if (last->exchange(shown) == shown) return;
    deliver(number,
            [this, name = QString::fromStdString(std::string(task)), fraction] { Q_EMIT progressed(name, fraction); });
  };
  pool_.start([this, number, work = std::move(work), progress = Progress{stop_.get_token(), listener}] {
    Delivery outcome;
    try {
      progress.check();
      outcome = work(progress);
    } catch (const Cancelled&) {
      outcome = [] {};
    } catch (const std::exception& error) {
      const bool memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
      outcome = [this, thrown = std::current_exception(),
                 message = memory ? tr("There is not enough memory for this.") : QString::fromUtf8(error.what())] {
        error_ = thrown;
        Q_EMIT failed(message);
      };
    }
    deliver(number, [this, outcome = std::move(outcome)] {
      set_busy(false);
      outcome();
    });
  });
  set_busy(true);
}

void Job::deliver(int number, Delivery delivery) {
  QMetaObject::invokeMethod(
      this,
      [this, number, delivery = std::move(delivery)] {
        if (number == newest_) delivery();
      },
      Qt::QueuedConnection);
}

void Job::cancel() {
  stop_.request_stop();
  ++newest_;
  set_busy(false);
}

void Job::set_busy(bool busy) {
  if (std::exchange(busy_, busy) != busy) Q_EMIT busy_changed(busy);
}

}  // namespace stagecut::ui
