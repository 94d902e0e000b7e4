#include "tests/fuzz/mutate.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <cstring>
#include <limits>

#include "core/base/lists.h"

namespace stagecut::test {
namespace {

int64_t awkward_integer(Dice& dice) {
  if (dice.chance(55)) return dice.between(-3, 9);
  if (dice.chance(20))
    return dice.chance(50) ? std::numeric_limits<int64_t>::max() : std::numeric_limits<int64_t>::min();
  const int64_t near_a_power =
      (int64_t{1} << dice.pick<int>({8, 12, 16, 20, 24, 25, 31, 32, 40, 49, 62})) + dice.between(-1, 1);
  return dice.chance(80) ? near_a_power : -near_a_power;
}

/// The longest runs of characters that pass the test.
template <class Test>
std::vector<std::string_view> runs_of(std::string_view text, const Test& test) {
  std::vector<std::string_view> runs;
  for (auto at = std::ranges::find_if(text, test); at != text.end();) {
    const auto end = std::find_if_not(at, text.end(), test);
    runs.emplace_back(at, end);
    at = std::find_if(end, text.end(), test);
  }
  return runs;
}

std::string with_part_replaced(std::string_view whole, std::string_view part, std::string_view replacement) {
  return std::string(whole).replace(part.data() - whole.data(), part.size(), replacement);
}

struct WireField {
  protozero::pbf_tag_type tag = 0;
  protozero::pbf_wire_type type{};
  std::string_view whole;
  std::string_view content;  ///< if it has a length
};

/// None if the bytes are no message.
std::vector<WireField> wire_fields(std::string_view message) {
  std::vector<WireField> fields;
  try {
    protozero::pbf_reader reader(message.data(), message.size());
    for (const char* start = message.data(); reader.next(); start = reader.data().data()) {
      WireField field{reader.tag(), reader.wire_type()};
      if (field.type == protozero::pbf_wire_type::length_delimited) {
        const auto view = reader.get_view();
        field.content = {view.data(), view.size()};
      } else {
        reader.skip();
      }
      field.whole = {start, reader.data().data()};
      fields.push_back(field);
    }
  } catch (const protozero::exception&) {
    return {};
  }
  return fields;
}

/// A name, packed integers or raw 64-bit ones.
std::string mutate_leaf(std::string_view content, std::string_view sibling, Dice& dice) {
  std::string result(content);
  const int64_t number = awkward_integer(dice);
  if (!result.empty() && result.size() % sizeof number == 0 && dice.chance(70)) {
    std::memcpy(&result[sizeof number * dice.between(0, (length(result) / 8) - 1)], &number, sizeof number);
    return result;
  }
  if (dice.chance(50)) return dice.chance(70) ? std::string(sibling) : mutate_text(content, dice);
  result.resize(dice.between(0, length(result)));
  protozero::add_varint_to_buffer(&result, static_cast<uint64_t>(number));
  return result;
}

}  // namespace

std::string mutate_text(std::string_view text, Dice& dice) {
  const auto numbers = runs_of(text, is_digit);
  const auto words = runs_of(text, [](char c) { return c > '/' && !contains(std::string_view(":=[]{}|"), c); });
  if (!numbers.empty() && dice.chance(55)) {
    return with_part_replaced(text, dice.pick(numbers),
                              dice.chance(90)
                                  ? std::to_string(awkward_integer(dice))
                                  : dice.pick<std::string>({"1e30", "1e308", "1e-300", "0.5", "null", "[]"}));
  }
  if (words.empty()) return std::string(text);
  if (dice.chance(50)) return with_part_replaced(text, dice.pick(words), dice.pick(words));
  const char separator = dice.chance(70) ? ',' : '\n';
  const std::string_view entry =
      dice.pick(runs_of(text, [&](char c) { return c != separator && !contains(std::string_view("[]{}"), c); }));
  return with_part_replaced(text, entry, dice.chance(50) ? "" : std::string(entry) + separator + std::string(entry));
}

std::string mutate_protobuf(std::string_view message, Dice& dice) {
  const std::vector<WireField> fields = wire_fields(message);
  if (fields.empty()) return std::string(message);
  // Half of the time a field is chosen by its size, since one field often holds nearly everything.
  const char* spot = &message[dice.between(0, length(message) - 1)];
  const WireField field =
      dice.chance(50) ? dice.pick(fields) : *std::ranges::find_if(fields, [&](const WireField& each) {
        return spot < each.whole.data() + each.whole.size();
      });
  std::string changed;
  protozero::pbf_writer writer(changed);
  if (dice.chance(8)) {
    if (dice.chance(50)) changed.append(field.whole).append(field.whole);
  } else if (field.type == protozero::pbf_wire_type::varint) {
    writer.add_int64(field.tag, awkward_integer(dice));
  } else if (field.type == protozero::pbf_wire_type::fixed32) {
    writer.add_float(field.tag, static_cast<float>(awkward_integer(dice)) / static_cast<float>(dice.between(1, 3)));
  } else if (!wire_fields(field.content).empty()) {
    writer.add_bytes(field.tag, mutate_protobuf(field.content, dice));
  } else {
    writer.add_bytes(field.tag, mutate_leaf(field.content, dice.pick(fields).content, dice));
  }
  return with_part_replaced(message, field.whole, changed);
}

}  // namespace stagecut::test
