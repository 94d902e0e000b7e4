#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <string_view>

namespace stagecut {

/// The kind of parallelism that some traffic serves.
enum class Parallelism : uint8_t {
  Tensor,
  Context,
  Expert,
  Replica,  ///< ZeRO's traffic too
  Pipeline,
};

inline constexpr std::array kParallelisms = {Parallelism::Tensor, Parallelism::Context, Parallelism::Expert,
                                             Parallelism::Replica, Parallelism::Pipeline};

/// "tp", "cp", "ep", "dp" or "pp".
constexpr std::string_view name_of(Parallelism kind) {
  return std::array{"tp", "cp", "ep", "dp", "pp"}[static_cast<int>(kind)];
}

/// Its traffic in a legend: "expert exchange (EP)".
constexpr std::string_view traffic_label(Parallelism kind) {
  return std::array{"shard traffic (TP)", "context traffic (CP)", "expert exchange (EP)", "replica traffic (DP)",
                    "transfers (PP)"}[static_cast<int>(kind)];
}

/// Its traffic in a sentence: "the expert exchange".
constexpr std::string_view traffic_words(Parallelism kind) {
  return std::array{"tensor-parallel traffic", "context-parallel traffic", "the expert exchange",
                    "traffic between replicas", "traffic between stages"}[static_cast<int>(kind)];
}

/// Seconds for each kind of parallelism.
class TrafficTimes {
 public:
  double& operator[](Parallelism kind) { return seconds_[static_cast<int>(kind)]; }
  double operator[](Parallelism kind) const { return seconds_[static_cast<int>(kind)]; }

  double total() const { return std::accumulate(seconds_.begin(), seconds_.end(), 0.0); }

  void add(const TrafficTimes& other, double times = 1) {
    for (const Parallelism kind : kParallelisms) (*this)[kind] += times * other[kind];
  }

 private:
  std::array<double, kParallelisms.size()> seconds_{};
};

}  // namespace stagecut
