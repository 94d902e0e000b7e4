#pragma once

#include <memory>

#include "core/shell/text.h"

namespace stagecut::shell {

struct Part;
struct Statement;
using Word = std::vector<Part>;
using Block = std::vector<Statement>;

/// A stretch of a word.
struct Part {
  enum class Kind : uint8_t {
    Literal,
    Variable,    ///< ${name[subscript] operation operands}
    Arithmetic,  ///< $((operand))
    Output,      ///< $(commands)
  };

  Kind kind = Kind::Literal;
  bool quoted = false;
  Text literal;
  std::string name;
  char prefix = 0;  ///< '#' for a length, or '!' for the variable that this one names
  Word subscript;
  std::string operation;  ///< ":-", "%%", "/" and so on
  std::vector<Word> operands;
  Block commands;
};

struct Assignment {
  std::string name;
  Word subscript;
  bool appends = false;
  bool is_array = false;
  std::vector<Word> values;  ///< one, unless it is an array
};

/// One way through an `if`, which has a condition, or a `case`, which has patterns. An `else` has neither.
struct Branch {
  Block condition;
  std::vector<Word> patterns;
  Block body;
};

struct Statement {
  enum class Kind : uint8_t {
    Simple,      ///< `assignments`, and a command's `words`
    Pipeline,    ///< of `body`
    Chain,       ///< of `body`, by && and ||
    Group,       ///< { body }
    Subshell,    ///< ( body )
    If,          ///< `branches`
    Case,        ///< one word, and `branches`
    For,         ///< for name in words; do body; done
    Counting,    ///< for ((three words)); do body; done
    While,       ///< one branch
    Until,       ///< one branch
    Arithmetic,  ///< ((one word))
    Test,        ///< [[ words ]]
    Function,    ///< name() body
  };

  Kind kind = Kind::Simple;
  std::string name;
  std::vector<Assignment> assignments;
  std::vector<Word> words;
  std::vector<Branch> branches;
  Block body;
  std::shared_ptr<Word> input;  ///< a here-document, which is filled in when its line has ended
  bool negated = false;
  bool on_failure = false;  ///< in a chain, it follows || and not &&
  int end = -1;             ///< the offset in the script after its last word
};

/// Throws an Error that names the line if the text is no shell script.
Block parse_script(const Text& text);

}  // namespace stagecut::shell
