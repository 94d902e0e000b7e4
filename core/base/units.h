#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// Figures as people read and type them.
namespace stagecut {

std::string format_seconds(double seconds);                 ///< "41.2 ms"
std::string format_seconds_change(double seconds);          ///< "+3.10 ms"
std::string format_bytes(double bytes);                     ///< "16.0 MiB"
std::string format_count(double count);                     ///< "70.6 B"
std::string format_flops(double flops);                     ///< "613 TFLOP"
std::string format_percent(double fraction);                ///< "16%", "3.4%"
std::string format_list(std::span<const int64_t> numbers);  ///< "[1,2048,4096]"

/// "40GiB", "80 GB", "512M" (binary, as nvidia-smi means it) or plain bytes.
double parse_bytes(std::string_view text);

/// "10%" or "0.1", from 0 up to but not including 1.
double parse_fraction(std::string_view text);

}  // namespace stagecut
