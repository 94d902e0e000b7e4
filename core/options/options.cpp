#include "core/options/options.h"

#include <cmath>

#include "core/base/files.h"
#include "core/base/limits.h"
#include "core/base/units.h"
#include "core/measured/read/read_run.h"
#include "core/measured/run_file.h"
#include "core/options/option_kinds.h"
#include "core/plan/hardware.h"
#include "core/plan/parallelism.h"
#include "core/sharding/notation.h"
#include "core/trainers/table.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's path
#define FIELD(member) [](auto& request) -> auto& { return request.member; }

namespace stagecut {
namespace {

namespace kinds = option_kinds;

/// Names may hold an equals sign, and values may not.
std::pair<std::string, std::string> split_assignment(const std::string& text, std::string_view form) {
  const size_t at = text.rfind('=');
  if (at == std::string::npos || at == 0) fail("'{}' is not of the form {}", text, form);
  return {std::string(trim(text.substr(0, at))), std::string(trim(text.substr(at + 1)))};
}

Attachment load_file(const std::string& path) {
  return {path, read_text(path)};
}

Attachment load_hardware(const std::string& name) {
  std::error_code ignored;
  if (contains(hardware_preset_names(), lower(name)) || !std::filesystem::exists(name, ignored)) {
    hardware_presets(name);  // throws if it names no presets
    return {replace_all(lower(name), " ", "")};
  }
  Attachment file = load_file(name);
  within(name, [&] { parse_hardware(file.text); });
  return file;
}

/// No device has only a few bytes, so such a number has lost its unit.
double parse_memory(std::string_view text) {
  constexpr double kLeastPlainBytes = 1024;
  const double bytes = parse_bytes(text);
  if (parse_real(text) && bytes < kLeastPlainBytes) fail("'{0}' needs a unit, as in {0}GiB or {0}B", trim(text));
  return bytes;
}

/// A size that `parse_memory` reads back exactly: in GiB if three decimals hold it, and otherwise in bytes.
std::string exact_size(double bytes) {
  const double gib = bytes / 0x1p30;
  return gib * 1000 == std::round(gib * 1000) ? fmt::format("{}GiB", gib)
                                              : fmt::format("{}{}", bytes, bytes < 1024 ? "B" : "");
}

constexpr std::array kOverlaps = {
    std::pair{Parallelism::Replica, &Overlap::replica}, std::pair{Parallelism::Tensor, &Overlap::tensor},
    std::pair{Parallelism::Pipeline, &Overlap::pipeline}, std::pair{Parallelism::Expert, &Overlap::expert}};

Overlap parse_overlap(const std::string& text) {
  const Strings names = mapped(kOverlaps, [](const auto& each) { return std::string(name_of(each.first)); });
  Overlap overlap;
  if (lower(trim(text)) == "none") return overlap;
  for (const std::string_view word : split(text, ',')) {
    const int index = index_of(names, lower(trim(word)));
    if (index < 0)
      fail("'{}' is not one of {}; write a comma list of those, or none", word, listed(names, length(names), "or"));
    overlap.*kOverlaps[index].second = true;
  }
  return overlap;
}

std::string overlap_text(Overlap overlap) {
  Strings names;
  for (const auto& [kind, member] : kOverlaps) {
    if (overlap.*member) names.emplace_back(name_of(kind));
  }
  return names.empty() ? "none" : join(names, ",");
}

constexpr std::string_view kWidths = "fp32|bf16";
constexpr int kLargestLoraRank = 65536;

Strings parse_modules(const std::string& text) {
  Strings modules;
  for (const std::string_view word : split(text, ',')) {
    if (trim(word).empty()) fail("'{}' has an empty name", text);
    intern(modules, std::string(trim(word)));
  }
  return modules == Strings{"none"} ? Strings() : modules;
}

double parse_skew(const std::string& text) {
  constexpr double kLargestSkew = 64;
  const double skew = parse_real(text).value_or(0);
  if (skew < 1 || skew > kLargestSkew) fail("'{}' is not a number from 1 to {}", text, kLargestSkew);
  return skew;
}

std::vector<Option> model_options() {
  return {
      kinds::list(
          {"dim", "NAME=N", "Binds a symbolic dimension. A config.json has batch and sequence."}, FIELD(graph.dims),
          [](auto& dims, const std::string& text) {
            const auto [name, extent] = split_assignment(text, "NAME=N");
            dims[name] = kinds::whole_number(extent, 0, int64_t{1} << 40);
          },
          [](const auto& dim) { return fmt::format("{}={}", dim.first, dim.second); }),
      kinds::choice<Precision>("precision", "keep|bf16|fp16|fp32|fp8",
                               "The type of weights and activations. fp8 is for the layers' products, with the rest in "
                               "bf16. A config.json trains in bf16.",
                               FIELD(graph.precision)),
      kinds::choice<AttentionKind>(
          "attention", "flash|eager",
          "How attention runs. A config.json has flash; in a graph, flash makes one operator of spelt-out attention.",
          FIELD(graph.attention)),
      kinds::flag("mtp", "Adds a multi-token-prediction layer to a model built from a config.json.", FIELD(graph.mtp)),
      kinds::flag("unfused-loss", "Computes cross entropy without a fused kernel.", FIELD(graph.unfused_loss)),
      kinds::flag("combine", "Merges parallel branches that read one tensor.", FIELD(graph.combine)),
      kinds::integer({"combine-least", "N", "The fewest branches that --combine merges (2)."},
                     FIELD(graph.combine_least), 2, limits::kResults),
      kinds::file({"times", "CSV", "Measured times: a scope or node, forward ms and backward ms on each row."},
                  FIELD(graph.times), load_file),
  };
}

Attachment load_run(const std::string& path) {
  return {path, run_file_text(read_run(std::vector<Path>{path}))};
}

double parse_step_time(const std::string& text) {
  const bool is_milli = trim(text).ends_with("ms");
  const double number = parse_real(text.substr(0, text.find_last_not_of("ms ") + 1)).value_or(0);
  if (number < 1e-9 || number > 1e9 || trim(text).ends_with('m'))
    fail("'{}' is not a time such as 12.5s or 740ms", text);
  return is_milli ? number / 1000 : number;
}

std::vector<Option> measured_options() {
  return {
      kinds::file({"measured", "PATH",
                   "A measured run, whose times and memory correct the estimates: traces or logs, or their folder."},
                  FIELD(measured.run), load_run),
      kinds::value({"measured-layers", "LIST", "The split that it ran with (the plan's, if that is stated)."},
                   FIELD(measured.layers), std::identity(), std::identity()),
      kinds::value(
          {"measured-step", "TIME", "The step time that this plan really had, such as 12.5s. It scales every time."},
          FIELD(measured.step_s), &parse_step_time, [](double seconds) { return fmt::format("{}s", seconds); }),
      kinds::value({"calibration", "FACTORS", "What a measured run came to, such as all=1.2,0-3=1.1/0.9,stage2=1.4."},
                   FIELD(calibration), &parse_calibration, &calibration_text),
  };
}

std::vector<Option> cluster_options() {
  Option hardware = kinds::file(
      {"hardware", "NAME|FILE", "A preset, a comma list of presets with one for each stage, or a hardware file."},
      FIELD(hardware), load_hardware);
  hardware.choices = hardware_preset_names();
  return {
      kinds::integer({"stages", "P", "Pipeline stages, or PP (from the labels or layers; otherwise 4)."}, FIELD(stages),
                     1, limits::kPieces),
      kinds::integer({"chunks", "V", "Pieces on each stage, or VPP (1; 2 for schedules that need more)."},
                     FIELD(chunks), 1, limits::kPieces),
      kinds::integer({"devices", "N", "All devices: stages x replicas x shards (one shard)."}, FIELD(devices), 1,
                     limits::kDevices),
      kinds::integer({"replicas", "D", "Data-parallel copies of the pipeline (1)."}, FIELD(replicas), 1,
                     limits::kDevices),
      hardware,
      kinds::value(
          {"memory", "SIZE", "Memory of one device, such as 40GiB, or a comma list by stage (the hardware's)."},
          FIELD(memory_bytes), [](const std::string& text) { return mapped(split(text, ','), parse_memory); },
          [](const std::vector<double>& sizes) { return join(mapped(sizes, exact_size), ","); }),
      kinds::value({"reserve", "SHARE", "Memory kept back for the runtime (4%, and a plan is tight within 14%)."},
                   FIELD(reserve), &parse_fraction, [](double share) { return fmt::format("{}", share); }),
      kinds::one_of("trainer", trainer_names(), "Keeps the plan to what this trainer can run.", FIELD(trainer)),
  };
}

std::vector<Option> cut_options() {
  const auto same = [](const std::string& text) { return text; };
  return {
      kinds::choice<CutKind>(
          "cut", kCuts,
          "Shortest step that fits, smallest bottleneck, equal layers or equal parameters (labels, else best).",
          FIELD(cut.kind)),
      kinds::choice<Granularity>("granularity", "layer|op", "Where an automatic cut may fall.", FIELD(cut.granularity)),
      kinds::value({"layers", "LIST", "Layers on each piece, 7,9,9,7, or a Megatron layout string."}, FIELD(cut.layers),
                   same, same),
      kinds::list(
          {"assign", "SCOPE=PIECE", "Puts a node or scope on a piece. With --cut or --layers it is a lock."},
          FIELD(cut.labels),
          [](auto& labels, const std::string& text) {
            const auto [target, piece] = split_assignment(text, "SCOPE=PIECE");
            const Label label{target, static_cast<int>(kinds::whole_number(piece, 0, limits::kPieces - 1))};
            std::erase_if(labels, [&](const Label& old) { return old.target == label.target; });
            labels.push_back(label);
          },
          [](const Label& label) { return fmt::format("{}={}", label.target, label.piece); }),
      kinds::file({"labels", "FILE", "A split in a trainer's own syntax."}, FIELD(cut.label_file), load_file),
      kinds::list(
          {"together", "SCOPE", "Keeps a scope on one piece in an automatic cut."}, FIELD(cut.together),
          [](Strings& scopes, const std::string& text) { intern(scopes, text); }, same),
  };
}

std::vector<Option> strategy_options() {
  return {
      kinds::choice<SearchKind>("search", kSearches, "How unpinned operators get strategies (dp).", FIELD(search.kind)),
      kinds::list(
          {"pin", "NODE=STRATEGY", "Fixes a strategy, such as ((2,1),(1,4)). A * in NODE pins every layer's."},
          FIELD(search.pins),
          [](auto& pins, const std::string& text) {
            const auto [target, strategy] = split_assignment(text, "NODE=STRATEGY");
            check_strategy_syntax(strategy);
            const Pin pin{target, strategy};
            std::erase_if(pins, [&](const Pin& old) { return old.target == pin.target; });
            pins.push_back(pin);
          },
          [](const Pin& pin) { return fmt::format("{}={}", pin.target, pin.strategy); }),
      kinds::flag("sequence-parallel",
                  "Under --search megatron, splits norms and dropout along the sequence. It is on where the trainer "
                  "needs it, unless =false is added.",
                  FIELD(search.sequence_parallel)),
      kinds::integer(
          {"context-parallel", "C", "Under --search megatron, splits the sequence over C of the shards (1)."},
          FIELD(search.context_parallel), 1, limits::kShards),
      kinds::integer({"expert-parallel", "E", "Spreads experts over E of a stage's ranks, across replicas (1)."},
                     FIELD(search.expert_parallel), 1, limits::kDevices),
      kinds::integer(
          {"expert-shards", "N",
           "Under --search megatron, how many shards split one expert, or ETP (all that --expert-parallel leaves)."},
          FIELD(search.expert_shards), 1, limits::kShards),
      kinds::choice<CostKind>("cost", "time|mindspore", "What searches minimise.", FIELD(search.cost)),
      kinds::flag("fully-use-devices", "Searches only strategies that repeat no work.",
                  FIELD(search.fully_use_devices)),
      kinds::flag("elementwise-follow", "Forbids redistribution after a unary elementwise operator.",
                  FIELD(search.elementwise_follow)),
      kinds::flag("alltoall", "Lets --cost mindspore use AllToAll.", FIELD(search.all_to_all)),
      kinds::real({"cost-alpha", "X", "MindSpore's weight of computation (1)."}, FIELD(search.mindspore.alpha)),
      kinds::real({"cost-beta", "X", "MindSpore's weight of communication (400)."}, FIELD(search.mindspore.beta)),
      kinds::real({"cost-gamma", "X", "MindSpore's weight of gradient traffic (0.001)."},
                  FIELD(search.mindspore.gamma)),
      kinds::real({"cost-threshold", "BYTES", "Up to this size, MindSpore charges a constant for a message (2048)."},
                  FIELD(search.mindspore.threshold)),
      kinds::real({"cost-const", "BYTES", "That constant (3072)."}, FIELD(search.mindspore.constant)),
      kinds::real({"cost-bias", "BYTES", "What MindSpore adds to a larger message (1024)."},
                  FIELD(search.mindspore.bias)),
  };
}

std::vector<Option> training_options() {
  const auto parse_counts = [](const std::string& text) {
    return mapped(split(text, ','), [](std::string_view count) {
      return static_cast<int>(kinds::whole_number(count, 0, limits::kNodes));
    });
  };
  return {
      kinds::integer({"micro-batches", "M", "Micro-batches in a step (4 x stages)."}, FIELD(micro_batches), 1,
                     limits::kMicroBatches),
      kinds::integer({"global-batch", "B", "Samples in a step, over all replicas. It sets the micro-batches."},
                     FIELD(global_batch), 1, 1 << 30),
      kinds::choice<ScheduleKind>("schedule", kSchedules, "The order of passes (1f1b, or interleaved with chunks).",
                                  FIELD(schedule)),
      kinds::integer({"round-size", "N",
                      "Micro-batches that go through all chunks before the next do, when interleaved (about P)."},
                     FIELD(round_size), 1, limits::kMicroBatches),
      kinds::integer(
          {"max-in-flight", "N", "The most forward passes that a stage may hold under --schedule auto (what fits)."},
          FIELD(max_in_flight), 1, limits::kMicroBatches),
      kinds::file({"schedule-file", "CSV", "A schedule of your own, in PyTorch's CSV."}, FIELD(schedule_file),
                  load_file),
      kinds::choice<Recompute>("recompute", kRecomputes,
                               "What the backward pass computes again. auto chooses layers to fit.", FIELD(recompute)),
      kinds::value({"recompute-layers", "LIST", "How many of each piece's layers are fully recomputed."},
                   FIELD(recompute_layers), parse_counts,
                   [](const std::vector<int>& counts) { return fmt::format("{}", fmt::join(counts, ",")); }),
      kinds::value({"recompute-modules", "LIST",
                    "What selective recomputation repeats: core_attn, layernorm, mlp, moe, moe_act, mla_up_proj, "
                    "shared_experts or scopes."},
                   FIELD(recompute_modules), &parse_modules, [](const Strings& modules) { return join(modules, ","); }),
      kinds::choice<Optimizer>("optimizer", "adam|sgd", "Decides the optimizer's state.", FIELD(optimizer)),
      kinds::choice<Width>("optimizer-state", kWidths, "The type of the optimizer's moments.", FIELD(optimizer_state)),
      kinds::choice<Offload>("offload", "none|optimizer", "What is kept in the host's memory.", FIELD(offload)),
      kinds::choice<Width>("gradients", kWidths,
                           "The type in which gradients are accumulated and reduced (the trainer's; fp32).",
                           FIELD(gradients)),
      kinds::integer({"zero", "0..3", "Shards optimizer state, then gradients, then weights over their copies (0)."},
                     FIELD(zero), 0, 3),
      kinds::value({"overlap", "LIST",
                    "The traffic that runs beside computation: dp, tp, pp and ep, or none (the trainer's; none)."},
                   FIELD(overlap), &parse_overlap, &overlap_text),
      kinds::choice<Dispatcher>("dispatcher", "alltoall|deepep", "How tokens reach their experts.", FIELD(dispatcher)),
      kinds::value(
          {"routing-skew", "X", "The tokens that the busiest rank's experts get, as a multiple of the mean (1)."},
          FIELD(routing_skew), &parse_skew, [](double skew) { return fmt::format("{}", skew); }),
      kinds::list(
          {"freeze", "SCOPE", "Its parameters do not train. A * stands for anything."}, FIELD(graph.frozen),
          [](Strings& scopes, const std::string& text) { intern(scopes, text); }, std::identity()),
      kinds::integer({"lora", "RANK", "Freezes everything, and trains adapters on the layers' linear weights."},
                     FIELD(graph.lora_rank), 0, kLargestLoraRank),
      kinds::flag("inference", "Plans forward passes only.", FIELD(inference)),
  };
}

}  // namespace

std::span<const Option> plan_options() {
  static const std::vector<Option> options = [] {
    std::vector<Option> all;
    for (const auto& [group, make] : {std::pair{"Model", &model_options},
                                      {"Cluster", &cluster_options},
                                      {"Cut", &cut_options},
                                      {"Strategies", &strategy_options},
                                      {"Training", &training_options},
                                      {"Measured", &measured_options}}) {
      for (Option& option : make()) {
        option.group = group;
        all.push_back(std::move(option));
      }
    }
    return all;
  }();
  return options;
}

const Option& find_option(std::string_view name) {
  const auto options = plan_options();
  const auto found = std::ranges::find(options, name, &Option::name);
  if (found == options.end())
    fail("'{}' is not an option{}", name,
         did_you_mean(name, mapped(options, [](const Option& option) { return option.name; })));
  return *found;
}

void set_option(Request& request, std::string_view name, const std::string& value) {
  const Option& option = find_option(name);
  within(fmt::format("--{}", name), [&] { option.set(request, value); });
  if (name == "recompute" && request.recompute != Recompute::Selective) request.recompute_modules.clear();
  if (name == "recompute") request.recompute_layers.clear();  // counts that are set afterwards refine it
  for (const std::string_view rival : rivals_of(name)) find_option(rival).reset(request);
}

std::vector<std::string_view> rivals_of(std::string_view name) {
  for (const std::string_view group : {"micro-batches global-batch", "schedule schedule-file", "cut layers labels"}) {
    auto names = split(group, ' ');
    if (std::erase(names, name) > 0) return names;
  }
  return {};
}

void check_rivals(const std::set<std::string>& names) {
  for (const std::string& name : names) {
    for (const std::string_view rival : rivals_of(name)) {
      if (names.contains(std::string(rival)))
        fail("--{} and --{} state the same thing in two ways; give one of them", name, rival);
    }
  }
}

Strings to_arguments(const std::string& name, const std::string& value) {
  if (find_option(name).kind != OptionKind::Flag) return {"--" + name, value};
  return {value == "true" ? "--" + name : fmt::format("--{}={}", name, value)};
}

Strings to_arguments(const Request& request) {
  Strings arguments;
  for (const Option& option : plan_options()) {
    for (const std::string& value : option.get(request)) append(arguments, to_arguments(option.name, value));
  }
  return arguments;
}

}  // namespace stagecut

#undef FIELD
