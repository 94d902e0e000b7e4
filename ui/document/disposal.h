#pragma once

#include <QThreadPool>

#include <memory>

namespace stagecut::ui {

/// A pointer to the same object, which is freed on a pool thread when its last owner lets go. Freeing a large graph
/// takes a tenth of a second, which the UI thread should not wait for.
template <class Value>
std::shared_ptr<const Value> freed_in_background(std::shared_ptr<const Value> value) {
  const Value* object = value.get();
  return {object, [value = std::move(value)](const Value*) mutable {
            // Qt copies the task, and any copy might die last, on any thread. So the copies share one box, and only
            // running the task empties it.
            QThreadPool::globalInstance()->start(
                [box = std::make_shared<std::shared_ptr<const Value>>(std::move(value))] { box->reset(); });
          }};
}

}  // namespace stagecut::ui
