#pragma once

#include <fmt/core.h>

#include <compare>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <utility>
#include <vector>

namespace stagecut {

/// An index that fits only its own kind of table. The default one names nothing.
template <class Tag>
struct Id {
  int32_t index = -1;

  explicit operator bool() const { return index >= 0; }
  Id next() const { return {index + 1}; }
  Id previous() const { return {index - 1}; }
  auto operator<=>(const Id&) const = default;
};

using NodeId = Id<struct NodeTag>;
using TensorId = Id<struct TensorTag>;
using ScopeId = Id<struct ScopeTag>;
using BufferId = Id<struct BufferTag>;  ///< memory on one device, among those of one routine
using PieceId = Id<struct PieceTag>;    ///< a part of the cut graph, in running order
using StageId = Id<struct StageTag>;    ///< a position in the pipeline, which runs one or more pieces
using RankId = Id<struct RankTag>;      ///< one device among all of a plan's

/// The first `count` keys, in order.
template <class Key>
auto ids(int count) {
  return std::views::iota(0, count) | std::views::transform([](int index) { return Key{index}; });
}

/// The plain numbers of some ids, for writing them out.
template <class Range>
std::vector<int> indices_of(const Range& keys) {
  std::vector<int> numbers;
  numbers.reserve(std::size(keys));
  for (const auto key : keys) numbers.push_back(key.index);
  return numbers;
}

/// A vector indexed by one kind of Id.
template <class Key, class Value>
class Table {
 public:
  Table() = default;
  explicit Table(int size, const Value& value = {}) : rows_(size, value) {}

  decltype(auto) operator[](Key key) { return rows_[key.index]; }
  decltype(auto) operator[](Key key) const { return rows_[key.index]; }

  Key add(Value value) {
    rows_.push_back(std::move(value));
    return Key{size() - 1};
  }

  void resize(int size) { rows_.resize(size); }

  int size() const { return static_cast<int>(rows_.size()); }
  bool empty() const { return rows_.empty(); }
  auto ids() const { return stagecut::ids<Key>(size()); }
  decltype(auto) front() { return rows_.front(); }
  decltype(auto) front() const { return rows_.front(); }
  decltype(auto) back() { return rows_.back(); }
  decltype(auto) back() const { return rows_.back(); }
  auto begin() { return rows_.begin(); }
  auto end() { return rows_.end(); }
  auto begin() const { return rows_.begin(); }
  auto end() const { return rows_.end(); }
  bool operator==(const Table&) const = default;

 private:
  std::vector<Value> rows_;
};

}  // namespace stagecut

/// An Id prints as its index. It takes no width or other format specifier.
template <class Tag>
struct fmt::formatter<stagecut::Id<Tag>> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(stagecut::Id<Tag> id, format_context& context) {
    return fmt::format_to(context.out(), "{}", id.index);
  }
};
