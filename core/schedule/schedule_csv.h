#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/schedule/actions.h"

/// PyTorch's CSV of a pipeline schedule: a row for each stage, and a cell for each action.
namespace stagecut {

/// The action in a lower-case cell such as "3f0", if it is one.
std::optional<Action> parse_action(std::string_view cell);

/// The parts of "(0f3;3b1)overlap_f_b", or the cell itself.
std::vector<std::string_view> overlapped_parts(std::string_view cell);

/// Reads both the compute-only and the compute-and-comms form. Throws an Error that names the row and the cell if an
/// action is malformed, repeated or missing. An order that would hang is read; the simulator reports it.
Schedule parse_schedule_csv(std::string_view text);

/// The compute-only form.
std::string schedule_csv(const Schedule& schedule);

}  // namespace stagecut
