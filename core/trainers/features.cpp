#include "core/trainers/features.h"

#include <algorithm>

#include "core/base/lists.h"

namespace stagecut {
namespace {

Overlap asked_overlap(const Plan& plan) {
  return plan.request.overlap.value_or(Overlap{});
}

template <bool Overlap::* kTraffic>
void remove_overlap(Request& request) {
  if (request.overlap) (*request.overlap).*kTraffic = false;
}

constexpr auto kFeatureDefs = std::to_array<FeatureDef>({
    {Feature::Fp8, "FP8 products", [](const Plan& plan) { return plan.request.graph.precision == Precision::Fp8; },
     [](Request& request) { request.graph.precision = Precision::Bf16; }, "bf16 products"},
    {Feature::Fp32Gradients, "fp32 gradients",
     [](const Plan& plan) { return plan.setup.training && plan.request.gradients == Width::Fp32; },
     [](Request& request) { request.gradients = Width::Half; }, "16-bit gradients"},
    {Feature::HalfGradients, "16-bit gradients",
     [](const Plan& plan) { return plan.setup.training && plan.request.gradients == Width::Half; },
     [](Request& request) { request.gradients = Width::Fp32; }, "fp32 gradients"},
    {Feature::HalfOptimizerState, "optimizer state in bf16",
     [](const Plan& plan) { return plan.setup.training && plan.request.optimizer_state == Width::Half; },
     [](Request& request) { request.optimizer_state = Width::Fp32; }, "optimizer state in fp32"},
    {Feature::Offload, "an offloaded optimizer",
     [](const Plan& plan) { return plan.setup.training && plan.request.offload == Offload::Optimizer; },
     [](Request& request) { request.offload = Offload::None; }, "the optimizer on the devices"},
    {Feature::ReplicaOverlap, "overlapped replica traffic",
     [](const Plan& plan) {
       return asked_overlap(plan).replica && plan.setup.training && plan.request.weight_copies() > 1;
     },
     remove_overlap<&Overlap::replica>, "no overlap of dp"},
    {Feature::TensorOverlap, "overlapped tensor-parallel traffic",
     [](const Plan& plan) {
       return asked_overlap(plan).tensor && plan.setup.shards > plan.request.search.context_parallel;
     },
     remove_overlap<&Overlap::tensor>, "no overlap of tp"},
    {Feature::PipelineOverlap, "overlapped sends",
     [](const Plan& plan) { return asked_overlap(plan).pipeline && plan.setup.stages > 1; },
     remove_overlap<&Overlap::pipeline>, "no overlap of pp"},
    {Feature::ExpertOverlap, "an overlapped expert exchange",
     [](const Plan& plan) { return asked_overlap(plan).expert && plan.request.search.expert_parallel > 1; },
     remove_overlap<&Overlap::expert>, "no overlap of ep"},
    {Feature::DeepEp, "DeepEP",
     [](const Plan& plan) {
       return plan.request.dispatcher == Dispatcher::DeepEp && plan.request.search.expert_parallel > 1;
     },
     [](Request& request) { request.dispatcher = Dispatcher::AllToAll; }, "a plain AllToAll"},
    {Feature::ExpertShards, "a number of shards for each expert",
     [](const Plan& plan) { return plan.request.search.expert_shards && plan.setup.shards > 1; },
     [](Request& request) { request.search.expert_shards.reset(); }, "the usual expert shards"},
    // As for any recomputation, the nearest plan recomputes more rather than less, so that it needs no more memory.
    {Feature::RecomputeModules, "these recomputed modules",
     [](const Plan& plan) { return plan.setup.training && !plan.request.recompute_modules.empty(); },
     [](Request& request) {
       request.recompute_modules.clear();
       request.recompute_layers.clear();
       request.recompute = Recompute::Full;
     },
     "full recomputation"},
    {Feature::RoundSize, "rounds of this size",
     [](const Plan& plan) { return plan.request.round_size && plan.setup.round_size; },
     [](Request& request) { request.round_size.reset(); }, "the usual rounds"},
});

}  // namespace

std::span<const FeatureDef> feature_defs() {
  return kFeatureDefs;
}

std::vector<Feature> every_feature() {
  return mapped(kFeatureDefs, [](const FeatureDef& def) { return def.feature; });
}

bool uses(const Plan& plan, Feature feature) {
  return std::ranges::find(kFeatureDefs, feature, &FeatureDef::feature)->is_used(plan);
}

}  // namespace stagecut
