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
  enum class Flow : uint8_t { Next, Continue, Break, Return, Exit };
  using Action = std::function<void()>;

  Truth run(const Block& block);
  Truth run(const Statement& statement);
  Truth run_plainly(const Statement& statement);
  Truth run_chain(const Block& links);
  Truth run_pipeline(const Block& commands);
  Truth run_apart(const Block& block);
  void run_branches(std::span<const Branch> branches, const Text& subject);
  void run_for(const Statement& loop);
  /// `step` follows each round.
  void run_while(const std::function<Truth()>& condition, const Block& body, const Action& step);
  /// Whether the loop goes on.
  bool run_round(const Block& body);
  void follow(Truth condition, const Action& yes, const Action& no);
  Text capture(const Action& action);

  Truth run_simple(const Statement& statement);
  std::optional<Truth> run_builtin(const std::vector<Text>& words, const Statement& statement);
  void declare(const std::vector<Text>& words, const Statement& statement);
  void read_into(const std::vector<Text>& words);
  void shift(const std::vector<Text>& words);
  Truth call(const Block& function, const std::vector<Text>& words);
  void source(const Text& path);
  /// Whether it is shell code.
  bool evaluate(const Text& code);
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
  std::optional<Text> input_;
  Text* output_ = nullptr;
  Flow flow_ = Flow::Next;
  int depth_ = 0;
  int conditions_ = 0;  ///< how many branches the present statement lies in
  int sourced_ = 0;
};

}  // namespace stagecut::shell
