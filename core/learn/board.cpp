#include "core/learn/board.h"

#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/schedule/dual_pipe.h"
#include "core/schedule/schedule_csv.h"
#include "core/schedule/schedules.h"

namespace stagecut {
namespace {

int board_count(const std::string& text, int most) {
  const auto count = parse_real(text);
  if (!count || *count < 1 || *count > most || *count != static_cast<int>(*count))
    fail("'{}' is not a whole number from 1 to {}", text, most);
  return static_cast<int>(*count);
}

std::vector<double> board_times(const std::string& text, int stages) {
  std::vector<double> times = mapped(split(text, ','), [](std::string_view word) {
    const auto time = parse_real(word);
    if (!time || *time < 0 || *time > 1e9) fail("'{}' is not a time", trim(word));
    return *time;
  });
  if (times.size() == 1) times.resize(stages, times.front());
  if (length(times) != stages) fail("give one time, or one for each of {}", counted(stages, "stage"));
  return times;
}

/// "1" if all stages are alike, and otherwise "1,1,2,1".
std::string times_text(const std::vector<double>& times) {
  Strings words = mapped(times, [](double time) { return fmt::format("{:.12g}", time); });
  if (std::ranges::count(words, words.front()) == length(words)) words.resize(1);
  return join(words, ",");
}

std::string board_choice(const std::string& text, const Strings& choices) {
  std::string choice = lower(trim(text));
  if (!contains(choices, choice))
    fail("'{}' is none of {}{}", text, listed(choices, length(choices), "or"), did_you_mean(choice, choices));
  return choice;
}

void set_board_schedule(Board& board, const std::string& name) {
  board.schedule = board_choice(name, board_schedules());
  board.chunks = 1;
  board.placing = Placing::Loop;
  if (board.is_two_way()) return;
  const ScheduleKind kind = kind_named(board.schedule);
  board.chunks = default_chunks(kind);
  if (make_schedule(kind, 2, board.chunks, 1).stage_of_piece == zigzag_placement(2, 2)) board.placing = Placing::V;
}

/// Unless the chunks stay as they are, a named schedule becomes its relative for that number: 1F1B becomes interleaved,
/// and back. One that is in none of the families becomes a zero-bubble schedule.
void set_board_chunks(Board& board, int chunks) {
  if (chunks == board.chunks) return;
  using Relatives = std::pair<std::string_view, std::string_view>;  // with one chunk, and with any number
  constexpr std::array kFamilies{Relatives{"gpipe", "looped-bfs"}, Relatives{"1f1b", "interleaved"},
                                 Relatives{"zb-h1", "interleaved-zb"}};
  Relatives family = kFamilies.back();
  for (const Relatives& each : kFamilies) {
    if (board.schedule == each.first || board.schedule == each.second) family = each;
  }
  if (board.schedule != name_of(ScheduleKind::Auto)) board.schedule = chunks == 1 ? family.first : family.second;
  board.chunks = chunks;
  if (chunks == 1) board.placing = Placing::Loop;
}

void set_board_placing(Board& board, const std::string& name) {
  board.placing = board_choice(name, {"loop", "v"}) == "v" ? Placing::V : Placing::Loop;
  if (board.placing == Placing::V && board.chunks == 1) set_board_chunks(board, 2);
}

void set_board_stages(Board& board, int stages) {
  // New stages take the last one's times. Those are copied first, since resizing may move them.
  board.forward.resize(stages, double{board.forward.back()});
  board.backward.resize(stages, double{board.backward.back()});
}

/// The order brings its own numbers of stages and micro-batches.
void set_board_order(Board& board, const std::string& csv) {
  if (csv.empty()) return;
  Schedule order = parse_schedule_csv(csv);
  if (board.is_two_way()) order = counted_throughout(std::move(order));
  if (order.stages() > kBoardStages || order.pieces() > kBoardChunks * order.stages() ||
      order.micro_batches > kBoardMicroBatches)
    fail("the whiteboard takes up to {} stages, {} chunks and {} micro-batches", kBoardStages, kBoardChunks,
         kBoardMicroBatches);
  if (order == forward_only(order)) fail("it has no backward passes");
  set_board_stages(board, order.stages());
  board.micro_batches = order.micro_batches;
  if (!board.is_two_way()) set_board_chunks(board, static_cast<int>(ceil_divide(order.pieces(), order.stages())));
  board.order = std::move(order);
}

std::string board_order_text(const Board& board) {
  if (!board.order) return "";
  const std::string csv = schedule_csv(board.is_two_way() ? counted_by_direction(*board.order) : *board.order);
  return std::string(trim(replace_all(csv, "\r", "")));
}

struct BoardOption {
  std::string_view name;
  bool drops_order;
  std::string (*get)(const Board&);
  void (*set)(Board&, const std::string&);
};

/// In the order in which they are set, since setting one may change or depend on those before it.
constexpr std::array kBoardOptions{
    BoardOption{
        "stages", true, [](const Board& board) { return std::to_string(board.stages()); },
        [](Board& board, const std::string& text) { set_board_stages(board, board_count(text, kBoardStages)); }},
    BoardOption{
        "micro-batches", true, [](const Board& board) { return std::to_string(board.micro_batches); },
        [](Board& board, const std::string& text) { board.micro_batches = board_count(text, kBoardMicroBatches); }},
    BoardOption{"schedule", true, [](const Board& board) { return board.schedule; }, set_board_schedule},
    BoardOption{
        "chunks", true, [](const Board& board) { return std::to_string(board.chunks); },
        [](Board& board, const std::string& text) { set_board_chunks(board, board_count(text, kBoardChunks)); }},
    BoardOption{"placement", true,
                [](const Board& board) { return std::string(board.placing == Placing::V ? "v" : "loop"); },
                set_board_placing},
    BoardOption{"order", true, board_order_text, set_board_order},
    BoardOption{"compare", false, [](const Board& board) { return board.rival.empty() ? "nothing" : board.rival; },
                [](Board& board, const std::string& text) {
                  board.rival = text == "nothing" ? "" : board_choice(text, board_schedules());
                }},
    BoardOption{"max-in-flight", false,
                [](const Board& board) { return board.max_in_flight ? std::to_string(*board.max_in_flight) : ""; },
                [](Board& board, const std::string& text) {
                  board.max_in_flight.reset();
                  if (!text.empty()) board.max_in_flight = board_count(text, kBoardChunks * kBoardMicroBatches);
                }},
    BoardOption{"forward", false, [](const Board& board) { return times_text(board.forward); },
                [](Board& board, const std::string& text) { board.forward = board_times(text, board.stages()); }},
    BoardOption{"backward", false, [](const Board& board) { return times_text(board.backward); },
                [](Board& board, const std::string& text) { board.backward = board_times(text, board.stages()); }},
    BoardOption{"times-for", false,
                [](const Board& board) { return std::string(board.times_whole_batch ? "batch" : "micro-batch"); },
                [](Board& board, const std::string& text) {
                  board.times_whole_batch = board_choice(text, {"micro-batch", "batch"}) == "batch";
                }},
    BoardOption{"transfer", false, [](const Board& board) { return times_text({board.transfer}); },
                [](Board& board, const std::string& text) { board.transfer = board_times(text, 1).front(); }},
};

const BoardOption& find_board_option(const std::string& name) {
  const int index = index_of(board_option_names(), name);
  if (index < 0) fail("{}: the whiteboard has no such setting{}", name, did_you_mean(name, board_option_names()));
  return kBoardOptions[index];
}

/// JSON has one kind of number, so 4.0 is 4.
std::string option_text(const Field& value) {
  if (value.is_flag()) return value.dump();
  return value.is_text() || value.is_integer() || !value.text().ends_with(".0") ? value.text()
                                                                                : std::to_string(value.integer());
}

}  // namespace

bool Board::is_two_way() const {
  return schedule == kDualPipe;
}

Strings board_schedules() {
  Strings names = find_option("schedule").choices;
  names.emplace(std::ranges::find(names, name_of(ScheduleKind::DualPipeV)), kDualPipe);
  return names;
}

ScheduleKind kind_named(const std::string& schedule) {
  return static_cast<ScheduleKind>(index_of(find_option("schedule").choices, schedule));
}

Strings board_option_names() {
  return mapped(kBoardOptions, [](const BoardOption& option) { return std::string(option.name); });
}

std::string board_option(const Board& board, const std::string& name) {
  return find_board_option(name).get(board);
}

OptionValues board_options(const Board& board) {
  return mapped(board_option_names(),
                [&](const std::string& name) { return std::pair(name, board_option(board, name)); });
}

void set_board_option(Board& board, const std::string& name, const std::string& value) {
  const BoardOption& option = find_board_option(name);
  if (option.drops_order) board.order.reset();
  within(name, [&] { option.set(board, value); });
}

Board with_options(Board board, OptionValues options) {
  std::ranges::stable_sort(options, {},
                           [](const auto& option) { return index_of(board_option_names(), option.first); });
  for (const auto& [name, value] : options) set_board_option(board, name, value);
  // An order brings its own sizes, which must not overrule those that are stated beside it.
  for (const auto& [name, value] : options) {
    if (board.order && (name == "stages" || name == "micro-batches") &&
        parse_integer(value) != parse_integer(board_option(board, name)))
      fail("{} is {}, but the order has {}", name, value, board_option(board, name));
  }
  return board;
}

Board rival_of(const Board& board) {
  Board rival = board;
  rival.rival.clear();
  set_board_option(rival, "schedule", board.rival.empty() ? board.schedule : board.rival);
  // A fair rival has as many chunks, if it can.
  if (board.chunks > 1 && !rival.is_two_way() && allows_chunks(kind_named(rival.schedule), board.chunks))
    rival.chunks = board.chunks;
  if (rival.schedule == name_of(ScheduleKind::Auto)) rival.placing = board.placing;
  return rival;
}

OptionValues parse_options(const std::optional<Field>& field) {
  OptionValues options;
  if (!field) return options;
  for (const auto& [name, value] : field->members()) {
    Strings values = mapped(value.is_list() ? value.items() : std::vector{value}, option_text);
    if (name == "order") values = {join(values, "\n")};
    if (name == "forward" || name == "backward") values = {join(values, ",")};
    for (const std::string& each : values) options.emplace_back(name, each);
  }
  return options;
}

nlohmann::ordered_json board_json(const Board& board) {
  nlohmann::ordered_json json;
  for (const auto& [name, value] : board_options(board)) {
    if (value.empty()) continue;
    json[name] = name == "order" ? nlohmann::ordered_json(split(value, '\n')) : nlohmann::ordered_json(value);
  }
  return json;
}

}  // namespace stagecut
