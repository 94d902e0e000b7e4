#include "core/program/collectives.h"

#include <map>

#include "core/analysis/pass_times.h"
#include "core/analysis/shares.h"
#include "core/base/lists.h"
#include "core/graph/queries.h"

namespace stagecut {
namespace {

/// The same for a node and its like in other layers.
std::string place_of(const Graph& graph, NodeId id) {
  std::string name = display_name(graph, id);
  if (graph[id].layer < 0) return name;
  const std::string& layer = graph[graph.layers[graph[id].layer]].path;
  if (name.starts_with(layer + '.')) return name.substr(layer.size() + 1);
  const std::string& scope = graph[graph[id].scope].path;
  return scope.size() > layer.size() ? scope.substr(layer.size() + 1) + ", " + graph[id].op : graph[id].op;
}

class CollectiveList {
 public:
  CollectiveList(const Setup& setup, const Flow& flow, const Analysis& analysis)
      : setup_(setup), flow_(flow), analysis_(analysis), counts_(count_passes(*setup.schedule)) {}

  std::vector<Collective> run() && {
    for (const PieceId piece : setup_.piece_ids()) {
      for (const Pass pass : kPasses) {
        if (counts_[piece][pass] > 0) add_pass(piece, pass);
      }
    }
    for (const Transfer& transfer : analysis_.transfers) add_sends(transfer);
    for (const StageId stage : setup_.stage_ids()) {
      for (const auto& [part, place] : {std::pair{UpdatePart::Reduction, "gradients"},
                                        {UpdatePart::TiedSum, "a tied weight's gradient"},
                                        {UpdatePart::Gather, "updated weights"}}) {
        for (const TrafficSpan& span : analysis_.stages[stage].traffic_of(part)) add(span, stage, place, NodeId{}, 1);
      }
    }
    std::ranges::stable_sort(list_, std::greater(), &Collective::total_s);
    return std::move(list_);
  }

 private:
  void add(const TrafficSpan& span, StageId stage, const std::string& place, NodeId node, int count) {
    if (span.seconds == 0) return;
    const auto [entry, is_new] =
        rows_.try_emplace({stage, pass_name(span.phase), span.op, span.parallelism, span.bytes, place}, length(list_));
    if (is_new) list_.push_back({span.op, span.parallelism, span.phase, stage, span.level, place, node, span.bytes});
    Collective& collective = list_[entry->second];
    collective.count += count;
    collective.total_s += count * span.seconds;
    collective.exposed_s += count * span.waited_s;
  }

  void add_pass(PieceId id, Pass pass) {
    const PieceFigures& piece = analysis_.pieces[id];
    const QueuedTraffic queued = queued_traffic(piece.portions, pass);
    for (const Portion& portion : piece.portions) {
      for (TrafficSpan span : portion.cost->passes[pass].traffic) {
        if (span.queued) {
          const Backlog& backlog = span.phase == Phase::WeightGrad ? queued.scatters : queued.gathers;
          const double waited_s = exposed_s(setup_.cluster.hardware(piece.stage), backlog.total_s(), backlog.left_s());
          span.waited_s = span.seconds * waited_s / backlog.total_s();
        }
        const NodeId node = portion.node(flow_, span.operation);
        const bool in_layer = flow_.segments[portion.segment].layer >= 0;
        add(span, piece.stage, span.bucket && in_layer ? "a layer's weights" : place_of(flow_.graph, node), node,
            counts_[id][pass]);
      }
    }
  }

  void add_sends(const Transfer& transfer) {
    if (transfer.parameter) return;
    const StageId from = setup_.stage_of(transfer.from_piece);
    const StageId to = setup_.stage_of(transfer.to_piece);
    const auto send = [&](Phase phase, StageId sender, double seconds) {
      add({.op = "Send",
           .phase = phase,
           .parallelism = Parallelism::Pipeline,
           .level = link_level(setup_, from, to),
           .bytes = transfer.bytes,
           .seconds = seconds,
           .waited_s = setup_.habits.overlap.pipeline ? 0 : seconds},
          sender, phase == Phase::Forward ? "activations" : "their gradients", transfer.reader, setup_.micro_batches);
    };
    send(Phase::Forward, from, transfer.forward_s);
    send(Phase::InputGrad, to, transfer.backward_s);
  }

  const Setup& setup_;
  const Flow& flow_;
  const Analysis& analysis_;
  Table<PieceId, PerPass<int>> counts_;
  std::map<std::tuple<StageId, std::string_view, std::string, Parallelism, double, std::string>, int> rows_;
  std::vector<Collective> list_;
};

}  // namespace

std::vector<Collective> collectives_of(const Setup& setup, const Costs& costs, const Analysis& analysis) {
  return CollectiveList(setup, costs.flow, analysis).run();
}

std::vector<SharedCollective> across_stages(const std::vector<Collective>& collectives) {
  std::vector<SharedCollective> shared;
  std::map<std::tuple<std::string_view, std::string, Parallelism, double, std::string>, int> rows;
  for (const Collective& each : collectives) {
    const auto [entry, is_new] =
        rows.try_emplace({pass_name(each.phase), each.op, each.parallelism, each.bytes, each.place}, length(shared));
    if (is_new) shared.push_back({each});
    shared[entry->second].stages.push_back(each.stage);
  }
  for (SharedCollective& each : shared) sort_unique(each.stages);
  return shared;
}

}  // namespace stagecut
