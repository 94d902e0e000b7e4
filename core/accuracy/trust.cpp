#include "core/accuracy/trust.h"

#include <fmt/core.h>

#include "core/base/embedded.h"
#include "core/base/json.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/trainers/table.h"

namespace stagecut {
namespace {

Errors errors_in(const Field& field) {
  return {static_cast<int>(field.at("runs").integer()), field.at("mean").amount(), field.at("worst").amount()};
}

Errors together(const Errors& a, const Errors& b) {
  const int runs = a.runs + b.runs;
  return {runs, runs > 0 ? ((a.runs * a.mean) + (b.runs * b.mean)) / runs : 0, std::max(a.worst, b.worst)};
}

std::string errors_text(const Errors& errors) {
  return fmt::format("{} on average and {} at worst", format_percent(errors.mean), format_percent(errors.worst));
}

/// What the plan has that none of the measured runs had.
Strings unchecked_settings(const Solution& solution) {
  const Request& request = solution.plan.request;
  const Setup& setup = solution.plan.setup;
  Strings settings;
  if (!setup.training) settings.emplace_back("inference");
  if (setup.shards > 1 && setup.search != SearchKind::Megatron) settings.emplace_back("searched strategies");
  if (setup.habits.zero > 1) settings.push_back(fmt::format("ZeRO {}", setup.habits.zero));
  if (request.graph.lora_rank > 0 || !request.graph.frozen.empty()) settings.emplace_back("frozen weights");
  if (request.offload != Offload::None) settings.emplace_back("offloading");
  if (request.optimizer != Optimizer::Adam) settings.emplace_back("SGD");
  if (request.optimizer_state != Width::Fp32) settings.emplace_back("optimizer state in bf16");
  const TransformerSpec& spec = *solution.graph->transformer;
  if (spec.has_recurrence()) settings.emplace_back("recurrent blocks");
  if (spec.has(Mixer::SparseAttention)) settings.emplace_back("sparse attention");
  if (spec.vision) settings.emplace_back("a vision tower");
  if (request.routing_skew > 1) settings.emplace_back("uneven routing");
  if (request.trainer != kNoTrainer && !trainer_of(request).has_measured_runs)
    settings.emplace_back(trainer_of(request).title);
  return settings;
}

}  // namespace

std::vector<ErrorGroup> recorded_errors() {
  return mapped(
      Field::parse(std::string(embedded_text("accuracy/errors.json"))).items_of("groups"), [](const Field& group) {
        return ErrorGroup{group.at("hardware").text(), group.at("experts").flag(), errors_in(group.at("time")),
                          errors_in(group.at("memory")), static_cast<int>(group.at("too_big").integer())};
      });
}

Trust trust_in(const Solution& solution) {
  const Graph& graph = *solution.graph;
  const Cluster& cluster = solution.plan.setup.cluster;
  if (solution.plan.request.calibration)
    return {.text =
                "The figures are calibrated by your own measurement. They hold best for other cuts and schedules of "
                "the same sizes, and less well for other shards, batches or sequences."};
  if (solution.costs->measured_nodes == graph.nodes.size())
    return {.text =
                "The operators' times are your own measurements. What is made of them was not checked against a run."};
  if (!graph.transformer)
    return {.text =
                "No measured run was checked for a model that is not built from a config.json, so use the figures to "
                "compare plans."};

  const bool experts = graph.transformer->experts.count > 0;
  Trust trust;
  for (const ErrorGroup& group : recorded_errors()) {
    if (group.experts != experts) continue;
    trust.memory = together(trust.memory, group.memory);
    if (cluster.kinds.size() == 1 && cluster.first() == hardware_preset(group.hardware)) trust.time = group.time;
  }
  const std::string_view models = experts ? "models with experts" : "dense models";
  trust.text =
      trust.time.runs == 0
          ? fmt::format("No measured run of {} on {} was checked for step time.", models, cluster.name())
          : fmt::format("On the {} of {} on {} that it was fitted to, the step is off by {}.",
                        counted(trust.time.runs, "measured run"), models, cluster.name(), errors_text(trust.time));
  const Field held_out = Field::parse(std::string(embedded_text("accuracy/held_out.json")));
  if (trust.time.runs > 0)
    trust.text += fmt::format(" Runs that were left out of the fit were off by {}.",
                              errors_text(errors_in(held_out.at(experts ? "experts" : "dense"))));
  trust.text += fmt::format(" On {} on any hardware, the peak is off by {}.", counted(trust.memory.runs, "run"),
                            errors_text(trust.memory));
  if (const Strings settings = unchecked_settings(solution); !settings.empty())
    trust.text += fmt::format(" None of them had {}.", listed(settings, length(settings), "or"));
  if (experts && solution.plan.request.routing_skew == 1)
    trust.text += " Routing is taken to be even; real routing has taken 9% to 24% longer.";
  return trust;
}

}  // namespace stagecut
