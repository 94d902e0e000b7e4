#include "core/cut/stretches.h"

#include <cmath>
#include <map>

#include "core/analysis/ledger.h"
#include "core/analysis/pass_times.h"
#include "core/base/lists.h"
#include "core/cut/payers.h"

namespace stagecut {
namespace {

constexpr int kMostStretches = 60'000;
constexpr int kMostPricedPortions = 150'000;
constexpr int kMostFragments = 600;

/// Prices stretches with the analysis's own ledger and pass times.
class StretchPricer {
 public:
  StretchPricer(const Plan& plan, const Costs& costs, const Units& units, bool alike_recomputation)
      : plan_(plan),
        setup_(plan.setup),
        costs_(costs),
        flow_(costs.flow),
        units_(units),
        payers_(payers_of(flow_.graph, units)),
        is_alone_(setup_.pieces() == setup_.stages),
        alike_recomputation_(alike_recomputation),
        segments_of_(units.count()),
        stored_by_(units.count()),
        crossing_(units.count() + 1),
        ledger_(flow_) {
    for (const SegmentId id : flow_.segments.ids()) add_segment(id);
    for (const TensorId id : flow_.graph.tensors.ids()) add_tensor(id);
  }

  bool is_out_of_work() const { return portions_priced_ > kMostPricedPortions || length(fragments_) > kMostFragments; }

  /// Lower bounds for the units from `start` up to `end`, if they are this piece. All terms but kBlocks are filled in.
  Terms terms_of(PieceId piece, int start, int end) {
    const DeviceKind device = setup_.cluster.stages[setup_.stage_of(piece)].kind;
    Terms terms =
        with_its_stage(contents(device, start, end, wanted_recomputed_layers(plan_, piece)), piece, start, end);
    if (plan_.request.recompute != Recompute::Auto || !plan_.request.recompute_layers.empty() || !setup_.training)
      return terms;

    // Under `--recompute auto` the number of recomputed layers depends on the rest of the cut. To stay lower bounds,
    // the times count only the layers that must be recomputed for certain, and the bytes are the lesser of recomputing
    // none and recomputing all.
    const auto recomputing = [&](int layers) {
      return with_its_stage(contents(device, start, end, layers), piece, start, end);
    };
    const int all = length(layers_in(segments_in(start, end)));
    const Terms frugal = recomputing(all);
    const Terms plain = terms;
    if (is_alone_ && !alike_recomputation_) {
      const auto is_too_few = [&](int layers) {
        return peak_alone(recomputing(layers), piece) > setup_.cluster.stages[setup_.stage_of(piece)].roomy_bytes;
      };
      const std::vector<int> counts = indices(all);
      terms = recomputing(static_cast<int>(std::ranges::partition_point(counts, is_too_few) - counts.begin()));
    }
    for (int term = kFixed; term < kSquaredLoad; ++term) terms[term] = std::min(plain[term], frugal[term]);
    return terms;
  }

 private:
  struct Stored {
    TensorId tensor;
    int earlier_payer = -1;  ///< the last unit before this one that reads it too
  };

  void add_segment(SegmentId id) {
    std::map<int, int> paid;  // how many operations each unit pays for
    for (const OperationId operation : flow_.segments[id].operations()) {
      std::vector<int> units = payers_of(payers_, flow_.operations[operation]);
      sort_unique(units);
      for (const int unit : units) ++paid[unit];
    }
    owners_.add(-1);
    for (const auto& [unit, count] : paid) {
      segments_of_[unit].push_back(id);
      if (count == flow_.segments[id].size && owners_[id] < 0) owners_[id] = unit;
    }
  }

  void add_tensor(TensorId id) {
    const Tensor& tensor = flow_.graph[id];
    std::vector<int> readers = payers_of_all(payers_, tensor.consumers);
    sort_unique(readers);
    for (int i = 0; costs_.update(id) != nullptr && i < length(readers); ++i)
      stored_by_[readers[i]].push_back({id, i > 0 ? readers[i - 1] : -1});
    // Only what the next unit reads is sure to go from the one piece to the next.
    const int maker = tensor.producer ? units_.of[tensor.producer] : kNoUnit;
    if (maker != kNoUnit && contains(readers, maker + 1)) crossing_[maker + 1].push_back(id);
  }

  std::vector<SegmentId> segments_in(int start, int end) const {
    std::vector<SegmentId> segments;
    for (int unit = start; unit < end; ++unit) append(segments, segments_of_[unit]);
    sort_unique(segments);
    return segments;
  }

  std::vector<int> layers_in(const std::vector<SegmentId>& segments) const {
    std::vector<int> layers = mapped(segments, [&](SegmentId id) { return flow_.segments[id].layer; });
    std::erase(layers, -1);
    sort_unique(layers);
    return layers;
  }

