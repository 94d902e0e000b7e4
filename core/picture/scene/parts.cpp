#include "core/picture/scene/parts.h"

#include <queue>

#include "core/base/lists.h"

namespace stagecut {
namespace {

/// For the place before each part, how many nodes have a result that crosses it. A node adds 1 after its own part and
/// takes 1 away after its last reader's, so that a running sum gives the counts.
std::vector<int> crossings(const Graph& graph, std::span<const Part> parts, Table<NodeId, int>& part_of) {
  for (int i = 0; i < length(parts); ++i) {
    for (const NodeId node : parts[i].nodes) part_of[node] = i;
  }
  std::vector<int> widths(parts.size() + 1);
  for (int i = 0; i < length(parts); ++i) {
    for (const NodeId node : parts[i].nodes) {
      int last = i;
      graph.for_consumers(node, [&](NodeId consumer) { last = std::max(last, part_of[consumer]); });
      ++widths[i + 1];
      --widths[last + 1];
      part_of[node] = -1;
    }
  }
  for (int i = 1; i < length(widths); ++i) widths[i] += widths[i - 1];
  return widths;
}

/// The shortest period with which the parts repeat, allowing one pair in eight to differ. 0 if there is none.
int period_of(const Graph& graph, std::span<const Part> parts) {
  const auto likeness = mapped(parts, [&](const Part& part) { return likeness_of(graph, part); });
  // In a long graph, blocks of a few operators would be too many.
  for (int period = length(parts) > 2000 ? 8 : 3; period <= std::min(256, length(parts) / 3); ++period) {
    const int pairs = length(parts) - period;
    int misses = 0;
    for (int i = 0; i < pairs && misses * 8 <= pairs; ++i) misses += likeness[i] != likeness[i + period] ? 1 : 0;
    if (misses * 8 <= pairs) return period;
  }
  return 0;
}

}  // namespace

// A topological sort of whole parts. The part with the earliest node that has not run goes next if it is ready, and
// otherwise another that is ready. If none is, the parts form a cycle: the earliest node's part then runs as far as it
// can, and its rest comes later as a part of its own. `part_of` is reset as nodes run, so -1 also means "has run".
std::vector<Part> in_running_order(const Graph& graph, const std::vector<Part>& parts, Table<NodeId, int>& part_of) {
  std::vector<NodeId> all;
  for (int i = 0; i < length(parts); ++i) {
    for (const NodeId node : parts[i].nodes) part_of[node] = i;
    append(all, parts[i].nodes);
  }
  std::ranges::sort(all);
  std::vector<int> waiting(parts.size());  // edges from other parts' nodes that have not run
  for (const NodeId node : all) {
    graph.for_consumers(node, [&](NodeId consumer) {
      if (part_of[consumer] >= 0 && part_of[consumer] != part_of[node]) ++waiting[part_of[consumer]];
    });
  }
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int i = 0; i < length(parts); ++i) {
    if (waiting[i] == 0) ready.push(i);
  }

  std::vector<Part> result;
  std::vector<size_t> done(parts.size());
  const auto run_while_possible = [&](int index) {
    Part call{.scope = parts[index].scope};
    for (; done[index] < parts[index].nodes.size(); ++done[index]) {
      const NodeId node = parts[index].nodes[done[index]];
      bool blocked = false;
      graph.for_producers(node, [&](NodeId producer) { blocked = blocked || part_of[producer] >= 0; });
      if (blocked) break;
      call.nodes.push_back(node);
      part_of[node] = -1;
      graph.for_consumers(node, [&](NodeId consumer) {
        const int other = part_of[consumer];
        if (other >= 0 && other != index && --waiting[other] == 0) ready.push(other);
      });
    }
    if (!call.nodes.empty()) result.push_back(std::move(call));
  };
  for (const NodeId earliest : all) {
    while (part_of[earliest] >= 0) {
      // With no whole part ready there is a cycle, which the earliest node can always break.
      const int index = ready.empty() || waiting[part_of[earliest]] == 0 ? part_of[earliest] : ready.top();
      if (!ready.empty() && ready.top() == index) ready.pop();
      run_while_possible(index);
    }
  }
  return result;
}

std::vector<Part> in_stretches(const Graph& graph, std::span<const Part> parts, bool seek_period,
                               Table<NodeId, int>& part_of) {
  const std::vector<int> widths = crossings(graph, parts, part_of);
  const auto narrowest = [&](int from, int to) {
    return static_cast<int>(std::min_element(widths.begin() + from, widths.begin() + to) - widths.begin());
  };
  const int count = length(parts);
  const int period = seek_period ? period_of(graph, parts) : 0;
  // Periods start where the fewest edges cross, judged in the middle of the list.
  const int phase = period > 0 ? narrowest(count / 2, (count / 2) + period) % period : 0;
  // Without a period, a stretch ends at the narrowest place between 2/3 and 4/3 of this length.
  const int usual = std::max(24, count / 24);
  std::vector<Part> result;
  for (int start = 0, end = 0; start < count; start = end) {
    if (period > 0) {
      end = std::min(count, start == 0 && phase > 0 ? phase : start + period);
    } else {
      end = start + (usual * 3 / 2) >= count ? count : narrowest(start + (usual * 2 / 3), start + (usual * 4 / 3));
    }
    result.push_back(merged(parts.subspan(start, end - start)));
    result.back().repeats = period > 0;
  }
  return result;
}

bool reads_a_matrix(const Graph& graph, NodeId node) {
  return std::ranges::any_of(graph[node].inputs, [&](TensorId input) {
    const auto is_long = [](int64_t extent) { return extent > 1; };
    return graph[input].is_weight() && std::ranges::count_if(graph[input].type.shape, is_long) >= 2;
  });
}

Part merged(std::span<const Part> parts) {
  if (parts.size() == 1) return parts.front();
  Part whole;
  for (const Part& part : parts) append(whole.nodes, part.nodes);
  std::ranges::sort(whole.nodes);
  return whole;
}

uint64_t likeness_of(const Graph& graph, const Part& part) {
  // Only a module's nodes with weights count, if it has any: a first layer often also computes a mask for the others,
  // and should fold with them all the same.
  uint64_t of_all = 0;
  uint64_t of_weighted = 0;
  for (const NodeId node : part.nodes) {
    // Each form is scrambled with SplitMix64's constants and then summed, so the order of the nodes does not count.
    uint64_t hash = (graph[node].form + uint64_t{1}) * 0x9E3779B97F4A7C15;
    hash = (hash ^ (hash >> 29)) * 0xBF58476D1CE4E5B9;
    of_all += hash;
    const auto is_weight = [&](TensorId input) { return graph[input].is_weight(); };
    if (part.scope && std::ranges::any_of(graph[node].inputs, is_weight)) of_weighted += hash;
  }
  return (of_weighted != 0 ? of_weighted : of_all) | 1;
}

}  // namespace stagecut
