#include "core/picture/holdings.h"

#include <map>
#include <set>

#include "core/base/lists.h"

namespace stagecut {
namespace {

/// What each of a stage's pieces holds between passes when together they hold most.
std::map<PieceId, double> activations_at_peak(const Solution& solution, StageId stage) {
  const std::vector<Action>& order = solution.plan.setup.schedule->orders[stage];
  const auto change = [&](const Action& action) {
    return solution.analysis->pieces[action.piece].memory.change_bytes(action.pass);
  };
  double level = 0;
  double peak = 0;
  int actions = 0;
  for (int i = 0; i < length(order); ++i) {
    level += change(order[i]);
    if (level <= peak) continue;
    peak = level;
    actions = i + 1;
  }
  std::map<PieceId, double> held;
  for (const Action& action : std::span(order).first(actions)) held[action.piece] += change(action);
  return held;
}

/// What a piece's nodes keep for the backward pass of one micro-batch. A tensor that several segments keep is charged
/// to the first.
std::vector<Holding> kept_on(const Solution& solution, PieceId piece) {
  const Flow& flow = solution.costs->flow;
  std::vector<Holding> kept;
  std::set<VersionId> counted_already;
  for (const Portion& portion : solution.analysis->pieces[piece].portions) {
    const SegmentMemory& memory = portion.cost->memory;
    std::vector<double> bytes = memory.saved_by;
    for (int i = 0; i < length(memory.ports); ++i) {
      const PortMemory& port = memory.ports[i];
      if (port.kept_by >= 0 && counted_already.insert(flow.versions[portion.ports(flow)[i].version].storage).second)
        bytes[port.kept_by] += port.bytes;
    }
    for (int place = 0; place < length(bytes); ++place) {
      if (bytes[place] > 0) kept.push_back({piece, portion.node(flow, place), {}, bytes[place]});
    }
  }
  return kept;
}

/// Each parameter or constant is charged to its first reader on the stage.
void add_weights(std::vector<Holding>& holdings, const Solution& solution, StageId stage) {
  const Flow& flow = solution.costs->flow;
  const DeviceKind device = solution.plan.setup.cluster.stages[stage].kind;
  std::set<TensorId> seen;
  for (const PieceId piece : solution.analysis->stages[stage].pieces) {
    for (const Portion& portion : solution.analysis->pieces[piece].portions) {
      for (const OperationId id : portion.operations(flow)) {
        for (const VersionId input : flow.operations[id].inputs) {
          const Version& version = flow.versions[input];
          const UpdateCost* update = version.maker ? nullptr : solution.costs->update(version.tensor, device);
          if (update != nullptr && seen.insert(version.tensor).second)
            holdings.push_back({piece, flow.operations[id].node, version.tensor, update->state.total()});
        }
      }
    }
  }
}

/// A profile states what each node holds, and names no weights.
void add_profiled(std::vector<Holding>& holdings, const Solution& solution, PieceId piece) {
  for (const Portion& portion : solution.analysis->pieces[piece].portions) {
    for (int place = 0; place < length(portion.cost->operations) && portion.cost->resident_bytes > 0; ++place) {
      if (const double bytes = portion.cost->operations[place].state_bytes; bytes > 0)
        holdings.push_back({piece, portion.node(solution.costs->flow, place), {}, bytes});
    }
  }
}

}  // namespace

std::vector<Holding> holdings_of(const Solution& solution, StageId stage) {
  std::vector<Holding> holdings;
  add_weights(holdings, solution, stage);
  for (const auto& [piece, bytes] : activations_at_peak(solution, stage)) {
    const double saved_bytes = solution.analysis->pieces[piece].memory.saved_bytes;
    if (saved_bytes <= 0 || bytes <= 0) continue;
    for (Holding holding : kept_on(solution, piece)) {
      holding.bytes *= bytes / saved_bytes;  // the micro-batches in flight
      holdings.push_back(holding);
    }
  }
  for (const PieceId piece : solution.analysis->stages[stage].pieces) add_profiled(holdings, solution, piece);
  return holdings;
}

}  // namespace stagecut
