// The tables of stages and of transfers, which would have a hundred equal rows.
#include <map>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/picture/draw_stages.h"
#include "core/picture/scene/captions.h"
#include "core/picture/summary.h"
#include "core/write/report/sections.h"

namespace stagecut {
namespace {

/// The indices of equal keys, in the order in which each first occurs.
std::vector<std::vector<int>> equal_ones(const std::vector<Strings>& keys) {
  std::map<Strings, int> known;
  std::vector<std::vector<int>> groups;
  for (int i = 0; i < length(keys); ++i) {
    const int group = known.try_emplace(keys[i], length(groups)).first->second;
    groups.resize(known.size());
    groups[group].push_back(i);
  }
  return groups;
}

std::string stage_contents(const Solution& solution, const Outline& outline, StageId stage) {
  const std::vector<PieceId>& pieces = solution.analysis->stages[stage].pieces;
  return join(mapped(pieces, [&](PieceId piece) { return piece_contents(solution, outline, piece); }), "; ");
}

/// What stages must have in common to share a row. Their activations differ with the micro-batches in flight.
Strings stage_likeness(const Solution& solution, StageId stage) {
  const StageFigures& figures = solution.analysis->stages[stage];
  int layers = 0;
  for (const PieceId piece : figures.pieces) layers += length(solution.analysis->pieces[piece].layers);
  return {layers > 0 ? counted(layers, "layer") + " each" : std::to_string(stage.index), format_seconds(figures.load_s),
          format_bytes(figures.memory.weights), format_bytes(figures.memory.gradients),
          format_bytes(figures.memory.optimizer)};
}

/// "2.00 GiB", or "1.50 GiB – 4.00 GiB" if the stages differ.
std::string bytes_range(const Analysis& analysis, std::span<const int> stages, double (*of)(const Memory&)) {
  const auto [least, most] =
      std::ranges::minmax(mapped(stages, [&](int stage) { return of(analysis.stages[StageId{stage}].memory); }));
  const std::string low = format_bytes(least);
  const std::string high = format_bytes(most);
  return low == high ? low : low + " – " + high;
}

/// For several stages, the first one's ranks to the last one's if they follow each other.
std::string ranks_of_stages(const Setup& setup, std::span<const int> stages) {
  const StageId first{stages.front()};
  const StageId last{stages.back()};
  if (first == last) return ranks_text(setup, first);
  if (last.index - first.index + 1 != length(stages)) return {};
  return fmt::format("{}-{}", setup.rank_of(first, 0, 0), setup.rank_of(last, setup.replicas - 1, setup.shards - 1));
}

}  // namespace

void add_stages(Page& page, const Solution& solution, const Outline& outline, const Solution* baseline) {
  const Setup& setup = solution.plan.setup;
  const Analysis& analysis = *solution.analysis;
  page.add(draw_stage_bars(solution, page.width(), page.palette(), {.before = baseline}));
  std::vector<Strings> likenesses;
  for (const StageId stage : setup.stage_ids()) likenesses.push_back(stage_likeness(solution, stage));
  std::vector<Strings> rows{
      {"Stage", "Ranks", "Holds", "Load", "Weights", "Gradients", "Optimizer", "Activations", "Buffers", "Peak"}};
  for (const std::vector<int>& stages : equal_ones(likenesses)) {
    Strings& row = rows.emplace_back(Strings{as_ranges(stages), ranks_of_stages(setup, stages)});
    append(row, likenesses[stages.front()]);
    if (stages.size() == 1) row[2] = stage_contents(solution, outline, StageId{stages.front()});
    row.push_back(bytes_range(analysis, stages, [](const Memory& memory) { return memory.activations; }));
    row.push_back(
        bytes_range(analysis, stages, [](const Memory& memory) { return memory.buffers + memory.temporary; }));
    row.push_back(bytes_range(analysis, stages, [](const Memory& memory) { return memory.peak(); }));
  }
  page.table(rows, "lllrrrrrrr", 128);
}

void add_transfers(Page& page, const Solution& solution) {
  constexpr int kFewestCollapsed = 4;
  const std::vector<Transfer>& transfers = solution.analysis->transfers;
  if (transfers.empty()) return page.note("Nothing is sent between stages.");
  const std::vector<Strings> all = transfer_table(solution);
  const std::vector<Strings> likenesses = mapped(transfers, [](const Transfer& transfer) {
    return Strings{shape_text(transfer.slice), format_bytes(transfer.bytes),
                   format_seconds(transfer.forward_s + transfer.backward_s),
                   fmt::format("{} {} {} {}", transfer.parameter, transfer.returns_gradient, transfer.goes_back(),
                               transfer.skips())};
  });
  std::vector<Strings> rows{all.front()};
  for (const std::vector<int>& alike : equal_ones(likenesses)) {
    const Transfer& first = transfers[alike.front()];
    if (length(alike) < kFewestCollapsed) {
      for (const int index : alike) rows.push_back(all[index + 1]);
      continue;
    }
    const Transfer& last = transfers[alike.back()];
    Strings& row = rows.emplace_back(all[alike.front() + 1]);
    row.front() += fmt::format(" … {} → {}", last.from_piece, last.to_piece);
    if (first.skips()) row.back() = "they skip stages";
    row.back() = fmt::format("{} like this{}{}", alike.size(), row.back().empty() ? "" : "; ", row.back());
  }
  page.table(rows, kTransferAlignment);
}

}  // namespace stagecut
