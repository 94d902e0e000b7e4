#include "core/base/problem_code.h"

namespace stagecut {

std::string_view name_of(Code code) {
  switch (code) {
    case Code::BackwardDropped: return "backward-dropped";
    case Code::ControlFlow: return "control-flow";
    case Code::EdgesLeftOut: return "edges-left-out";
    case Code::LongSequence: return "long-sequence";
    case Code::LooksTied: return "looks-tied";
    case Code::MicroBatchCopies: return "micro-batch-copies";
    case Code::NoLoss: return "no-loss";
    case Code::OneRankGraph: return "one-rank-graph";
    case Code::NoAttention: return "no-attention";
    case Code::DefaultSize: return "default-size";
    case Code::ImagePatches: return "image-patches";
    case Code::TextModelOnly: return "text-model-only";
    case Code::TimesDisagree: return "times-disagree";
    case Code::UnboundDim: return "unbound-dim";
    case Code::UnknownAttribute: return "unknown-attribute";
    case Code::UnknownModelType: return "unknown-model-type";
    case Code::UnknownOp: return "unknown-op";
    case Code::UnknownShape: return "unknown-shape";
    case Code::HeavyStage: return "heavy-stage";
    case Code::LongUpdate: return "long-update";
    case Code::OrderDiffers: return "order-differs";
    case Code::Pauses: return "pauses";
    case Code::PredictionOff: return "prediction-off";
    case Code::RanOutOfMemory: return "ran-out-of-memory";
    case Code::RunIncomplete: return "run-incomplete";
    case Code::RunInferred: return "run-inferred";
    case Code::SlowRank: return "slow-rank";
    case Code::SlowTransfers: return "slow-transfers";
    case Code::StaleCut: return "stale-cut";
    case Code::BadStrategy: return "bad-strategy";
    case Code::NoCutFits: return "no-cut-fits";
    case Code::NoPins: return "no-pins";
    case Code::NoStrategiesFit: return "no-strategies-fit";
    case Code::OddVocabulary: return "odd-vocabulary";
    case Code::SearchNotProved: return "search-not-proved";
    case Code::StalePlan: return "stale-plan";
    case Code::BackwardEdge: return "backward-edge";
    case Code::Deadlock: return "deadlock";
    case Code::EmptyStage: return "empty-stage";
    case Code::FewMicroBatches: return "few-micro-batches";
    case Code::LaunchAssumed: return "launch-assumed";
    case Code::LaunchModelDiffers: return "launch-model-differs";
    case Code::LaunchNotModelled: return "launch-not-modelled";
    case Code::LaunchNotStated: return "launch-not-stated";
    case Code::LaunchRead: return "launch-read";
    case Code::LaunchRefused: return "launch-refused";
    case Code::LaunchSecret: return "launch-secret";
    case Code::LaunchUnknownSetting: return "launch-unknown-setting";
    case Code::LaunchDiffers: return "launch-differs";
    case Code::NoFp8: return "no-fp8";
    case Code::NoLayers: return "no-layers";
    case Code::OddHardware: return "odd-hardware";
    case Code::OtherArchive: return "other-archive";
    case Code::UnusedOption: return "unused-option";
    case Code::NoParameters: return "no-parameters";
    case Code::OutOfMemory: return "out-of-memory";
    case Code::SharedParameter: return "shared-parameter";
    case Code::SkipsStages: return "skips-stages";
    case Code::SplitGroup: return "split-group";
    case Code::TightMemory: return "tight-memory";
    case Code::TrainerBorderReshape: return "trainer-border-reshape";
    case Code::TrainerCut: return "trainer-cut";
    case Code::TrainerEmptyStage: return "trainer-empty-stage";
    case Code::TrainerFirstStage: return "trainer-first-stage";
    case Code::TrainerFrozen: return "trainer-frozen";
    case Code::TrainerHoldsWhole: return "trainer-holds-whole";
    case Code::TrainerMicroBatches: return "trainer-micro-batches";
    case Code::TrainerModel: return "trainer-model";
    case Code::TrainerNestedLabels: return "trainer-nested-labels";
    case Code::TrainerOwnSplit: return "trainer-own-split";
    case Code::TrainerRecompute: return "trainer-recompute";
    case Code::TrainerSchedule: return "trainer-schedule";
    case Code::TrainerSequenceParallel: return "trainer-sequence-parallel";
    case Code::TrainerSetting: return "trainer-setting";
    case Code::TrainerSharding: return "trainer-sharding";
    case Code::TrainerSkip: return "trainer-skip";
    case Code::TrainerTiedWeight: return "trainer-tied-weight";
    case Code::TrainerUnlabelled: return "trainer-unlabelled";
    case Code::TrainerZero: return "trainer-zero";
  }
  return "";
}

}  // namespace stagecut
