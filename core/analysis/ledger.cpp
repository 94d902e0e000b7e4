#include "core/analysis/ledger.h"

#include <numeric>

#include "core/base/lists.h"

namespace stagecut {

/// Calls `visit(port, its memory, its storage's entry, its own entry)` for the ports that take memory.
template <class Visit>
void PieceLedger::for_each_port(const Portion& portion, const Visit& visit) {
  const std::span<const Port> ports = portion.ports(flow_);
  for (int i = 0; i < length(ports); ++i) {
    const PortMemory& memory = portion.cost->memory.ports[i];
    if (memory.bytes == 0) continue;
    visit(ports[i], memory, entries_[flow_.versions[ports[i].version].storage], entries_[ports[i].version]);
  }
}

PieceMemory PieceLedger::memory_of(std::span<const Portion> portions) {
  double fetched_bytes = 0;
  for (int place = 0; place < length(portions); ++place) {
    fetched_bytes = std::max(fetched_bytes, portions[place].cost->memory.fetched_bytes);
    for_each_port(portions[place], [&](const Port&, const PortMemory& port, Entry& storage, Entry&) {
      if (storage.first < 0) storage.first = place;
      if (storage.first_keeper < 0 && port.kept_by >= 0) storage.first_keeper = place;
      storage.last = place;
      storage.kept_for_weights = storage.kept_for_weights || port.kept_for_weights;
    });
  }

  PieceMemory memory;
  walk_forward(portions, memory);
  walk_backward(portions, Pass::Backward, memory);
  memory.deferred_bytes = walk_backward(portions, Pass::InputGrad, memory);
  double level = 0;
  for (const Portion& portion : portions | std::views::reverse) {
    double& rise = memory.rise_bytes[Pass::WeightGrad];
    rise = std::max(rise, level + portion.cost->memory.rise_bytes[Pass::WeightGrad]);
    level -= portion.cost->memory.deferred_bytes;
  }
  // The weights of the next layer arrive while this one runs.
  for (const Pass pass : {Pass::Forward, Pass::Backward, Pass::InputGrad}) memory.rise_bytes[pass] += fetched_bytes;

  for (const Portion& portion : portions)
    for_each_port(portion, [](const Port&, const PortMemory&, Entry& storage, Entry& own) { storage = own = {}; });
  return memory;
}

/// A tensor is held from the first segment that touches it to the end of the last, or on if a backward pass reads it.
void PieceLedger::walk_forward(std::span<const Portion> portions, PieceMemory& memory) {
  double level = 0;
  for (int place = 0; place < length(portions); ++place) {
    const SegmentMemory& own = portions[place].cost->memory;
    double made_bytes = 0;
    for_each_port(portions[place], [&](const Port& port, const PortMemory& size, Entry& storage, Entry&) {
      if (storage.first != place || storage.bytes > 0) return;
      storage.bytes = size.bytes;
      // What the segment makes is already part of its own rise, so it joins the level only afterwards.
      if (port.leaves) {
        made_bytes += size.bytes;
      } else {
        level += size.bytes;
      }
    });
    double& rise = memory.rise_bytes[Pass::Forward];
    rise = std::max(rise, level + own.rise_bytes[Pass::Forward]);
    level += made_bytes + own.saved_bytes;
    for_each_port(portions[place], [&](const Port&, const PortMemory&, Entry& storage, Entry&) {
      if (storage.last == place && storage.first_keeper < 0) level -= std::exchange(storage.bytes, 0);
    });
  }
  memory.saved_bytes = level;
}

/// A gradient is held from the first segment that writes it to the end of the one that made its tensor. The level is
/// counted from the start of the pass, and falls as saved values are freed. Returns what is left for the weight half.
double PieceLedger::walk_backward(std::span<const Portion> portions, Pass pass, PieceMemory& memory) {
  const bool defers = pass == Pass::InputGrad;
  double level = 0;
  double gradient_bytes = 0;
  const auto hold_gradient = [&](Entry& entry, double bytes) {
    gradient_bytes += bytes - std::exchange(entry.gradient_bytes, bytes);
  };
  std::vector<const Entry*> freed;
  for (int place = length(portions) - 1; place >= 0; --place) {
    const SegmentMemory& own = portions[place].cost->memory;
    for_each_port(portions[place], [&](const Port& port, const PortMemory& size, Entry&, Entry& entry) {
      if (port.leaves) hold_gradient(entry, size.gradient_bytes);
    });
    memory.rise_bytes[pass] = std::max(memory.rise_bytes[pass], level + gradient_bytes + own.rise_bytes[pass]);
    level += (defers ? own.deferred_bytes : 0) - own.saved_bytes;
    freed.clear();
    for_each_port(portions[place], [&](const Port& port, const PortMemory& size, Entry& storage, Entry& entry) {
      hold_gradient(entry, port.leaves ? 0 : std::max(entry.gradient_bytes, size.gradient_bytes));
      const bool is_done = storage.first_keeper == place && !(defers && storage.kept_for_weights);
      if (!is_done || contains(freed, &storage)) return;
      freed.push_back(&storage);
      level -= storage.bytes;
    });
  }
  for (const Portion& portion : portions)
    for_each_port(portion, [](const Port&, const PortMemory&, Entry&, Entry& entry) { entry.gradient_bytes = 0; });
  return std::max(memory.saved_bytes + level, 0.0);
}

Memory with_activations(Memory fixed, std::span<const Action> order, const Table<PieceId, PieceMemory>& pieces) {
  Memory memory = fixed;
  double level = 0;
  double peak = 0;
  for (const Action& action : order) {
    const PieceMemory& piece = pieces[action.piece];
    peak = std::max(peak, level + piece.rise_bytes[action.pass]);
    level += piece.change_bytes(action.pass);
    memory.activations = std::max(memory.activations, level);
  }
  memory.temporary = std::max(peak - memory.activations, 0.0);
  return memory;
}

double InFlight::least_bytes(std::span<const double> saved_bytes) const {
  double most = 0;
  for (const std::vector<int>& counts : moments)
    most = std::max(most, std::inner_product(saved_bytes.begin(), saved_bytes.end(), counts.begin(), 0.0));
  return most;
}

int InFlight::most_of(int place) const {
  int most = 0;
  for (const std::vector<int>& counts : moments) most = std::max(most, counts[place]);
  return most;
}

int InFlight::most_in_all() const {
  int most = 0;
  for (const std::vector<int>& counts : moments) most = std::max(most, std::reduce(counts.begin(), counts.end()));
  return most;
}

Table<StageId, InFlight> in_flight_under(const Schedule& schedule) {
  constexpr int kMostMoments = 64;  // leaving some out only weakens the bound
  Table<StageId, InFlight> stages(schedule.stages());
  Table<PieceId, int> places;
  for (const PieceId piece : schedule.piece_ids()) {
    std::vector<PieceId>& pieces = stages[schedule.stage_of_piece[piece]].pieces;
    places.add(length(pieces));
    pieces.push_back(piece);
  }
  const auto covers = [](const std::vector<int>& high, const std::vector<int>& low) {
    return std::ranges::equal(high, low, std::greater_equal());
  };
  for (const StageId stage : schedule.stage_ids()) {
    auto& moments = stages[stage].moments;
    std::vector<int> counts(stages[stage].pieces.size());
    bool is_rising = false;
    for (const Action& action : schedule.orders[stage]) {
      if (action.pass == Pass::WeightGrad) continue;
      const bool is_peak = is_rising && action.pass != Pass::Forward;
      is_rising = action.pass == Pass::Forward;
      if (is_peak && std::ranges::none_of(moments, [&](const auto& known) { return covers(known, counts); })) {
        std::erase_if(moments, [&](const auto& known) { return covers(counts, known); });
        if (length(moments) < kMostMoments) moments.push_back(counts);
      }
      counts[places[action.piece]] += action.pass == Pass::Forward ? 1 : -1;
    }
  }
  return stages;
}

}  // namespace stagecut
