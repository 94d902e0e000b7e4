#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/shell/parser.h"

namespace stagecut::shell {
namespace {

using Kind = Statement::Kind;

std::string literal_spelling(const Word& word) {
  std::string plain;
  for (const Part& part : word) plain += spelling(part.literal);
  return plain;
}

/// These take assignments as their arguments.
bool declares(const Word& program) {
  return contains(split("export declare local readonly typeset", ' '), literal_spelling(program));
}

}  // namespace

Block Parser::script() {
  Block statements = block();
  if (!at_end())
    reject(at_, fmt::format("'{}' is not expected", printable(rest().substr(0, rest().find_first_of(" \n")))));
  return statements;
}

Block Parser::block() {
  const Nested nested(*this);
  const auto at_closer = [&] {
    return at_end() || rest().starts_with(')') || rest().starts_with(";;") || rest().starts_with(";&") ||
           std::ranges::any_of(std::array{"then", "elif", "else", "fi", "do", "done", "esac", "}"},
                               [&](std::string_view keyword) { return at_keyword(keyword); });
  };
  Block statements;
  for (skip_lines(); !at_closer(); skip_lines()) {
    statements.push_back(chain());
    if (!at_closer() && !take(";")) take("&");
  }
  return statements;
}

Statement Parser::chain() {
  Block links;
  links.push_back(pipeline());
  while (take("&&") || take("||")) {
    const bool on_failure = plain_[at_ - 1] == '|';
    skip_lines();
    links.push_back(pipeline());
    links.back().on_failure = on_failure;
  }
  return links.size() == 1 ? std::move(links[0]) : Statement{.kind = Kind::Chain, .body = std::move(links)};
}

Statement Parser::pipeline() {
  const bool negated = take_keyword("!");
  Block commands;
  commands.push_back(command());
  while (!rest().starts_with("||") && (take("|&") || take("|"))) {
    skip_lines();
    commands.push_back(command());
  }
  Statement whole =
      commands.size() == 1 ? std::move(commands[0]) : Statement{.kind = Kind::Pipeline, .body = std::move(commands)};
  whole.negated = negated;
  return whole;
}

Statement Parser::command() {
  skip_blanks();
  std::optional<Statement> statement = compound();
  if (!statement) return simple();
  for (skip_blanks(); take_redirection(*statement);) skip_blanks();
  return *std::move(statement);
}

std::optional<Statement> Parser::compound() {
  const size_t start = at_;
  if (take_keyword("if")) return if_statement(start);
  if (take_keyword("case")) return case_statement(start);
  if (take_keyword("for")) return for_statement(start);
  if (take_keyword("[[")) return test_statement(start);
  Statement statement;
  if (take_keyword("while") || take_keyword("until")) {
    statement.kind = plain_[start] == 'w' ? Kind::While : Kind::Until;
    Block condition = block();
    statement.branches.push_back({.condition = std::move(condition), .body = loop_body(start)});
  } else if (take_keyword("function")) {
    skip_blanks();
    statement = function(literal_spelling(command_word()));
  } else if (take("((")) {
    statement = {.kind = Kind::Arithmetic, .words = {arithmetic()}};
    close("))", "arithmetic", start);
  } else if (take("(")) {
    statement = {.kind = Kind::Subshell, .body = block()};
    close(")", "bracket", start);
  } else if (take_keyword("{")) {
    statement = {.kind = Kind::Group, .body = block()};
    close("}", "group", start);
  } else {
    return std::nullopt;
  }
  return statement;
}

Statement Parser::if_statement(size_t start) {
  Statement statement{.kind = Kind::If};
  for (bool more = true; more; more = take_keyword("elif")) {
    Block condition = block();
    close("then", "if", start);
    statement.branches.push_back({.condition = std::move(condition), .body = block()});
  }
  if (take_keyword("else")) statement.branches.push_back({.body = block()});
  close("fi", "if", start);
  return statement;
}

Statement Parser::case_statement(size_t start) {
  skip_blanks();
  Statement statement{.kind = Kind::Case, .words = {command_word()}};
  skip_lines();
  close("in", "case", start);
  for (skip_lines(); !at_end() && !at_keyword("esac"); skip_lines()) {
    Branch branch;
    take("(");
    for (bool more = true; more; more = take("|")) {
      skip_blanks();
      branch.patterns.push_back(command_word());
      skip_blanks();
    }
    close(")", "pattern", at_);
    branch.body = block();
    statement.branches.push_back(std::move(branch));
    if (!take(";;&") && !take(";;") && !take(";&")) break;
  }
  close("esac", "case", start);
  return statement;
}

Statement Parser::for_statement(size_t start) {
  Statement statement{.kind = Kind::For};
  skip_blanks();
  if (take("((")) {
    statement.kind = Kind::Counting;
    for (const std::string_view closer : {";", ";", "))"}) {
      statement.words.push_back(arithmetic());
      close(closer, "loop", start);
    }
  } else {
    statement.name = take_name();
    skip_lines();
    if (take_keyword("in")) {
      for (skip_blanks(); !at_end() && plain_[at_] != ';' && plain_[at_] != '\n'; skip_blanks())
        statement.words.push_back(command_word());
    } else {
      statement.words.push_back({{.kind = Part::Kind::Variable, .quoted = true, .name = "@"}});
    }
  }
  skip_blanks();
  take(";");
  statement.body = loop_body(start);
  return statement;
}

Block Parser::loop_body(size_t start) {
  skip_lines();
  close("do", "loop", start);
  Block body = block();
  close("done", "loop", start);
  return body;
}

Statement Parser::test_statement(size_t start) {
  Statement statement{.kind = Kind::Test};
  for (skip_lines(); !at_end() && !at_keyword("]]"); skip_lines()) {
    const bool is_expression = !statement.words.empty() && literal_spelling(statement.words.back()) == "=~";
    const size_t before = at_;
    if (!is_expression && (take("&&") || take("||") || take("(") || take(")") || take("<") || take(">"))) {
      statement.words.push_back({{.literal = slice(text_, before, at_ - before)}});
    } else {
      statement.words.push_back(is_expression ? word(" \t\n") : command_word());
    }
  }
  close("]]", "test", start);
  return statement;
}

Statement Parser::function(std::string name) {
  const Nested nested(*this);
  skip_blanks();
  if (const size_t start = at_; take("(")) {
    skip_blanks();
    close(")", "bracket", start);
  }
  skip_lines();
  Statement statement{.kind = Kind::Function, .name = std::move(name)};
  statement.body.push_back(command());
  return statement;
}

Statement Parser::simple() {
  const size_t start = at_;
  Statement statement;
  for (; !at_end() && !contains(std::string_view("\n;|)"), plain_[at_]); skip_blanks()) {
    if (take_redirection(statement)) continue;
    if (plain_[at_] == '&') break;
    if (plain_[at_] == '(' && statement.words.size() == 1) return function(literal_spelling(statement.words[0]));
    std::optional<Assignment> assigned =
        statement.words.empty() || declares(statement.words[0]) ? assignment() : std::nullopt;
    if (assigned) {
      statement.assignments.push_back(*std::move(assigned));
      continue;
    }
    statement.words.push_back(command_word());
    statement.end = text_[at_ - 1].origin < 0 ? -1 : text_[at_ - 1].origin + 1;
  }
  if (at_ == start) command_word();  // which says what is wrong
  return statement;
}

std::optional<Assignment> Parser::assignment() {
  const size_t start = at_;
  Assignment assigned{.name = take_name()};
  const bool is_named = !assigned.name.empty() && !is_digit(assigned.name[0]);
  const std::string_view line = rest().substr(0, rest().find_first_of(" \n"));
  if (is_named && line.starts_with('[') && line.find("]=") != std::string_view::npos) {
    take("[");
    assigned.subscript = word("]");
    close("]", "subscript", start);
  }
  assigned.appends = take("+");
  if (!is_named || !take("=")) {
    at_ = start;
    return std::nullopt;
  }
  assigned.is_array = take("(");
  if (!assigned.is_array) {
    assigned.values.push_back(word(" \t\n;&|<>()"));
    return assigned;
  }
  for (skip_lines(); !at_end() && plain_[at_] != ')'; skip_lines()) assigned.values.push_back(command_word());
  close(")", "array", start);
  return assigned;
}

bool Parser::take_redirection(Statement& statement) {
  const size_t start = at_;
  while (!at_end() && is_digit(plain_[at_])) ++at_;
  // Longer ones come before those that they start with.
  constexpr std::array<std::string_view, 12> kMarks = {"<<<", "<<-", "<<", "&>>", "&>", ">>",
                                                       ">&",  "<&",  ">|", "<>",  ">",  "<"};
  const auto* const mark =
      std::ranges::find_if(kMarks, [&](std::string_view each) { return rest().starts_with(each); });
  if (mark == kMarks.end() || rest().substr(1).starts_with('(')) {
    at_ = start;
    return false;
  }
  take(*mark);
  skip_blanks();
  const Word target = command_word();
  if (*mark == "<<<") {
    statement.input = std::make_shared<Word>(target);
  } else if (mark->starts_with("<<")) {
    statement.input = std::make_shared<Word>();
    awaited_.push_back({literal_spelling(target), std::ranges::none_of(target, &Part::quoted), statement.input});
  }
  return true;
}

Block parse_script(const Text& text) {
  return Parser(text).script();
}

}  // namespace stagecut::shell