  /// The passes and their memory, which do not depend on the piece.
  const Terms& contents(DeviceKind device, int start, int end, int recomputed) {
    const auto [entry, is_new] = contents_.try_emplace({device, start, end, recomputed});
    if (!is_new) return entry->second;
    const auto is_inside = [&](int unit) { return unit >= start && unit < end; };
    const std::vector<SegmentId> segments = segments_in(start, end);
    std::vector<int> layers = layers_in(segments);
    layers.resize(std::min(length(layers), recomputed));
    const std::vector<Portion> portions = mapped(segments, [&](SegmentId id) {
      const Mode mode = mode_of(plan_, flow_.segments[id], layers);
      if (is_inside(owners_[id])) return Portion{id, mode, costs_.segment(id, mode, device)};
      std::vector<OperationId> operations = flow_.segments[id].operations();
      std::erase_if(operations, [&](OperationId each) {
        return std::ranges::none_of(payers_of(payers_, flow_.operations[each]), is_inside);
      });
      return portion_of(setup_, costs_, device, mode, std::move(operations), fragments_);
    });
    portions_priced_ += length(portions);

    Terms& terms = entry->second;
    const PieceMemory memory = ledger_.memory_of(portions);
    for (const Pass pass : kPasses) {
      terms[static_cast<int>(pass)] = time_of_pass(setup_.cluster.kinds[device], portions, pass).seconds();
      terms[kRise + static_cast<int>(pass)] = memory.rise_bytes[pass];
    }
    terms[kSaved] = memory.saved_bytes;
    terms[kDeferred] = memory.deferred_bytes;
    const double load_s = terms[static_cast<int>(Pass::Forward)] + terms[static_cast<int>(Pass::Backward)];
    terms[kSquaredLoad] = load_s * load_s;
    for (const Portion& portion : portions) terms[kFixed] += portion.cost->resident_bytes;
    return terms;
  }

  /// Adds what depends on where the piece is: its parameters' state and update, and its transfers.
  Terms with_its_stage(Terms terms, PieceId piece, int start, int end) {
    const Terms& state = state_of(piece, start, end);
    terms[kFixed] += state[kFixed];
    terms[kGradientSum] = state[kGradientSum];
    terms[kUpdate] = state[kUpdate];
    if (end < units_.count()) std::tie(terms[kSendAhead], std::ignore, terms[kBuffers]) = crossing(piece, end);
    if (start > 0) {
      const auto [ahead_s, back_s, bytes] = crossing(piece.previous(), start);
      terms[kSendBack] = back_s;
      terms[kBuffers] += bytes;
    }
    if (flow_.rules.crosses_micro_batches()) terms[kBuffers] += terms[kSaved];
    return terms;
  }

  /// The state and the update of a stretch's weights. A stage holds a weight once, so one that an earlier piece reads
  /// too counts only if that piece must be on another stage. Overlap is taken to hide all that it can.
  const Terms& state_of(PieceId piece, int start, int end) {
    const StageId stage = setup_.stage_of(piece);
    const StageId first_stage = setup_.stage_of(PieceId{0});
    const DeviceKind device = setup_.cluster.stages[stage].kind;
    const auto [entry, is_new] = states_.try_emplace({device, start, end, stage == first_stage});
    const double hidden = setup_.habits.overlap.replica ? 1 - setup_.cluster.kinds[device].overlap_cost : 0;
    for (int unit = start; is_new && unit < end; ++unit) {
      for (const Stored& stored : stored_by_[unit]) {
        const bool is_elsewhere = is_alone_ || (stored.earlier_payer == 0 && stage != first_stage);
        if (stored.earlier_payer >= start || (stored.earlier_payer >= 0 && !is_elsewhere)) continue;
        const UpdateCost& update = *costs_.update(stored.tensor, device);
        entry->second[kFixed] += update.state.total();
        entry->second[kGradientSum] += (1 - hidden) * update.reduction_s();
        entry->second[kUpdate] += update.optimizer_s + ((1 - hidden) * update.gather_s());
      }
    }
    return entry->second;
  }

  /// The times of the transfers after a piece that ends at `place`, ahead and back, and their buffers.
  std::tuple<double, double, double> crossing(PieceId piece, int place) {
    const auto [entry, is_new] = crossings_.try_emplace({piece, place});
    auto& [ahead_s, back_s, bytes] = entry->second;
    const StageId from = setup_.stage_of(piece);
    const StageId to = setup_.stage_of(piece.next());
    if (!is_new || setup_.stages == 1) return entry->second;
    for (const TensorId id : crossing_[place]) {
      const SendCost cost = price_send(flow_, setup_, id, from, to);
      ahead_s += from == to ? 0 : cost.one_way_s;
      back_s += from == to || !cost.returns_gradient ? 0 : cost.one_way_s;
      bytes += cost.buffer_bytes;
    }
    return entry->second;
  }

