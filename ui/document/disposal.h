#pragma once

#include <QThreadPool>

#include <memory>

namespace stagecut::ui {

/// The same object, but whoever lets go of it last does not wait while it is freed. For a large graph that takes a
/// tenth of a second.
template <class Value>
std::shared_ptr<const Value> freed_in_background(std::shared_ptr<const Value> value) {
  const Value* object = value.get();
  return {object, [value = std::move(value)](const Value*) mutable {
            // The task is copied, and so shares a box that only its run empties.
            QThreadPool::globalInstance()->start(
                [box = std::make_shared<std::shared_ptr<const Value>>(std::move(value))] { box->reset(); });
          }};
}

}  // namespace stagecut::ui
