#include "core/shell/variables.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"

namespace stagecut::shell {
namespace {

/// An allocation or a lookup costs about as much as copying this many letters.
constexpr size_t kWorkOfAnEntry = 16;

/// Runs of blanks and of other letters, in turn.
std::vector<Text> runs_of(const Text& text) {
  std::vector<Text> runs;
  for (const Letter& letter : text) {
    if (runs.empty() || is_blank(runs.back().back().c) != is_blank(letter.c)) runs.emplace_back();
    runs.back().push_back(letter);
  }
  return runs;
}

/// Merges two versions of a list: their common start, what each has in the middle, made doubtful, and their common end.
/// So `ARGS="$ARGS --x"` in one branch leaves the earlier flags certain.
std::vector<Text> either(std::span<const Text> first, std::span<const Text> second, Doubt which, Doubts& doubts) {
  const auto same = [](const Text& a, const Text& b) {
    return std::ranges::equal(a, b, [](const Letter& x, const Letter& y) { return x.c == y.c && x.doubt == y.doubt; });
  };
  const size_t shorter = std::min(first.size(), second.size());
  size_t head = 0;
  size_t tail = 0;
  while (head < shorter && same(first[head], second[head])) ++head;
  while (head + tail < shorter && same(first[first.size() - 1 - tail], second[second.size() - 1 - tail])) ++tail;

  std::vector<Text> merged(first.begin(), first.begin() + static_cast<ptrdiff_t>(head));
  for (const std::span<const Text> list : {first, second}) {
    for (Text text : list.subspan(head, list.size() - head - tail)) {
      if (text.empty()) text = hole(which);
      for (Letter& letter : text) letter.doubt = doubts.both(letter.doubt, which);
      merged.push_back(std::move(text));
    }
  }
  append(merged, first.last(tail));
  return merged;
}

Variable either(const Variable& first, const Variable& second, Doubt which, Doubts& doubts) {
  if (first.has_named_keys || second.has_named_keys) return Variable::plain(hole(which));
  if (first.is_array || second.is_array) return Variable::array(either(first.values, second.values, which, doubts));
  const std::vector<Text> runs =
      either(runs_of(joined(first.values, "")), runs_of(joined(second.values, "")), which, doubts);
  Text whole;
  for (const Text& run : runs) {
    if (!whole.empty() && !is_blank(whole.back().c) && !is_blank(run.front().c)) whole.push_back({' ', false, which});
    append(whole, run);
  }
  return Variable::plain(std::move(whole));
}

size_t work_of(const Variable& variable) {
  size_t work = kWorkOfAnEntry;
  for (const Text& value : variable.values) work += kWorkOfAnEntry + value.size();
  return work;
}

}  // namespace

Variable Variable::plain(Text value) {
  return {.keys = {"0"}, .values = {std::move(value)}};
}

Variable Variable::array(std::vector<Text> values) {
  Strings keys = mapped(indices(length(values)), [](int index) { return std::to_string(index); });
  return {.keys = std::move(keys), .values = std::move(values), .is_array = true};
}

const Text* Variable::at(const std::string& key) const {
  const int index = index_of(keys, key);
  return index < 0 ? nullptr : &values[index];
}

void Variable::put(const std::string& key, Text value) {
  const int index = intern(keys, key);
  values.resize(keys.size());
  values[index] = std::move(value);
}

Variables::Variables(const std::map<std::string, std::string>& given) {
  for (const auto& [name, answer] : given)
    answers_[name] = std::make_shared<const Variable>(Variable::plain(text_of(answer)));
}

std::shared_ptr<const Variable> Variables::find(const std::string& name) {
  unread_since_.erase(name);
  const auto own = current_.find(name);
  std::shared_ptr<const Variable> found = own == current_.end() ? nullptr : own->second;
  spend(found ? work_of(*found) : kWorkOfAnEntry);
  const auto answer = answers_.find(name);
  if (answer == answers_.end() || (found && std::ranges::all_of(found->values, is_certain))) return found;
  used_answers_.insert(name);
  return answer->second;
}

Text Variables::value(const std::string& name) {
  const auto variable = find(name);
  if (!variable) return hole(doubts.about({name}));
  const Text* first = variable->at("0");
  return first != nullptr ? *first : Text();
}

void Variables::set(const std::string& name, Variable variable) {
  spend(work_of(variable));
  // A variable that holds flags is not named in the doubt, since the user would then have to type all of them again.
  if (!variable.is_array && !variable.values.empty() && spelling(variable.values[0]).find("--") == std::string::npos) {
    for (Letter& letter : variable.values[0]) {
      if (letter.doubt != kCertain && std::ranges::all_of(doubts.names(letter.doubt), is_number))
        letter.doubt = doubts.about({name});
    }
  }
  current_[name] = std::make_shared<const Variable>(std::move(variable));
  unread_since_[name] = work_;
}

Variables::Snapshot Variables::snapshot() {
  spend(kWorkOfAnEntry * current_.size());
  return current_;
}

void Variables::merge(const Snapshot& other, Doubt which) {
  Snapshot all = snapshot();
  all.insert(other.begin(), other.end());
  for (const auto& [name, any] : all) {
    const auto in = [&, &key = name](const Snapshot& side) { return side.contains(key) ? side.at(key) : nullptr; };
    const auto mine = in(current_);
    const auto theirs = in(other);
    if (mine != theirs) set(name, either(theirs ? *theirs : Variable(), mine ? *mine : Variable(), which, doubts));
  }
}

Strings Variables::unread() const {
  Strings names = mapped(unread_since_, [](const auto& entry) { return entry.first; });
  std::ranges::sort(names, {}, [&](const std::string& name) { return unread_since_.at(name); });
  return names;
}

void Variables::spend(size_t work) {
  work_ += static_cast<int64_t>(work);
  if (work_ > limits::kScriptWork) fail("its loops and variables take more work to follow than the limit allows");
}

}  // namespace stagecut::shell
