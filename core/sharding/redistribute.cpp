#include "core/sharding/redistribute.h"

#include <array>
#include <utility>

#include "core/base/lists.h"

namespace stagecut {
namespace {

using Splits = std::vector<Split>;

/// Where the axes of either layout begin and end. Empty if no one device matrix has them all, as with [2,3] and [3,2].
Ints common_cuts(const Layout& from, const Layout& to) {
  Axes axes = from.partial;
  for (const Splits* splits : {&from.splits, &to.splits}) {
    for (const Split& split : *splits) axes.push_back(split.axis);
  }
  Ints cuts = {1};
  for (const Axis& axis : axes) cuts.insert(cuts.end(), {axis.stride, axis.stride * axis.size});
  sort_unique(cuts);
  return std::ranges::adjacent_find(cuts, [](int64_t low, int64_t high) { return high % low != 0; }) == cuts.end()
             ? cuts
             : Ints();
}

/// The splits with their axes divided at every cut, so that any two axes are the same or apart.
Splits refined(const Splits& splits, const Ints& cuts) {
  Splits atoms;
  for (const Split& split : splits) {
    for (size_t i = cuts.size() - 1; i > 0; --i) {
      if (cuts[i - 1] < split.axis.stride || cuts[i] > split.axis.stride * split.axis.size) continue;
      atoms.push_back({split.dim, split.run * (cuts[i - 1] / split.axis.stride), {cuts[i - 1], cuts[i] / cuts[i - 1]}});
    }
  }
  return atoms;
}

/// Walks from one layout to another, one device axis at a time: slices first, since they shrink what must travel, then
/// moves, and gathers last.
class Walk {
 public:
  Walk(const Layout& from, const Layout& to, bool all_to_all)
      : now_(from), target_(to.splits), all_to_all_(all_to_all) {
    const Ints cuts = common_cuts(from, to);
    if (cuts.empty()) {
      all_reduce();
      while (!now_.splits.empty()) gather(now_.splits.front());
      return;
    }
    now_.splits = refined(from.splits, cuts);
    target_ = refined(to.splits, cuts);
    const Splits partial = refined(mapped(from.partial, [](const Axis& axis) { return Split{.axis = axis}; }), cuts);
    now_.partial = mapped(partial, [](const Split& split) { return split.axis; });
  }

  Moves finish() && {
    slice_all();
    all_reduce();
    while (true) {
      while (slice_all() || move_all()) {
      }
      if (gather_unwanted()) continue;
      const auto misplaced =
          std::ranges::find_if(now_.splits, [&](const Split& split) { return !contains(target_, split); });
      if (misplaced == now_.splits.end()) return std::move(moves_);
      gather(*misplaced);  // the axes wait for each other in a cycle
    }
  }

 private:
  const Split* holder_of(const Axis& axis) const {
    const auto found = std::ranges::find(now_.splits, axis, &Split::axis);
    return found == now_.splits.end() ? nullptr : &*found;
  }

  bool has_room_for(const Split& wanted) const {
    return std::ranges::all_of(now_.splits, [&](const Split& held) {
      return held.dim != wanted.dim || held.run % (wanted.run * wanted.axis.size) == 0 ||
             wanted.run % (held.run * held.axis.size) == 0;
    });
  }

  void record(Motion motion, Axes axes) { moves_.push_back({motion, std::move(axes), canonical(now_)}); }

  void gather(Split split) {
    std::erase(now_.splits, split);
    record(Motion::AllGather, {split.axis});
  }

  void all_reduce() {
    if (!now_.partial.empty()) record(Motion::AllReduce, canonical(std::exchange(now_.partial, {})));
  }

  bool slice_all() {
    const size_t before = moves_.size();
    for (const Split& wanted : target_) {
      if (holder_of(wanted.axis) != nullptr || !has_room_for(wanted)) continue;
      now_.splits.push_back(wanted);
      record(std::erase(now_.partial, wanted.axis) > 0 ? Motion::ReduceScatter : Motion::Slice, {wanted.axis});
    }
    return moves_.size() > before;
  }

  bool move_all() {
    const size_t before = moves_.size();
    for (const Split& wanted : target_) {
      const Split* holder = holder_of(wanted.axis);
      if (holder == nullptr || !has_room_for(wanted)) continue;
      if (all_to_all_) {
        std::erase(now_.splits, Split(*holder));
      } else {
        gather(*holder);
      }
      now_.splits.push_back(wanted);
      record(all_to_all_ ? Motion::AllToAll : Motion::Slice, {wanted.axis});
    }
    return moves_.size() > before;
  }

  bool gather_unwanted() {
    const size_t before = moves_.size();
    for (const Split& held : Splits(now_.splits)) {
      if (std::ranges::find(target_, held.axis, &Split::axis) == target_.end()) gather(held);
    }
    return moves_.size() > before;
  }

  Layout now_;
  Splits target_;
  bool all_to_all_;
  Moves moves_;
};

/// The dimension whose most major part lies on `axis`; -1 if the axis holds a lesser part; nothing if it holds none.
std::optional<int> dim_led_by(const Shape& shape, const Layout& layout, const Axis& axis) {
  for (const Split& split : layout.splits) {
    const int64_t top = split.axis.stride * split.axis.size;
    if (axis.stride < split.axis.stride || axis.stride >= top) continue;
    return split.run * split.axis.size == shape[split.dim] && axis.stride * axis.size == top ? split.dim : -1;
  }
  return std::nullopt;
}

}  // namespace

std::string_view name_of(Motion motion) {
  return std::array{"Slice", "AllGather", "AllToAll", "AllReduce", "ReduceScatter"}[static_cast<int>(motion)];
}

Moves redistribute(const Layout& from, const Layout& to, bool all_to_all) {
  if (from.partial.empty() && from.splits == to.splits) return {};
  return Walk(from, to, all_to_all).finish();
}

Moves coalesced(Moves moves) {
  Moves merged;
  for (Move& move : moves) {
    if (merged.empty() || merged.back().motion != move.motion) {
      merged.push_back(std::move(move));
      continue;
    }
    append(move.axes, merged.back().axes);
    merged.back() = {move.motion, canonical(move.axes), std::move(move.after)};
  }
  return merged;
}

UnifiedView unified_view(const Shape& shape, const Layout& from, const Moves& moves) {
  const auto first_dim = std::ranges::find_if(shape, [](int64_t extent) { return extent > 1; }) - shape.begin();
  UnifiedView view;
  const Layout* before = &from;
  for (const Move& move : moves) {
    const auto left = dim_led_by(shape, *before, move.axes[0]);
    view.reshaped = view.reshaped || left == -1 || dim_led_by(shape, move.after, move.axes[0]) == -1;
    view.on_first_dim.push_back(left == first_dim);
    before = &move.after;
  }
  return view;
}

}  // namespace stagecut
