#include "core/step/step.h"

namespace stagecut {

std::string_view pass_name(Phase phase) {
  if (phase == Phase::Forward) return "forward";
  return phase == Phase::Update ? "update" : "backward";
}

bool runs_in(Phase phase, Pass pass) {
  switch (phase) {
    case Phase::Forward: return pass == Pass::Forward;
    case Phase::Recompute:
    case Phase::InputGrad: return pass == Pass::Backward || pass == Pass::InputGrad;
    case Phase::WeightGrad: return pass == Pass::Backward || pass == Pass::WeightGrad;
    case Phase::Update: break;
  }
  return false;
}

}  // namespace stagecut
