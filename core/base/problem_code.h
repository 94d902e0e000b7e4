#pragma once

#include <cstdint>
#include <string_view>

namespace stagecut {

/// The kind of a Problem. The order here means nothing, and only the names are ever written out.
enum class Code : uint8_t {
  // Reading and binding a model
  BackwardDropped,
  ControlFlow,
  EdgesLeftOut,
  LongSequence,
  LooksTied,
  MicroBatchCopies,
  NoLoss,
  OneRankGraph,
  OtherArchive,
  TextModelOnly,
  DefaultSize,
  NoAttention,
  ImagePatches,
  TimesDisagree,
  UnboundDim,
  UnknownAttribute,
  UnknownModelType,
  UnknownOp,
  UnknownShape,

  // Opening and writing a launch
  LaunchAssumed,
  LaunchModelDiffers,
  LaunchNotModelled,
  LaunchNotStated,
  LaunchRead,
  LaunchRefused,
  LaunchSecret,
  LaunchUnknownSetting,

  // A measured run
  HeavyStage,
  LongUpdate,
  OrderDiffers,
  Pauses,
  PredictionOff,
  RanOutOfMemory,
  RunIncomplete,
  RunInferred,
  SlowRank,
  SlowTransfers,

  // Choosing strategies and a cut
  BadStrategy,
  NoCutFits,
  NoPins,
  NoStrategiesFit,
  OddVocabulary,
  SearchNotProved,
  StaleCut,
  StalePlan,

  // Checking a plan
  BackwardEdge,
  Deadlock,
  EmptyStage,
  FewMicroBatches,
  LaunchDiffers,
  NoFp8,
  NoLayers,
  NoParameters,
  OddHardware,
  OutOfMemory,
  SharedParameter,
  SkipsStages,
  SplitGroup,
  TightMemory,
  UnusedOption,

  // Holding a plan to a trainer's rules
  TrainerBorderReshape,
  TrainerCut,
  TrainerEmptyStage,
  TrainerFirstStage,
  TrainerFrozen,
  TrainerHoldsWhole,
  TrainerMicroBatches,
  TrainerModel,
  TrainerNestedLabels,
  TrainerOwnSplit,
  TrainerRecompute,
  TrainerSchedule,
  TrainerSequenceParallel,
  TrainerSetting,
  TrainerSharding,
  TrainerSkip,
  TrainerTiedWeight,
  TrainerUnlabelled,
  TrainerZero,
};

/// "out-of-memory" and so on. Scripts rely on these, so they never change.
std::string_view name_of(Code code);

}  // namespace stagecut
