#pragma once

#include <nlohmann/json.hpp>

#include "core/accuracy/runs.h"
#include "core/solve/explain.h"
#include "core/solve/fixes.h"

/// What several JSON results share.
namespace stagecut::results_json {

using Json = nlohmann::ordered_json;

/// An object with its `format` and `version`.
Json result(std::string_view kind);

/// A count, rounded up to an integer if it fits one. Counts are held as reals so that they cannot overflow, but scripts
/// expect whole numbers.
Json whole(double count);

Json names(const Graph& graph, const std::vector<TensorId>& tensors);
Json layer_paths(const Graph& graph, const std::vector<int>& layers);
Json problems(const std::vector<Problem>& list, const std::vector<Fix>& fixes = {});
Json strategy_fields(const StrategyView& view);

/// `strategy` holds the node's strategy_fields, which equal nodes share.
Json node(const Solution& solution, NodeId id, const Json& strategy);

Json throughput(const Throughput& figures);

/// To a tenth of a percent.
Json errors(const Errors& sizes);

}  // namespace stagecut::results_json
