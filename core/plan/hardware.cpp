#include "core/plan/hardware.h"

#include <nlohmann/json.hpp>

#include "core/base/embedded.h"
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/limits.h"
#include "core/base/lists.h"

namespace stagecut {
namespace {

constexpr std::string_view kPresetFolder = "hardware/";

using enum HardwareField::Kind;

constexpr auto kHardwareFields = std::to_array<HardwareField>({
    {"tflops", "Peak TFLOP/s, dense, in 16 bits", &Hardware::flops, 1e12, Required},
    {"fp32_tflops", "Peak TFLOP/s in 32 bits", &Hardware::fp32_flops, 1e12, Rate},
    {"fp8_tflops", "Peak TFLOP/s in FP8; 0 for none", &Hardware::fp8_flops, 1e12},
    {"memory_gib", "Memory, GiB", &Hardware::memory_bytes, 0x1p30, Required},
    {"memory_gb_s", "Memory bandwidth, GB/s", &Hardware::memory_bytes_per_s, 1e9, Required},
    {"intra_node_gb_s", "Links within a node, GB/s each way", &Hardware::intra_node_bytes_per_s, 1e9, Required},
    {"peer_gb_s", "Of that, to one peer; 0 with a switch", &Hardware::peer_bytes_per_s, 1e9},
    {"inter_node_gb_s", "Network, GB/s for each device", &Hardware::inter_node_bytes_per_s, 1e9, Required},
    {"host_link_gb_s", "Link to the host, GB/s reached", &Hardware::host_link_bytes_per_s, 1e9, Rate},
    {"matmul_efficiency", "Large products, share of the peak", &Hardware::matmul_efficiency, 1, Share},
    {"fp8_efficiency", "FP8 products, share of their peak", &Hardware::fp8_efficiency, 1, Share},
    {"grouped_efficiency", "Experts' products, share of a plain one", &Hardware::grouped_efficiency, 1, Share},
    {"attention_efficiency", "Flash attention, share of the peak", &Hardware::attention_efficiency, 1, Share},
    {"memory_efficiency", "Other kernels, share of the bandwidth", &Hardware::memory_efficiency, 1, Share},
    {"link_efficiency", "Collectives, share of a node's links", &Hardware::link_efficiency, 1, Share},
    {"network_efficiency", "Collectives, share of the network", &Hardware::network_efficiency, 1, Share},
    {"all_to_all_efficiency", "A plain AllToAll, share of the network", &Hardware::all_to_all_efficiency, 1, Share},
    {"overlap_cost", "Computation lost per second of hidden traffic", &Hardware::overlap_cost, 1, Share},
    {"launch_us", "The device's time to start a kernel, µs", &Hardware::launch_s, kMicrosecond},
    {"host_us", "The host's time for an operator, µs", &Hardware::host_s, kMicrosecond},
    {"routing_us", "The host's time to route to experts or back, µs", &Hardware::routing_s, kMicrosecond},
    {"intra_node_latency_us", "A hop within a node, µs", &Hardware::intra_node_latency_s, kMicrosecond},
    {"inter_node_latency_us", "A hop between nodes, µs", &Hardware::inter_node_latency_s, kMicrosecond},
    {"slowness", "What every time is multiplied by", &Hardware::slowness, 1, Rate},
});

/// A judgement. The fitted presets have from 0.5 to 0.8.
constexpr double kAttentionOverProducts = 0.75;

double figure_in(const Field& field, HardwareField::Kind kind) {
  if (kind != Amount && field.amount() < 1e-9) field.reject("it must be above 0");
  if (kind == Share && field.amount() > 1) field.reject("it must be at most 1");
  return field.amount();
}

}  // namespace

std::span<const HardwareField> hardware_fields() {
  return kHardwareFields;
}

Strings hardware_preset_names() {
  Strings names;
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.name.starts_with(kPresetFolder))
      names.push_back(replace_all(file.name.substr(kPresetFolder.size()), ".json", ""));
  }
  return names;
}

Hardware hardware_preset(std::string_view name) {
  const std::string wanted = fmt::format("{}{}.json", kPresetFolder, lower(name));
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.name == wanted) return parse_hardware(std::string(file.text));
  }
  const Strings names = hardware_preset_names();
  fail("'{}' is no file, and the presets are {}{}", name, listed(names, 20), did_you_mean(name, names));
}

std::vector<Hardware> hardware_presets(std::string_view names) {
  return mapped(split(names, ','), [](std::string_view name) { return hardware_preset(trim(name)); });
}

Hardware parse_hardware(std::string text) {
  const Field root = Field::parse(std::move(text));
  root.check_format("stagecut-hardware", 1);
  std::vector<std::string_view> keys = {"format", "version", "name", "devices_per_node", "sources", "unverified"};
  for (const HardwareField& field : kHardwareFields) keys.push_back(field.key);
  root.allow_only(keys);

  Hardware hardware{.name = root.text_or("name", "custom hardware")};
  for (const HardwareField& field : kHardwareFields) {
    if (field.kind == Required || root.find(field.key))
      hardware.*field.member = field.unit * figure_in(root.at(field.key), field.kind);
  }
  if (const auto devices = root.find("devices_per_node"))
    hardware.devices_per_node = static_cast<int>(devices->integer(1, limits::kDevices));
  // A file that gives only the general figures means them for the particular ones too.
  if (!root.find("fp32_tflops")) hardware.fp32_flops = hardware.flops / 2;
  if (!root.find("attention_efficiency"))
    hardware.attention_efficiency = kAttentionOverProducts * hardware.matmul_efficiency;
  if (!root.find("network_efficiency")) hardware.network_efficiency = hardware.link_efficiency;
  if (!root.find("all_to_all_efficiency")) hardware.all_to_all_efficiency = hardware.network_efficiency;
  return hardware;
}

std::string hardware_file_text(const Hardware& hardware) {
  nlohmann::ordered_json json = {{"format", "stagecut-hardware"},
                                 {"version", 1},
                                 {"name", hardware.name},
                                 {"devices_per_node", hardware.devices_per_node}};
  // Twelve digits hide the rounding of the change of unit.
  for (const HardwareField& field : kHardwareFields)
    json[field.key] = parse_real(fmt::format("{:.12g}", hardware.*field.member / field.unit)).value_or(0);
  return to_text(json);
}

}  // namespace stagecut
