#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/ids.h"

namespace stagecut {

enum class Pass : uint8_t {
  Forward,
  Backward,    ///< whole; the gradient is sent at its end
  InputGrad,   ///< the part of the backward pass that the piece before waits for
  WeightGrad,  ///< the part that can wait
};

inline constexpr std::array kPasses = {Pass::Forward, Pass::Backward, Pass::InputGrad, Pass::WeightGrad};

/// A value for each kind of pass.
template <class Value>
class PerPass {
 public:
  Value& operator[](Pass pass) { return values_[static_cast<int>(pass)]; }
  const Value& operator[](Pass pass) const { return values_[static_cast<int>(pass)]; }

 private:
  std::array<Value, kPasses.size()> values_{};
};

/// "forward", "backward", "input gradient" or "weight gradient".
std::string_view name_of(Pass pass);

/// What a pass adds to the micro-batches in flight, which are those whose backward pass is not wholly done.
inline int change_in_flight(Pass pass) {
  if (pass == Pass::InputGrad) return 0;
  return pass == Pass::Forward ? 1 : -1;
}

/// One pass of one piece over one micro-batch.
struct Action {
  PieceId piece;
  Pass pass = Pass::Forward;
  int micro_batch = 0;

  auto operator<=>(const Action&) const = default;
};

/// As PyTorch writes it: "3F0", with F, B, I or W.
std::string to_string(const Action& action);

/// Without its piece: "F0".
std::string short_name(const Action& action);

/// A schedule only lists actions: for each stage, what it runs, in order.
struct Schedule {
  Table<StageId, std::vector<Action>> orders;
  Table<PieceId, StageId> stage_of_piece;
  int micro_batches = 0;

  int stages() const { return orders.size(); }
  int pieces() const { return stage_of_piece.size(); }
  auto stage_ids() const { return orders.ids(); }
  auto piece_ids() const { return stage_of_piece.ids(); }
  bool operator==(const Schedule&) const = default;
};

}  // namespace stagecut
