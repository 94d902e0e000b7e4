#pragma once

#include <deque>

#include "core/shell/conditions.h"
#include "core/shell/expand.h"
#include "core/shell/trace.h"

namespace stagecut::shell {

/// Walks a script. Branches and loops are in trace.cpp, and single commands in trace_commands.cpp.
///
/// Where a condition cannot be known, both ways are followed, and what they leave different becomes doubtful. That
/// matters only if a setting that is needed turns out to depend on it.
class Tracer {
 public:
  Tracer(const std::map<std::string, std::string>& answers, const FileFinder& find);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;

  Trace trace(std::string_view script) &&;

 private:
  /// What the last statement asked for. Statements are skipped until whatever it leaves sets this back to `Next`.
  enum class Flow : uint8_t { Next, Continue, Break, Return, Exit };
  using Action = std::function<void()>;

  Truth run(const Block& block);
  Truth run(const Statement& statement);
  /// Without the statement's `!` and its input.
  Truth run_plainly(const Statement& statement);
  Truth run_chain(const Block& links);
  Truth run_pipeline(const Block& commands);
  /// As a subshell, whose variables and exit do not reach the script.
  Truth run_apart(const Block& block);
  /// Of an `if`, or of a `case` on `subject`.
  void run_branches(std::span<const Branch> branches, const Text& subject);
  void run_for(const Statement& loop);
  /// `step` follows each round.
  void run_while(const std::function<Truth()>& condition, const Block& body, const Action& step);
  /// Runs a loop's body once, and returns whether the loop goes on.
  bool run_round(const Block& body);
  /// Runs `yes` or `no`. If the condition is in doubt it runs both from the same variables, and merges what they leave.
  void follow(Truth condition, const Action& yes, const Action& no);
  /// What the action prints.
  Text capture(const Action& action);

  Truth run_simple(const Statement& statement);
  /// Nothing if the command is no builtin that is known.
  std::optional<Truth> run_builtin(const std::vector<Text>& words, const Statement& statement);
  void declare(const std::vector<Text>& words, const Statement& statement);
  void read_into(const std::vector<Text>& words);
  void shift(const std::vector<Text>& words);
  Truth call(const Block& function, const std::vector<Text>& words);
  void source(const Text& path);
  /// Parses and runs a text. False if it is no shell code.
  bool evaluate(const Text& code);
  /// Follows the code that it hands to another shell, or else records it if it has settings.
  void start_program(std::vector<Text> words, const Statement& statement);
  void record(Command command);
  Command unused_flags();
  std::map<std::string, Text> environment();

  const FileFinder& find_;
  Variables variables_;
  Expander expander_;
  Trace trace_;
  std::deque<Block> parsed_;  ///< sourced and evaluated code, which may define functions
  std::map<std::string, const Block*> functions_;
  std::set<std::string> exported_;
  std::vector<Variables::Snapshot> shadowed_;  ///< for each call, what its local variables hide
  std::vector<Text> wrapper_;                  ///< the words before `bash -c`, while its code is followed
  std::optional<Text> input_;                  ///< of the present command, from a pipe or a here-document
  Text* output_ = nullptr;                     ///< where printing goes while it is captured
  Flow flow_ = Flow::Next;
  int depth_ = 0;
  int conditions_ = 0;  ///< how many branches the present statement lies in
  int sourced_ = 0;
};

}  // namespace stagecut::shell
