// Qt's libraries are not built for ThreadSanitizer, which therefore misses the order that they put between threads.
// The linker sends the three calls with which the window hands work over through here, where that order is declared.
#include <sanitizer/tsan_interface.h>

#include <QCoreApplication>
#include <QThreadPool>

#include <atomic>
#include <functional>
#include <memory>
#include <thread>

#define WRAP(kind, symbol) asm("__" #kind "_" symbol)
#define START "_ZN11QThreadPool5startESt8functionIFvvEEi"
#define WAIT "_ZN11QThreadPool11waitForDoneEi"
#define INVOKE "_ZN11QMetaObject16invokeMethodImplEP7QObjectPN9QtPrivate15QSlotObjectBaseEN2Qt14ConnectionTypeEPv"

void real_start(QThreadPool*, std::function<void()>, int) WRAP(real, START);
void start(QThreadPool*, std::function<void()>, int) WRAP(wrap, START);
bool real_wait(QThreadPool*, int) WRAP(real, WAIT);
bool wait(QThreadPool*, int) WRAP(wrap, WAIT);
bool real_invoke(QObject*, void*, Qt::ConnectionType, void*) WRAP(real, INVOKE);
bool invoke(QObject*, void*, Qt::ConnectionType, void*) WRAP(wrap, INVOKE);

namespace {

struct Task {
  QThreadPool* pool = nullptr;
  std::function<void()> work;
};

/// Senders that still hold a reference to their queued call, which Qt counts unseen. Relaxed, so as to hide no race.
std::atomic<int>& senders() {
  static std::atomic<int> count;
  return count;
}

/// A queued call runs after what its sender had done.
class Arrivals : public QObject {
 public:
  explicit Arrivals(QObject* application) : QObject(application) { application->installEventFilter(this); }

  bool eventFilter(QObject* receiver, QEvent* event) override {
    if (event->type() != QEvent::MetaCall) return false;
    while (senders().load(std::memory_order_relaxed) > 0) std::this_thread::yield();
    __tsan_acquire(receiver);
    return false;
  }
};

void watch_arrivals() {
  new Arrivals(QCoreApplication::instance());
}

}  // namespace

Q_COREAPP_STARTUP_FUNCTION(watch_arrivals)

void start(QThreadPool* pool, std::function<void()> work, int priority) {
  auto* task = new Task{pool, std::move(work)};
  __tsan_release(task);
  const auto run = [task] {
    __tsan_acquire(task);
    QThreadPool* owner = task->pool;
    std::unique_ptr<Task>(task)->work();
    __tsan_release(owner);
  };
  real_start(pool, run, priority);
}

bool wait(QThreadPool* pool, int milliseconds) {
  const bool done = real_wait(pool, milliseconds);
  __tsan_acquire(pool);
  return done;
}

bool invoke(QObject* receiver, void* slot, Qt::ConnectionType type, void* result) {
  __tsan_release(receiver);
  senders().fetch_add(1, std::memory_order_relaxed);
  const bool sent = real_invoke(receiver, slot, type, result);
  senders().fetch_sub(1, std::memory_order_relaxed);
  return sent;
}

/// What Qt allocates and frees under its own locks, as when it fills a large area on several threads.
extern "C" const char* __tsan_default_suppressions() {
  return "called_from_lib:libQt6Core.so\ncalled_from_lib:libQt6Gui.so\n";
}
