#include "ui/document/setting_words.h"

#include <fmt/format.h>

#include "core/base/lists.h"
#include "core/options/options.h"

namespace stagecut::ui {
namespace {

std::vector<SettingWords> titled_settings() {
  std::vector<SettingWords> all;
  const auto add = [&](std::string_view section, std::initializer_list<SettingWords> settings) {
    for (const SettingWords& setting : settings) all.emplace_back(setting).section = section;
  };
  add("Parallelism", {{"shards", "Shards (TP)", "tensor parallel model-parallel-size"},
                      {"stages", "Stages (PP)", "pipeline parallel model-parallel-size"},
                      {"chunks", "Chunks (VPP)", "num layers per virtual pipeline stages interleaved"},
                      {"context-parallel", "Context (CP)", "context parallel size ring"},
                      {"expert-parallel", "Experts (EP)", "expert model parallel size moe"},
                      {"expert-shards", "Expert shards (ETP)", "expert-tensor moe"},
                      {"replicas", "Replicas (DP)", "data parallel"},
                      {"sequence-parallel", "Sequence parallel", "sp"},
                      {"devices", "Devices", "world size gpus ranks"}});
  add("Batch", {{"sequence", "Sequence length", "seq-length tokens"},
                {"micro-batch-size", "Micro-batch size", "mbs"},
                {"global-batch", "Global batch", "gbs size"},
                {"micro-batches", "Micro-batches", "gradient accumulation steps microbatches"},
                {"dim", "Dimensions", "dims shapes image patches"}});
  add("Cluster", {{"trainer", "Trainer", "framework"},
                  {"hardware", "Hardware", "gpu device"},
                  {"memory", "Device memory", "hbm capacity"},
                  {"reserve", "Memory kept back", "reserve margin fragmentation"}});
  add("Layers on stages", {{"layers", "Layer split", "pipeline model parallel layout offset decoder first last num"},
                           {"cut", "Automatic cut", "partition balance"},
                           {"granularity", "Cut between", "layers operators"},
                           {"assign", "Put on a piece", "label stage"},
                           {"together", "Keep together", "scope"},
                           {"labels", "Split from a file"}});
  add("Schedule", {{"schedule", "Schedule", "1f1b gpipe zero bubble dualpipe"},
                   {"round-size", "Round size", "microbatch group"},
                   {"max-in-flight", "Most in flight"},
                   {"schedule-file", "Schedule from a file", "csv"},
                   {"overlap", "Overlap traffic", "overlap-grad-reduce param-gather comm p2p communication"}});
  add("Memory and optimizer", {{"zero", "ZeRO or FSDP stage", "use distributed optimizer state sharding"},
                               {"recompute", "Recompute", "activation checkpointing granularity"},
                               {"recompute-layers", "Recomputed layers", "num-layers activation checkpointing"},
                               {"recompute-modules", "Recomputed modules", "selective activation checkpointing"},
                               {"optimizer", "Optimizer"},
                               {"optimizer-state", "Optimizer state type", "precision-aware moments exp-avg dtype"},
                               {"offload", "Offload", "cpu host"}});
  add("Precision and kernels", {{"precision", "Precision", "mixed dtype"},
                                {"gradients", "Gradient type", "grad reduce accumulate dtype"},
                                {"attention", "Attention", "kernel"},
                                {"unfused-loss", "Unfused loss", "cross entropy fusion"},
                                {"dispatcher", "Token dispatcher", "moe flex"},
                                {"routing-skew", "Routing skew", "moe load imbalance"}});
  add("Model", {{"freeze", "Frozen modules", "vision tower vit"},
                {"lora", "LoRA rank", "peft adapters fine-tuning"},
                {"mtp", "Multi-token prediction"},
                {"combine", "Combine branches"},
                {"combine-least", "Fewest branches to combine"},
                {"inference", "Inference only", "forward"}});
  add("Measured", {{"measured", "Measured run", "trace profile log"},
                   {"measured-layers", "Its layer split", "measured"},
                   {"measured-step", "Measured step time", "iteration"},
                   {"times", "Times from a file", "profile csv"},
                   {"calibration", "Calibration"}});
  add("Sharding search", {{"search", "Strategy search", "auto"},
                          {"pin", "Pinned strategies"},
                          {"cost", "Cost model"},
                          {"fully-use-devices", "Repeat no work"},
                          {"elementwise-follow", "Elementwise follows"},
                          {"alltoall", "Allow AllToAll"},
                          {"cost-alpha", "Compute weight", "mindspore"},
                          {"cost-beta", "Traffic weight", "mindspore"},
                          {"cost-gamma", "Gradient weight", "mindspore"},
                          {"cost-threshold", "Small message size", "mindspore"},
                          {"cost-const", "Small message cost", "mindspore"},
                          {"cost-bias", "Large message bias", "mindspore"}});
  return all;
}

const Option* option_named(std::string_view name) {
  const auto found = std::ranges::find(plan_options(), name, &Option::name);
  return found == plan_options().end() ? nullptr : &*found;
}

bool has_every_word(const std::string& text, std::string_view query) {
  const std::string known = lower(text);
  const std::string wanted = lower(replace_all(replace_all(query, "-", " "), "_", " "));
  return std::ranges::all_of(split(wanted, ' '),
                             [&](std::string_view word) { return known.find(word) != std::string::npos; });
}

}  // namespace

std::span<const SettingWords> setting_words() {
  static const std::vector<SettingWords> settings = [] {
    std::vector<SettingWords> all = titled_settings();
    for (const Option& option : plan_options()) {
      if (std::ranges::find(all, option.name, &SettingWords::name) == all.end())
        all.push_back({option.name, option.name, "", "Other"});
    }
    return all;
  }();
  return settings;
}

std::string_view setting_title(std::string_view name) {
  const auto found = std::ranges::find(setting_words(), name, &SettingWords::name);
  return found == setting_words().end() ? name : found->title;
}

std::vector<std::string_view> find_settings(std::string_view query) {
  std::vector<std::string_view> called;
  std::vector<std::string_view> described;
  for (const SettingWords& setting : setting_words()) {
    const Option* option = option_named(setting.name);
    const std::string names = fmt::format("{} {} {} {}", setting.name, setting.title, setting.also,
                                          option != nullptr ? join(option->choices, " ") : "");
    if (has_every_word(names, query)) called.push_back(setting.name);
    if (has_every_word(fmt::format("{} {} {}", names, setting.section, option != nullptr ? option->help : ""), query))
      described.push_back(setting.name);
  }
  return called.empty() ? described : called;
}

std::vector<MessagePart> without_flags(std::string_view message) {
  const auto end_of = [&](std::string_view letters, size_t start) {
    return std::min(message.find_first_not_of(letters, start), message.size());
  };
  std::vector<MessagePart> parts;
  size_t done = 0;
  for (size_t at = message.find("--"); at != std::string_view::npos; at = message.find("--", at + 2)) {
    size_t end = end_of("abcdefghijklmnopqrstuvwxyz-", at);
    const Option* option = option_named(message.substr(at + 2, end - at - 2));
    if (option == nullptr || at < done) continue;
    const std::string placeholder = " " + option->placeholder;
    if (option->kind == OptionKind::List && message.substr(end).starts_with(placeholder)) end += placeholder.size();
    parts.push_back({std::string(message.substr(done, at - done))});
    parts.push_back({fmt::format("“{}”", setting_title(option->name)), option->name});
    done = end;
  }
  parts.push_back({std::string(message.substr(done))});
  return parts;
}

std::vector<MessagePart> without_flags(const Problem& problem) {
  constexpr std::array kQuoting{Code::LaunchNotModelled, Code::LaunchNotStated, Code::LaunchRefused, Code::LaunchSecret,
                                Code::LaunchUnknownSetting};
  if (contains(kQuoting, problem.code)) return {{problem.message}};
  return without_flags(problem.message);
}

std::string joined(std::span<const MessagePart> parts) {
  return join(mapped(parts, [](const MessagePart& part) { return part.text; }), "");
}

}  // namespace stagecut::ui
