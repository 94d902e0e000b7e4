#pragma once

#include <limits>
#include <vector>

#include "core/cut/locks.h"

/// The bottleneck problem in the abstract: divide a DAG into pieces so that no edge goes back and the largest load is
/// least.
namespace stagecut {

struct Weight {
  double load = 0;
  double fixed_bytes = 0;
  double saved_bytes = 0;  ///< for each micro-batch in flight

  Weight operator+(const Weight& other) const {
    return {load + other.load, fixed_bytes + other.fixed_bytes, saved_bytes + other.saved_bytes};
  }
  Weight operator-(const Weight& other) const {
    return {load - other.load, fixed_bytes - other.fixed_bytes, saved_bytes - other.saved_bytes};
  }
};

/// Something that several units touch: a tensor with its maker and readers, or a weight with its users.
struct Tie {
  std::vector<int> units;  ///< ascending
  Weight first;            ///< paid by the first piece that touches it
  Weight again;            ///< paid by each later piece that does
  Weight leaving;          ///< paid by the first piece if there is a later one
};

/// A piece's device, against the fastest and the largest.
struct PieceDevice {
  double slowness = 1;  ///< at least 1
  double room = 1;      ///< its share of the capacity
};

struct Partitioning {
  std::vector<Weight> weights;  ///< of the units, which are in running order
  std::vector<std::vector<int>> successors;
  std::vector<PieceRange> ranges;
  std::vector<Tie> ties;
  std::vector<double> in_flight;  ///< for each piece, how many times its `saved_bytes` count
  double capacity_bytes = std::numeric_limits<double>::infinity();
  std::vector<PieceDevice> devices;  ///< for each piece, or none if all are alike

  PieceDevice device(int piece) const { return devices.empty() ? PieceDevice{} : devices[piece]; }
  int units() const { return static_cast<int>(weights.size()); }
  int pieces() const { return static_cast<int>(in_flight.size()); }
};

}  // namespace stagecut
