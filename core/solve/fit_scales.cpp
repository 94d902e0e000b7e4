#include "core/solve/fit_scales.h"

#include <numeric>

#include "core/base/lists.h"
#include "core/graph/queries.h"

namespace stagecut {
namespace {

constexpr int kBeforeKind = 0;
constexpr int kAfterKind = 1;

/// One measured time: of a piece, or of all of a stage's pieces if the run does not tell those apart.
struct Observation {
  double measured_s = 0;
  double estimated_s = 0;
  Values by_kind;                   ///< each kind of segment's share of the estimate
  std::vector<SegmentId> segments;  ///< those of which it has more than half

  double factor_under(const Values& factors) const {
    return std::inner_product(by_kind.begin(), by_kind.end(), factors.begin(), 0.0);
  }
};

/// Layers are of one kind if they have the same operators.
Table<SegmentId, int> kinds_of_segments(const Flow& flow) {
  std::map<std::vector<int>, int> known;
  Table<SegmentId, int> kinds;
  for (const Segment& segment : flow.segments) {
    if (segment.layer < 0) {
      kinds.add(known.empty() ? kBeforeKind : kAfterKind);
      continue;
    }
    const auto forms = mapped(nodes_under(flow.graph, flow.graph.layers[segment.layer]),
                              [&](NodeId id) { return flow.graph[id].form; });
    kinds.add(known.try_emplace(forms, kAfterKind + 1 + length(known)).first->second);
  }
  return kinds;
}

std::vector<Observation> observe(const MeasuredRun& run, const Solution& ran, const Table<SegmentId, int>& kinds,
                                 Pass pass) {
  const Analysis& analysis = *ran.analysis;
  const double passes = run.micro_batches > 0 ? 1 : ran.plan.setup.micro_batches;
  std::vector<Observation> observations;
  for (const PieceId id : run.pieces.ids()) {
    if (!run.pieces[id]) continue;
    Observation seen{(pass == Pass::Forward ? run.pieces[id]->forward : run.pieces[id]->backward) / passes, 0,
                     Values(std::ranges::max(kinds) + 1)};
    for (const PieceId piece : run.chunks > 0 ? std::vector{id} : analysis.stages[run.stage_of_piece[id]].pieces) {
      seen.estimated_s += analysis.pieces[piece].passes[pass].seconds();
      for (const Portion& portion : analysis.pieces[piece].portions) {
        const double seconds = portion.cost->passes[pass].time.seconds();
        seen.by_kind[kinds[portion.segment]] += seconds;
        if (seconds > 0 && (!portion.fragment ||
                            2 * length(portion.fragment->operations) > ran.costs->flow.segments[portion.segment].size))
          seen.segments.push_back(portion.segment);
      }
    }
    const double sum = std::reduce(seen.by_kind.begin(), seen.by_kind.end());
    for (double& share : seen.by_kind) share /= std::max(sum, 1e-300);
    if (sum > 0 && seen.measured_s > 0) observations.push_back(std::move(seen));
  }
  return observations;
}

/// A factor for each kind. It minimises the sum of the observations' squared relative errors, plus kPull x (factor -
/// 1)^2 for each kind, which decides what the run cannot. The sum is quadratic in each factor, so -gradient / curvature
/// is that factor's exact best step, and the kinds take such steps in turn.
Values fit_kinds(const std::vector<Observation>& observations, int kinds) {
  constexpr double kPull = 1e-3;
  constexpr double kLeastFactor = 0.01;
  constexpr int kRounds = 500;
  Values factors(kinds, 1);
  Values errors =
      mapped(observations, [](const Observation& seen) { return (seen.estimated_s / seen.measured_s) - 1; });
  for (int round = 0; round < kRounds; ++round) {
    for (int kind = 0; kind < kinds; ++kind) {
      const auto slope = [&](int i) {
        return observations[i].by_kind[kind] * observations[i].estimated_s / observations[i].measured_s;
      };
      double gradient = kPull * (factors[kind] - 1);
      double curvature = kPull;
      for (int i = 0; i < length(errors); ++i) {
        gradient += errors[i] * slope(i);
        curvature += slope(i) * slope(i);
      }
      const double change = std::max(-gradient / curvature, kLeastFactor - factors[kind]);
      factors[kind] += change;
      for (int i = 0; i < length(errors); ++i) errors[i] += change * slope(i);
    }
  }
  return factors;
}

}  // namespace

Calibration fit_pass_scales(const MeasuredRun& run, const Solution& ran) {
  const Flow& flow = ran.costs->flow;
  const Table<SegmentId, int> kinds = kinds_of_segments(flow);
  std::array observations = {observe(run, ran, kinds, Pass::Forward), observe(run, ran, kinds, Pass::Backward)};
  double measured_s = 0;
  double estimated_s = 0;
  for (const Observation& seen : observations | std::views::join) {
    measured_s += seen.measured_s;
    estimated_s += seen.estimated_s;
  }
  Calibration calibration{.slowness = estimated_s > 0 ? measured_s / estimated_s : 1,
                          .layers = std::vector<PassScale>(flow.graph.layers.size())};
  for (const StageId stage : run.stages.ids()) {
    if (run.stages[stage].slowness > 1) calibration.stages[stage.index] = run.stages[stage].slowness;
  }
  const auto scale_of = [&](SegmentId id) -> PassScale& {
    if (flow.segments[id].layer >= 0) return calibration.layers[flow.segments[id].layer];
    return kinds[id] == kBeforeKind ? calibration.before : calibration.after;
  };
  for (const int pass : {0, 1}) {
    const auto member = std::array{&PassScale::forward, &PassScale::backward}[pass];
    for (Observation& seen : observations[pass]) seen.estimated_s *= calibration.slowness;
    const Values factors = fit_kinds(observations[pass], std::ranges::max(kinds) + 1);
    for (const SegmentId id : kinds.ids()) scale_of(id).*member = factors[kinds[id]];
    if (flow.graph.layers.empty()) continue;
    for (const Observation& seen : observations[pass]) {
      const double rest = seen.measured_s / seen.estimated_s / seen.factor_under(factors);
      for (const SegmentId id : seen.segments) scale_of(id).*member = factors[kinds[id]] * rest;
    }
  }
  return calibration;
}

}  // namespace stagecut
