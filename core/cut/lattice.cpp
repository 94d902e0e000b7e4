#include "core/cut/lattice.h"

#include <cmath>
#include <map>

#include "core/base/lists.h"

namespace stagecut {

Lattice::Lattice(std::span<const Stretch> stretches) {
  std::map<std::pair<int, int>, int> numbers;  // by boundary and place
  for (const Stretch& each : stretches)
    numbers.insert({{{each.piece, each.start}, 0}, {{each.piece + 1, each.end}, 0}});
  for (auto& [vertex, number] : numbers) number = vertices_++;
  for (const Stretch& each : stretches)
    arcs_.push_back({&each, numbers.at({each.piece, each.start}), numbers.at({each.piece + 1, each.end})});
  keep_below_one(Values(arcs_.size()));  // with lengths of 0, it drops just the arcs that are on no whole path
}

Values Lattice::lengths(const Witness& witness, double limit) const {
  return mapped(arcs_, [&](const Arc& arc) { return witness.of(arc.stretch->piece, arc.stretch->terms) / limit; });
}

Values Lattice::distances_to_end(const Values& lengths) const {
  Values distances(vertices_, HUGE_VAL);
  distances.back() = 0;
  for (int i = length(arcs_) - 1; i >= 0; --i)
    distances[arcs_[i].from] = std::min(distances[arcs_[i].from], lengths[i] + distances[arcs_[i].to]);
  return distances;
}

std::vector<int> Lattice::shortest_path(const Values& lengths) const {
  const Values distances = distances_to_end(lengths);
  std::vector<int> path;
  for (int i = 0, at = 0; i < length(arcs_); ++i) {
    if (arcs_[i].from != at || lengths[i] + distances[arcs_[i].to] > distances[at]) continue;
    path.push_back(i);
    at = arcs_[i].to;
  }
  return path;
}

std::vector<Terms> Lattice::terms_along(const std::vector<int>& path) const {
  return mapped(path, [&](int arc) { return arcs_[arc].stretch->terms; });
}

void Lattice::keep_below_one(const Values& lengths) {
  if (arcs_.empty()) return;
  const Values to_end = distances_to_end(lengths);
  Values from_start(vertices_, HUGE_VAL);
  from_start.front() = 0;
  std::vector<Arc> kept;
  for (int i = 0; i < length(arcs_); ++i) {
    const Arc& arc = arcs_[i];
    if (from_start[arc.from] + lengths[i] + to_end[arc.to] >= 1) continue;
    from_start[arc.to] = std::min(from_start[arc.to], from_start[arc.from] + lengths[i]);
    kept.push_back(arc);
  }
  if (kept.size() == arcs_.size()) return;
  arcs_ = std::move(kept);
  renumber();
}

void Lattice::renumber() {
  std::vector<int> numbers(vertices_, -1);
  numbers.front() = numbers.back() = 0;
  for (const Arc& arc : arcs_) numbers[arc.from] = numbers[arc.to] = 0;
  vertices_ = 0;
  for (int& number : numbers) {
    if (number >= 0) number = vertices_++;
  }
  for (Arc& arc : arcs_) arc = {arc.stretch, numbers[arc.from], numbers[arc.to]};
}

int Lattice::most_blocks(const Values& lengths, const std::vector<bool>& pieces) const {
  const Values to_end = distances_to_end(lengths);
  std::vector<Values> least(vertices_);  // from the start to each vertex, for each count of blocks
  least.front() = {0};
  for (int i = 0; i < length(arcs_); ++i) {
    const auto& [stretch, from, to] = arcs_[i];
    const int blocks = pieces[stretch->piece] ? static_cast<int>(stretch->terms[kBlocks]) : 0;
    for (int count = 0; count < length(least[from]); ++count) {
      const double sum = least[from][count] + lengths[i];
      if (sum + to_end[to] >= 1) continue;
      if (length(least[to]) <= count + blocks) least[to].resize(count + blocks + 1, HUGE_VAL);
      least[to][count + blocks] = std::min(least[to][count + blocks], sum);
    }
  }
  return length(least.back()) - 1;
}

}  // namespace stagecut
