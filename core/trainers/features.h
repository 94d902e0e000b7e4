#pragma once

#include <span>
#include <string_view>

#include "core/plan/plan.h"

namespace stagecut {

/// A setting that some trainers cannot be given.
enum class Feature : uint8_t {
  Fp8,
  Fp32Gradients,  ///< only if the request says so, and not as a trainer's default
  HalfGradients,
  HalfOptimizerState,
  Offload,
  ReplicaOverlap,
  TensorOverlap,
  PipelineOverlap,
  ExpertOverlap,
  DeepEp,
  ExpertShards,
  RecomputeModules,
  RoundSize,
};

struct FeatureDef {
  Feature feature;
  std::string_view title;  ///< "FP8 products"
  /// Whether the plan asks for it, and has anything for it to act on.
  bool (*is_used)(const Plan&) = nullptr;
  void (*remove)(Request&) = nullptr;  ///< changes a request so that it does without
  std::string_view instead;            ///< what a plan has once it is removed: "bf16 products"
};

std::span<const FeatureDef> feature_defs();

/// The `features` of a trainer that lacks none.
std::vector<Feature> every_feature();

/// The feature's `is_used`.
bool uses(const Plan& plan, Feature feature);

}  // namespace stagecut
