#include "core/plan/hardware.h"

#include "core/base/embedded.h"
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/limits.h"
#include "core/base/lists.h"

namespace stagecut {
namespace {

constexpr std::string_view kPresetFolder = "hardware/";

double positive(const Field& field) {
  if (field.amount() < 1e-9) field.reject("it must be above 0");
  return field.amount();
}

double efficiency(const Field& root, std::string_view key, double otherwise) {
  const auto field = root.find(key);
  if (field && positive(*field) > 1) field->reject("it must be at most 1");
  return field ? field->amount() : otherwise;
}

}  // namespace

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
  root.allow_only({"format", "version", "name", "tflops", "fp32_tflops", "memory_gib", "memory_gb_s",
                   "devices_per_node", "intra_node_gb_s", "inter_node_gb_s", "matmul_efficiency", "memory_efficiency",
                   "link_efficiency", "overlap_cost", "launch_us", "intra_node_latency_us", "inter_node_latency_us",
                   "sources", "unverified"});
  Hardware hardware{.name = root.text_or("name", "custom hardware")};
  hardware.flops = 1e12 * positive(root.at("tflops"));
  hardware.fp32_flops = root.find("fp32_tflops") ? 1e12 * positive(root.at("fp32_tflops")) : hardware.flops / 2;
  hardware.memory_bytes = 0x1p30 * positive(root.at("memory_gib"));
  hardware.memory_bytes_per_s = 1e9 * positive(root.at("memory_gb_s"));
  if (const auto devices = root.find("devices_per_node"))
    hardware.devices_per_node = static_cast<int>(devices->integer(1, limits::kDevices));
  hardware.intra_node_bytes_per_s = 1e9 * positive(root.at("intra_node_gb_s"));
  hardware.inter_node_bytes_per_s = 1e9 * positive(root.at("inter_node_gb_s"));
  hardware.matmul_efficiency = efficiency(root, "matmul_efficiency", hardware.matmul_efficiency);
  hardware.memory_efficiency = efficiency(root, "memory_efficiency", hardware.memory_efficiency);
  hardware.link_efficiency = efficiency(root, "link_efficiency", hardware.link_efficiency);
  hardware.overlap_cost = efficiency(root, "overlap_cost", hardware.overlap_cost);
  for (const auto& [key, seconds] : {std::pair{"launch_us", &hardware.launch_s},
                                     {"intra_node_latency_us", &hardware.intra_node_latency_s},
                                     {"inter_node_latency_us", &hardware.inter_node_latency_s}}) {
    if (const auto microseconds = root.find(key)) *seconds = 1e-6 * microseconds->amount();
  }
  return hardware;
}

}  // namespace stagecut
