#pragma once

#include <string>
#include <vector>

#include "core/picture/palette.h"
#include "core/solve/solve.h"

/// Tables and sentences that the window and the report share. Each table's first row is its header.
namespace stagecut {

/// "1924 operators, 70.6 B parameters, 80 layers", without what the model has none of.
std::string model_text(const Graph& graph);

/// "4 stages × 2 replicas × 8 shards on 64 devices (h100), 16 micro-batches, 1f1b"
std::string setup_text(const Solution& solution);

/// The samples in one step, over all replicas.
double batch_of(const Solution& solution);

/// "3.25" or "412 K".
std::string format_rate(double count);

/// "412 K tokens/s", or samples without a sequence.
std::string pace_text(const Throughput& throughput);

/// "412 K tokens/s, 486 TFLOP/s for each device, MFU 49%", without the last two if the model has no products.
std::string throughput_text(const Throughput& throughput);

/// Red if the plan does not fit, amber if it is tight or has a caveat, and otherwise green.
Color verdict_color(const Analysis& analysis, const Palette& palette);

/// The cluster's name. Empty for a profile that gives every time and size itself, since the cluster then plays no part.
std::string hardware_name(const Solution& solution);

/// A stage's first and last rank: "8-15".
std::string ranks_text(const Setup& setup, StageId stage);

/// What limits the plan: an error if it has one, its memory if that runs out, and then its time.
Strings limits_text(const Solution& solution);

/// "step 34.1 s, peak 66.0 GiB"
std::string outcome_text(const Solution& solution);

/// The problems with one code. If they are many, the first few stand for all.
struct ProblemGroup {
  std::vector<int> members;  ///< indices of the problems

  bool is_long() const { return members.size() > 4; }
  std::span<const int> leaders() const { return std::span(members).first(is_long() ? 2 : members.size()); }

  /// "10 more of this kind, on stages 2-11"
  std::string rest_text(std::span<const Problem> problems, const Setup& setup) const;
};

std::vector<ProblemGroup> group_problems(std::span<const Problem> problems);
Color severity_color(Severity severity, const Palette& palette);

/// A row for each of Analysis::transfers.
std::vector<Strings> transfer_table(const Solution& solution);
inline constexpr std::string_view kTransferAlignment = "llllrrrl";

/// Each headline figure in both plans, and its change.
std::vector<Strings> comparison_table(const Solution& solution, const Solution& baseline);

}  // namespace stagecut
