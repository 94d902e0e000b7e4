#pragma once

#include <optional>

#include "core/shell/syntax.h"

namespace stagecut::shell {

/// Recursive descent over Bash's grammar. Words and statements hold each other, so they share one class: the first are
/// read in parse_words.cpp, and the second in parse_statements.cpp.
class Parser {
 public:
  explicit Parser(const Text& text, int depth = 0) : text_(text), plain_(spelling(text)), depth_(depth) {}

  Block script();

 private:
  /// Counts one level of nesting while it lives.
  class Nested {
   public:
    explicit Nested(Parser& parser);
    ~Nested() { --parser_.depth_; }
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;

   private:
    Parser& parser_;
  };

  struct HereDocument {
    std::string delimiter;
    bool expands = true;
    std::shared_ptr<Word> body;
  };

  std::string_view rest() const { return std::string_view(plain_).substr(at_); }
  bool at_end() const { return at_ >= plain_.size(); }
  bool take(std::string_view mark);
  bool at_keyword(std::string_view keyword) const;
  bool take_keyword(std::string_view keyword);
  std::string take_name();
  /// Passes blanks, continuations and a comment, but no line end.
  void skip_blanks();
  void skip_lines();
  /// Passes the mark or keyword that closes what began at `start`.
  void close(std::string_view closer, std::string_view what, size_t start);
  [[noreturn]] void reject(size_t where, std::string_view reason) const;

  /// Up to the first of `stops` that is not quoted.
  Word word(std::string_view stops);
  Word command_word();
  void take_letter(Word& word, bool quoted);
  void single_quoted(Word& word);
  void double_quoted(Word& word);
  /// The inside of double quotes or of a here-document. `escapes` are the letters that a backslash protects there.
  void quoted_letter(Word& word, std::string_view escapes);
  bool take_expansion(Word& word, bool quoted);
  Part braced_variable(size_t start);
  Part backquoted(size_t start);
  /// Up to a ';' or a ')' that is not its own.
  Word arithmetic();
  void read_here_documents();

  Block block();
  Statement chain();
  Statement pipeline();
  Statement command();
  std::optional<Statement> compound();
  Statement if_statement(size_t start);
  Statement case_statement(size_t start);
  Statement for_statement(size_t start);
  Statement test_statement(size_t start);
  Statement function(std::string name);
  Block loop_body(size_t start);
  Statement simple();
  std::optional<Assignment> assignment();
  bool take_redirection(Statement& statement);

  const Text& text_;
  std::string plain_;
  size_t at_ = 0;
  int depth_;
  std::vector<HereDocument> awaited_;
};

}  // namespace stagecut::shell
