#pragma once

#include <string_view>

#include "core/plan/request.h"

namespace stagecut {

/// The names of each enum's values, in its order and separated by bars.
inline constexpr std::string_view kSchedules =
    "gpipe|1f1b|interleaved|looped-bfs|zb-h1|zb-h2|interleaved-zb|zb-v|dualpipe-v|v-half|v-min|auto";
inline constexpr std::string_view kCuts = "best|bottleneck|even|parameters";
inline constexpr std::string_view kSearches = "batch|propagate|dp|recursive|megatron";
inline constexpr std::string_view kRecomputes = "none|selective|full|auto";

/// As options spell them.
std::string_view name_of(ScheduleKind kind);
std::string_view name_of(CutKind kind);
std::string_view name_of(SearchKind kind);
std::string_view name_of(Recompute kind);

}  // namespace stagecut
