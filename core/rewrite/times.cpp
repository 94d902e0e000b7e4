#include "core/rewrite/times.h"

#include <numeric>
#include <unordered_set>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/ops/registry.h"
#include "core/rewrite/times_table.h"

namespace stagecut {
namespace {

struct TimedNodes {
  const TimedRow* row = nullptr;
  Match match;
};

/// A node's weight when a scope's time is shared out: the larger of its bytes and its FLOPs counted as bytes. This
/// roofline needs no hardware, since only the ratios within one scope matter.
double share_of_time(const Graph& graph, NodeId id) {
  constexpr double kFlopsPerByte = 150;  // a round figure for a GPU's peak FLOP/s over its memory's bytes/s
  if (graph[id].derived) return 0;
  const OpDef& def = def_of(graph[id]);
  const Call call = call_of(graph, id);
  const Work work = work_of(def, call);
  double bytes = work.extra_bytes;
  for (const Types* types : {&call.inputs, &call.outputs}) {
    for (const Type& type : *types) bytes += type.bytes();
  }
  if (def.traffic == Traffic::Alias || def.traffic == Traffic::None) bytes = 0;
  return 1 + std::max(bytes, work.product.flops() * work.useful_share / kFlopsPerByte);
}

/// Innermost first. Of two rows that are equally deep, one without `*` comes first, and then the later one.
std::vector<TimedNodes> match_rows(const Graph& graph, const std::vector<TimedRow>& rows) {
  std::vector<TimedNodes> matches;
  for (const TimedRow& row : rows) {
    const bool is_total = contains(Strings{"total", "sum"}, lower(row.target)) && !graph.find_node(row.target) &&
                          !graph.find_scope(row.target);
    if (is_total) continue;
    // "layers.*" also spells everything inside the layers, which is not meant.
    std::unordered_set<int> covered;
    for (Match& match : within(fmt::format("row {}", row.row), [&] { return match_name(graph, row.target); })) {
      if (match.nodes.empty() || covered.contains(match.nodes[0].index)) continue;
      for (const NodeId node : match.nodes) covered.insert(node.index);
      matches.push_back({&row, std::move(match)});
    }
  }
  std::ranges::stable_sort(matches, {}, [](const TimedNodes& timed) {
    return std::tuple(-timed.match.depth, contains(timed.row->target, '*'), -timed.row->row);
  });
  return matches;
}

}  // namespace

void apply_times(Graph& graph, std::string_view csv) {
  constexpr int kMostDoubts = 10;
  const auto [rows, doubts] = parse_times(csv);
  for (const std::string& doubt : doubts | std::views::take(kMostDoubts))
    graph.problems.push_back({Severity::Warning, Code::TimesDisagree, "In the measured times: " + doubt});
  // Inner rows come first, so an outer row shares out only what they leave, among the nodes that they do not cover.
  Table<NodeId, bool> timed(graph.nodes.size());
  Strings exceeded;
  for (const auto& [row, match] : match_rows(graph, rows)) {
    double forward_s = row->forward_s;
    double backward_s = row->backward_s;
    std::vector<NodeId> rest;
    for (const NodeId node : match.nodes) {
      if (!timed[node]) {
        rest.push_back(node);
        continue;
      }
      forward_s -= graph[node].notes.measured->forward_s;
      backward_s -= graph[node].notes.measured->backward_s;
    }
    if (!rest.empty() && std::min(forward_s, backward_s) < -1e-9) intern(exceeded, row->target);
    const std::vector<double> shares = mapped(rest, [&](NodeId node) { return share_of_time(graph, node); });
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    for (int i = 0; i < length(rest); ++i) {
      const double share = total > 0 ? shares[i] / total : 1.0 / length(rest);
      std::optional<Measured>& measured = graph.nodes[rest[i]].notes.measured;
      if (!measured) measured = Measured{};
      measured->forward_s = share * std::max(forward_s, 0.0);
      measured->backward_s = share * std::max(backward_s, 0.0);
      timed[rest[i]] = true;
    }
  }
  if (exceeded.empty()) return;
  graph.problems.push_back(
      {Severity::Warning, Code::TimesDisagree,
       fmt::format(
           "The measured times inside {} add up to more than the time given for the whole. The inner ones are used.",
           listed(exceeded))});
}

}  // namespace stagecut
