#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/base/text.h"
#include "core/graph/types.h"

namespace stagecut {

inline constexpr double kMicrosecond = 1e-6;

/// One kind of device and its links, in SI units. Links are per device and per direction.
/// hardware_fields() says what each figure means, and docs/accuracy.md how it is used.
struct Hardware {
  std::string name;
  double flops = 0;  ///< dense, in 16 bits
  double fp32_flops = 0;
  double fp8_flops = 0;  ///< 0 if it has no FP8
  double memory_bytes = 0;
  double memory_bytes_per_s = 0;
  int devices_per_node = 8;
  double intra_node_bytes_per_s = 0;
  double peer_bytes_per_s = 0;  ///< 0 if a switch lets one peer have the whole link
  double inter_node_bytes_per_s = 0;
  double host_link_bytes_per_s = 25e9;

  // Calibration, for a file that gives none. `grouped_efficiency` and `overlap_cost` are the presets' fitted figures,
  // and the others are judgements. parse_hardware derives the efficiencies of attention, the network and the AllToAll
  // from the general ones.
  double matmul_efficiency = 0.85;
  double fp8_efficiency = 0.65;
  double grouped_efficiency = 0.82;
  double attention_efficiency = 0;
  double memory_efficiency = 0.65;
  double link_efficiency = 0.7;
  double network_efficiency = 0;
  double all_to_all_efficiency = 0;
  double overlap_cost = 0.22;
  double launch_s = 5 * kMicrosecond;
  double host_s = 25 * kMicrosecond;
  double routing_s = 500 * kMicrosecond;
  double intra_node_latency_s = 2 * kMicrosecond;
  double inter_node_latency_s = 8 * kMicrosecond;
  double slowness = 1;  ///< from a measured run
  /// The part of `slowness` that the plan's own calibration gave. Only this part applies to a profile's times, which a
  /// hardware file says nothing about.
  double profile_slowness = 1;

  bool has_fp8() const { return fp8_flops > 0; }
  bool operator==(const Hardware&) const = default;
};

/// One figure of a hardware file.
struct HardwareField {
  enum class Kind : uint8_t {
    Required,  ///< above 0, and every file must give it
    Rate,      ///< above 0
    Share,     ///< above 0, and at most 1
    Amount,    ///< 0 or more
  };

  std::string_view key;
  std::string_view meaning;
  double Hardware::* member = nullptr;
  double unit = 1;  ///< what the file's 1 is in SI units
  Kind kind = Kind::Amount;
};

/// All figures but `devices_per_node`, those of the data sheet first.
std::span<const HardwareField> hardware_fields();

Strings hardware_preset_names();

/// Throws an Error with a suggestion if there is no such preset.
Hardware hardware_preset(std::string_view name);

/// The presets in a comma list.
std::vector<Hardware> hardware_presets(std::string_view names);

/// Reads a hardware file. Throws an Error if a key is unknown, or a figure is missing or out of range.
Hardware parse_hardware(std::string text);

/// A file from which `parse_hardware` reads it again.
std::string hardware_file_text(const Hardware& hardware);

}  // namespace stagecut