  /// The peak memory of a stage that holds only this piece.
  double peak_alone(const Terms& terms, PieceId piece) {
    Table<PieceId, PieceMemory> memory(piece.index + 1);
    memory[piece] = {terms[kSaved], terms[kDeferred]};
    for (const Pass pass : kPasses) memory[piece].rise_bytes[pass] = terms[kRise + static_cast<int>(pass)];
    const double extra_bytes = costs_.calibration.extra_bytes_on(setup_.stage_of(piece).index, setup_.stages);
    const Memory fixed{.weights = terms[kFixed], .buffers = terms[kBuffers] + extra_bytes};
    return with_activations(fixed, setup_.schedule->orders[setup_.stage_of(piece)], memory).peak();
  }

  const Plan& plan_;
  const Setup& setup_;
  const Costs& costs_;
  const Flow& flow_;
  const Units& units_;
  Payers payers_;
  bool is_alone_;  ///< each piece has its stage to itself
  bool alike_recomputation_;
  Table<SegmentId, int> owners_;  ///< a unit that pays for all of it, or -1
  std::vector<std::vector<SegmentId>> segments_of_;
  std::vector<std::vector<Stored>> stored_by_;
  std::vector<std::vector<TensorId>> crossing_;  ///< by the unit that they go to
  PieceLedger ledger_;
  FragmentCache fragments_;
  std::map<std::tuple<DeviceKind, int, int, int>, Terms> contents_;
  std::map<std::tuple<DeviceKind, int, int, bool>, Terms> states_;
  std::map<std::pair<PieceId, int>, std::tuple<double, double, double>> crossings_;
  int portions_priced_ = 0;
};

/// The stretches that the locks allow, that leave no piece empty, and that a step of `step_s` has time for. A stage
/// runs every micro-batch, so neither a piece nor the rest of the chain for each stage that is left may take more than
/// step_s / micro-batches. A piece can start only where the one before can end.
std::vector<Stretch> unpriced_stretches(const Setup& setup, const Units& units, const Values& loads, double step_s) {
  const int pieces = setup.pieces();
  const int count = units.count();
  const double most = step_s / setup.micro_batches;
  Values before = {0};
  for (const double load : loads) before.push_back(before.back() + load);
  std::vector<Stretch> stretches;
  std::vector<bool> starts(count + 1);
  starts[0] = true;
  for (int piece = 0; piece < pieces; ++piece) {
    const int later = pieces - 1 - piece;
    std::vector<bool> ends(count + 1);
    for (int start = 0; start < count && length(stretches) <= kMostStretches; ++start) {
      for (int end = start + 1; starts[start] && end + later <= count && before[end] - before[start] <= most; ++end) {
        if (units.ranges[end - 1].first > piece || units.ranges[start].last < piece) break;
        const bool rest_fits =
            later == 0 ? end == count : before[count] - before[end] <= std::min(later, setup.stages) * most;
        if (!rest_fits || (end < count && units.ranges[end].last <= piece)) continue;
        stretches.push_back({piece, start, end});
        ends[end] = true;
      }
    }
    starts = std::move(ends);
  }
  return stretches;
}

/// For each place in the chain, the blocks before it. A unit counts as its load over the median load, rounded down
/// unless the fraction is at least kLeastShare. So a usual layer is one block, and a light embedding none. Any whole
/// numbers would give true bounds, and those that follow the loads give tight ones.
Values blocks_before(const Values& loads) {
  constexpr double kLeastShare = 0.75;
  constexpr double kMostBlocks = 8;
  Values sorted = loads;
  std::ranges::sort(sorted);
  const double typical = std::max(sorted[sorted.size() / 2], 1e-300);
  Values before = {0};
  for (const double load : loads)
    before.push_back(before.back() + std::min(std::floor((load / typical) + 1 - kLeastShare), kMostBlocks));
  return before;
}

}  // namespace

std::optional<std::vector<Stretch>> list_stretches(const Plan& plan, const Costs& costs, const Units& units,
                                                   const Values& loads, bool alike_recomputation, double step_s) {
  std::vector<Stretch> stretches = unpriced_stretches(plan.setup, units, loads, step_s);
  if (length(stretches) > kMostStretches) return std::nullopt;
  StretchPricer pricer(plan, costs, units, alike_recomputation);
  const Values blocks = blocks_before(loads);
  for (Stretch& stretch : stretches) {
    stretch.terms = pricer.terms_of(PieceId{stretch.piece}, stretch.start, stretch.end);
    stretch.terms[kBlocks] = blocks[stretch.end] - blocks[stretch.start];
    if (pricer.is_out_of_work()) return std::nullopt;
  }
  return stretches;
}

}  // namespace stagecut
