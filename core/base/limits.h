#pragma once

#include <cstddef>
#include <cstdint>

/// Bounds far above real use. Past them, input is refused at once instead of exhausting time or memory.
namespace stagecut::limits {

inline constexpr int kNodes = 2'000'000;  ///< after calls are inlined
inline constexpr int kTensors = 3'000'000;
inline constexpr int64_t kInlinedBytes = int64_t{256} << 20;  ///< of the nodes that inlining calls makes
inline constexpr int kNesting = 64;                           ///< of JSON, scopes, calls and subgraphs
inline constexpr int kRank = 32;
inline constexpr int kResults = 65'536;                    ///< of one node
inline constexpr int64_t kElements = int64_t{1} << 50;     ///< of one tensor, so that sums of bytes stay in 64 bits
inline constexpr int64_t kEvaluatedElements = 4096;        ///< larger constants keep only their shape
inline constexpr int64_t kEvaluatedTotal = 64'000'000;     ///< elements of all evaluated constants
inline constexpr int64_t kTextBytes = int64_t{512} << 20;  ///< of a JSON, CSV or other text file
inline constexpr int kLayers = 4096;                       ///< of a model built from a config
inline constexpr int kPieces = 4096;
inline constexpr int kDevices = 1 << 20;
inline constexpr int kShards = 1 << 16;
inline constexpr int kMicroBatches = 65'536;
inline constexpr int64_t kPlacements = 100'000'000;  ///< pieces x nodes
inline constexpr int64_t kWaits = 50'000'000;        ///< pairs of pieces with a transfer between them x micro-batches
inline constexpr int64_t kPasses = 2'000'000;        ///< pieces x micro-batches

inline constexpr int64_t kArchivedGraphBytes = int64_t{256} << 20;  ///< of a .pt2's model.json, once it is inflated

inline constexpr int kRecordedEvents = 50'000'000;         ///< of one trace
inline constexpr size_t kEventBytes = size_t{4} << 20;     ///< of one event
inline constexpr int64_t kTraceBytes = int64_t{16} << 30;  ///< of one trace or log, once it is inflated
inline constexpr size_t kRunFileBytes = size_t{128}
                                        << 20;  ///< of a trace without its events, or of another file of a run
inline constexpr int kRunFiles = 20'000;

inline constexpr int64_t kLaunchBytes = int64_t{4} << 20;  ///< of a launch, or of the arguments in a log
inline constexpr int kSettings = 20'000;                   ///< of a launch
inline constexpr int kSourcedFiles = 64;                   ///< of a script
inline constexpr int kScriptCommands = 1000;               ///< those with flags
inline constexpr int64_t kScriptWork = 50'000'000;         ///< letters copied while a script is followed

}  // namespace stagecut::limits
