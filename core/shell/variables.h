#pragma once

#include <memory>
#include <set>

#include "core/shell/text.h"

namespace stagecut::shell {

/// A plain variable is an array with the one key "0".
struct Variable {
  Strings keys;
  std::vector<Text> values;
  bool is_array = false;
  bool has_named_keys = false;

  static Variable plain(Text value);
  static Variable array(std::vector<Text> values);

  /// Whether the script itself has unset it. A variable that it never mentions may still be set outside.
  bool is_unset() const { return keys.empty() && !is_array; }
  const Text* at(const std::string& key) const;
  void put(const std::string& key, Text value);
};

/// A script's variables, with what is known of their use.
class Variables {
 public:
  /// It is cheap to copy, so that both ways of a branch can be followed.
  using Snapshot = std::map<std::string, std::shared_ptr<const Variable>>;

  /// `given` are the user's answers. Each holds wherever the script leaves that variable unset or unknown.
  explicit Variables(const std::map<std::string, std::string>& given);

  /// Null if it is not set. It counts as a use.
  std::shared_ptr<const Variable> find(const std::string& name);
  /// Its plain value, or a hole that names it.
  Text value(const std::string& name);
  /// A doubt in the value that names no variable, such as a command's output or an argument, is renamed after this one,
  /// so that the user can be asked for it.
  void set(const std::string& name, Variable variable);
  void unset(const std::string& name) { current_.erase(name); }

  Snapshot snapshot();
  void restore(Snapshot snapshot) { current_ = std::move(snapshot); }
  /// Joins the two ways of a branch: either the present values hold or the `other` ones. The words in which they differ
  /// get the doubt `which`.
  void merge(const Snapshot& other, Doubt which);

  /// Those that nothing has read since they were set, in that order.
  Strings unread() const;
  const std::set<std::string>& used_answers() const { return used_answers_; }

  /// Counts work, in letters copied, and throws an Error past limits::kScriptWork. Every loop must call it, which is
  /// what bounds the time that a script can take.
  void spend(size_t work);

  Doubts doubts;
  std::set<std::string> assumed_unset;  ///< the script asked whether these are set, and was told no

 private:
  Snapshot current_;
  Snapshot answers_;
  std::map<std::string, int64_t> unread_since_;
  std::set<std::string> used_answers_;
  int64_t work_ = 0;
};

}  // namespace stagecut::shell
