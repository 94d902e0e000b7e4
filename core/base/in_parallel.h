#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace stagecut {

/// Calls `work(i)` for every i below `count`, on every core and in no fixed order, and returns when all are done. An
/// exception from one reaches the caller.
template <class Work>
void in_parallel(int count, const Work& work) {
  std::atomic<int> next = 0;
  const auto worker = [&] {
    for (int i = next++; i < count; i = next++) work(i);
  };
  std::vector<std::future<void>> others;
  for (unsigned i = 1; i < std::min<unsigned>(std::thread::hardware_concurrency(), count); ++i)
    others.push_back(std::async(std::launch::async, worker));
  worker();
  for (auto& other : others) other.get();
}

}  // namespace stagecut
