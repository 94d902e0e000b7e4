#pragma once

#include <string>
#include <string_view>

#include "core/base/text.h"
#include "core/graph/types.h"

namespace stagecut {

/// One kind of device and its links, in SI units. Links are per device and per direction.
struct Hardware {
  std::string name;
  double flops = 0;  ///< dense, in 16 bits
  double fp32_flops = 0;
  double memory_bytes = 0;
  double memory_bytes_per_s = 0;
  int devices_per_node = 8;
  double intra_node_bytes_per_s = 0;
  double inter_node_bytes_per_s = 0;

  // Calibration.
  double matmul_efficiency = 0.85;  ///< of the peak, for a very large product
  double memory_efficiency = 0.65;
  double link_efficiency = 0.7;
  double launch_s = 5e-6;              ///< for each kernel
  double intra_node_latency_s = 2e-6;  ///< for each hop of a collective
  double inter_node_latency_s = 8e-6;
  double overlap_cost = 0.4;  ///< seconds that computation loses for each second of traffic beside it

  double peak_flops(DType dtype) const { return bytes_of(dtype) > 2 ? fp32_flops : flops; }

  bool operator==(const Hardware&) const = default;
};

Strings hardware_preset_names();

/// Throws an Error with a suggestion if there is no such preset.
Hardware hardware_preset(std::string_view name);

/// The presets in a comma list.
std::vector<Hardware> hardware_presets(std::string_view names);

Hardware parse_hardware(std::string text);

}  // namespace stagecut
