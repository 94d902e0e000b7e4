#pragma once

#include "core/measured/read/stream.h"
#include "core/measured/recording.h"

namespace stagecut {

/// Reads a log of Megatron or DeepSpeed, with PyTorch's out-of-memory messages. False if it has no measurement.
bool add_log(StreamWindow& window, std::string_view file_name, Recording& recording);

}  // namespace stagecut
