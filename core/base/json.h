#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/numbers.h"

namespace stagecut {

/// A value in a parsed JSON file that knows its own place, so that every Error can name it: "nodes[3].stage".
/// It is forgiving where the meaning is plain: numbers may be in quotes, and null counts as absent.
class Field {
 public:
  /// Accepts comments, trailing commas, and the NaN and Infinity that Python writes (as text).
  static Field parse(std::string text);

  bool is_object() const;
  bool is_list() const;
  bool is_text() const;
  bool is_integer() const;
  bool is_flag() const;

  std::optional<Field> find(std::string_view key) const;
  bool is_null(std::string_view key) const;  ///< present, and written as null
  Field at(std::string_view key) const;
  std::vector<Field> items() const;
  std::vector<std::pair<std::string, Field>> members() const;  ///< sorted by key

  std::string text() const;  ///< of a string or a number
  int64_t integer() const;
  int64_t integer(int64_t least, int64_t most) const;
  Ints integers() const;
  double real() const;
  double amount() const;  ///< a real that is not negative
  bool flag() const;
  std::string dump() const;

  std::string text_or(std::string_view key, std::string_view otherwise) const;
  double amount_or(std::string_view key, double otherwise) const;
  bool flag_or(std::string_view key, bool otherwise) const;
  std::vector<Field> items_of(std::string_view key) const;  ///< none if the key is absent

  /// Refuses any other key, so that a misspelt one is never ignored.
  void allow_only(const std::vector<std::string_view>& keys) const;

  /// Refuses another `format`, or a `version` above `newest`. Both may be absent.
  void check_format(std::string_view format, int newest) const;

  [[noreturn]] void reject(std::string_view reason) const;

 private:
  Field(std::shared_ptr<const nlohmann::json> value, std::string place);
  Field child(const nlohmann::json& value, std::string place) const;
  Field member(const nlohmann::json& value, std::string_view key) const;
  [[noreturn]] void reject_as_not(std::string_view kind) const;

  std::shared_ptr<const nlohmann::json> value_;  ///< shares ownership of the whole document
  std::string place_;
};

/// Indented JSON in which short lists and objects stay on one line. Malformed UTF-8 becomes U+FFFD.
std::string to_text(const nlohmann::ordered_json& value);

}  // namespace stagecut
