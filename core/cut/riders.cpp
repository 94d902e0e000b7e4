#include "core/cut/riders.h"

#include "core/base/lists.h"

namespace stagecut {
namespace {

/// For each unit, itself or the neighbour that it rides with.
std::vector<int> find_hosts(const Partitioning& problem) {
  std::vector<std::vector<int>> neighbours = problem.successors;
  for (int unit = 0; unit < problem.units(); ++unit) {
    for (const int successor : problem.successors[unit]) neighbours[successor].push_back(unit);
  }
  std::vector<bool> is_idle = mapped(problem.weights, [](const Weight& weight) { return weight.load == 0; });
  for (const Tie& tie : problem.ties) {
    for (const int unit : tie.units) is_idle[unit] = is_idle[unit] && tie.first.load == 0;
  }
  return mapped(indices(problem.units()), [&](int unit) {
    const int host = neighbours[unit].size() == 1 ? neighbours[unit].front() : unit;
    return is_idle[unit] && neighbours[host].size() > 1 && problem.ranges[host] == problem.ranges[unit] ? host : unit;
  });
}

}  // namespace

WithoutRiders merge_riders(const Partitioning& problem) {
  const std::vector<int> hosts = find_hosts(problem);
  WithoutRiders merged{{.ties = problem.ties,
                        .in_flight = problem.in_flight,
                        .capacity_bytes = problem.capacity_bytes,
                        .devices = problem.devices},
                       hosts};
  Partitioning& smaller = merged.problem;
  for (int unit = 0; unit < problem.units(); ++unit) {
    if (hosts[unit] != unit) continue;
    merged.unit_of[unit] = length(smaller.ranges);
    smaller.ranges.push_back(problem.ranges[unit]);
  }
  for (int unit = 0; unit < problem.units(); ++unit) merged.unit_of[unit] = merged.unit_of[hosts[unit]];

  smaller.weights.resize(smaller.ranges.size());
  smaller.successors.resize(smaller.ranges.size());
  for (int unit = 0; unit < problem.units(); ++unit) {
    const int into = merged.unit_of[unit];
    smaller.weights[into] = smaller.weights[into] + problem.weights[unit];
    for (const int successor : problem.successors[unit]) {
      if (merged.unit_of[successor] != into) smaller.successors[into].push_back(merged.unit_of[successor]);
    }
  }
  for (Tie& tie : smaller.ties) {
    for (int& unit : tie.units) unit = merged.unit_of[unit];
    sort_unique(tie.units);
  }
  return merged;
}

}  // namespace stagecut
