#include "core/schedule/schedule_csv.h"

#include <array>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/base/table_text.h"

namespace stagecut {
namespace {

/// PyTorch lists these too, which the simulator works out itself.
bool is_communication(std::string_view cell) {
  return matches_any("*send_f* *recv_f* *send_b* *recv_b* *unshard *reshard *reduce_grad", cell);
}

class ScheduleReader {
 public:
  void read_row(int row, const Strings& cells) {
    const bool has_actions = std::ranges::any_of(
        cells, [](const std::string& cell) { return !cell.empty() && (is_digit(cell[0]) || cell[0] == '('); });
    // Above the actions there may be a title; anywhere, a comment or an empty line.
    if (cells[0].starts_with('#') || (!has_actions && (schedule_.orders.empty() || join(cells, "").empty()))) return;
    schedule_.orders.add({});
    for (int i = 0; i < length(cells); ++i) {
      const std::string cell = replace_all(lower(cells[i]), " ", "");
      if (cell.empty() || (i == 0 && (cell.starts_with("rank") || cell.starts_with("stage")))) continue;
      try {
        for (const std::string_view part : overlapped_parts(cell)) {
          const std::optional<Action> action = parse_action(part);
          if (!action && !is_communication(part))
            fail("an action is a piece below {}, one of F, B, I and W, and a micro-batch below {}, as in 3F0",
                 limits::kPieces, limits::kMicroBatches);
          if (action) add(*action);
        }
      } catch (const Error& error) {
        fail("row {}, cell {} ('{}'): {}", row + 1, i + 1, printable(cells[i].substr(0, 40)), error.what());
      }
    }
    if (schedule_.orders.back().empty()) fail("row {} has no forward or backward pass", row + 1);
    rows_.add(row + 1);
  }

  Schedule finish() {
    if (schedule_.orders.empty()) fail("it lists no actions; a row is one stage's order, such as 0F0,0F1,0B0,0B1");
    for (const PieceId piece : schedule_.piece_ids()) {
      if (!schedule_.stage_of_piece[piece]) fail("no row runs piece {}", piece);
      seen_[piece].resize(schedule_.micro_batches);
      for (int micro_batch = 0; micro_batch < schedule_.micro_batches; ++micro_batch) {
        if (const auto pass = missing(seen_[piece][micro_batch])) {
          fail("row {} lacks {}", rows_[schedule_.stage_of_piece[piece]], to_string({piece, *pass, micro_batch}));
        }
      }
    }
    return std::move(schedule_);
  }

 private:
  /// Bit 0 is the forward pass, bit 1 the input gradient and bit 2 the weight gradient. A whole backward pass is both.
  static uint8_t bits_of(Pass pass) {
    return std::array<uint8_t, 4>{0b001, 0b110, 0b010, 0b100}[static_cast<int>(pass)];
  }

  std::optional<Pass> missing(uint8_t seen) const {
    for (const Pass pass : {Pass::Forward, Pass::Backward, Pass::InputGrad, Pass::WeightGrad}) {
      if ((seen & bits_of(pass)) == 0 && (trains_ || pass == Pass::Forward)) return pass;
    }
    return std::nullopt;
  }

  void add(const Action& action) {
    schedule_.micro_batches = std::max(schedule_.micro_batches, action.micro_batch + 1);
    schedule_.stage_of_piece.resize(std::max(schedule_.pieces(), action.piece.index + 1));
    if (int64_t{schedule_.pieces()} * schedule_.micro_batches > limits::kPasses)
      fail("pieces x micro-batches can be at most {}", limits::kPasses);
    const StageId current = schedule_.stage_ids().back();
    StageId& stage = schedule_.stage_of_piece[action.piece];
    if (stage && stage != current) fail("piece {} is already in row {}", action.piece, rows_[stage]);
    stage = current;

    seen_.resize(schedule_.pieces());
    seen_[action.piece].resize(schedule_.micro_batches);
    uint8_t& seen = seen_[action.piece][action.micro_batch];
    if ((seen & bits_of(action.pass)) != 0) fail("{} repeats work that is already listed", to_string(action));
    seen |= bits_of(action.pass);
    trains_ = trains_ || action.pass != Pass::Forward;
    schedule_.orders.back().push_back(action);
  }

  Schedule schedule_;
  Table<StageId, int> rows_;                   ///< of each stage, as an editor numbers them
  Table<PieceId, std::vector<uint8_t>> seen_;  ///< the passes of each piece and micro-batch, as bits
  bool trains_ = false;
};

}  // namespace

std::optional<Action> parse_action(std::string_view cell) {
  const size_t letter = cell.find_first_not_of("0123456789");
  if (letter == std::string_view::npos || !is_number(cell.substr(letter + 1))) return std::nullopt;
  const size_t pass = std::string_view("fbiw").find(cell[letter]);
  const auto piece = parse_integer(cell.substr(0, letter));
  const auto micro_batch = parse_integer(cell.substr(letter + 1));
  if (pass == std::string_view::npos || !piece || !micro_batch || *piece >= limits::kPieces ||
      *micro_batch >= limits::kMicroBatches)
    return std::nullopt;
  return Action{PieceId{static_cast<int>(*piece)}, static_cast<Pass>(pass), static_cast<int>(*micro_batch)};
}

std::vector<std::string_view> overlapped_parts(std::string_view cell) {
  if (!cell.starts_with('(') || !cell.ends_with(")overlap_f_b")) return {cell};
  return split(cell.substr(1, cell.rfind(')') - 1), ';');
}

Schedule parse_schedule_csv(std::string_view text) {
  ScheduleReader reader;
  const std::vector<Strings> rows = parse_csv(text);
  for (int row = 0; row < length(rows); ++row) reader.read_row(row, rows[row]);
  return reader.finish();
}

std::string schedule_csv(const Schedule& schedule) {
  std::string text;
  for (const std::vector<Action>& order : schedule.orders) {
    text += join(mapped(order, [](const Action& action) { return to_string(action); }), ",") + "\r\n";
  }
  return text;
}

}  // namespace stagecut
