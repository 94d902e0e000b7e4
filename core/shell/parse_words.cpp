#include <utility>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/shell/parser.h"

namespace stagecut::shell {
namespace {

constexpr std::string_view kWordEnds = " \t\n;&|<>()";

/// The literal at the end of a word, which is begun if the word ends otherwise.
Text& open_literal(Word& word, bool quoted) {
  if (word.empty() || word.back().kind != Part::Kind::Literal || word.back().quoted != quoted)
    word.push_back({.quoted = quoted});
  return word.back().literal;
}

}  // namespace

Parser::Nested::Nested(Parser& parser) : parser_(parser) {
  if (parser.depth_ >= limits::kNesting)
    parser.reject(parser.at_, fmt::format("it nests more than {} deep", limits::kNesting));
  ++parser.depth_;
}

bool Parser::take(std::string_view mark) {
  if (!rest().starts_with(mark)) return false;
  at_ += mark.size();
  return true;
}

bool Parser::at_keyword(std::string_view keyword) const {
  return rest().starts_with(keyword) &&
         (rest().size() == keyword.size() || contains(kWordEnds, rest()[keyword.size()]));
}

bool Parser::take_keyword(std::string_view keyword) {
  return at_keyword(keyword) && take(keyword);
}

std::string Parser::take_name() {
  const size_t start = at_;
  while (!at_end() && is_name_letter(plain_[at_])) ++at_;
  return plain_.substr(start, at_ - start);
}

void Parser::skip_blanks() {
  while (take(" ") || take("\t") || take("\\\n")) {
  }
  if (rest().starts_with('#')) at_ = std::min(plain_.find('\n', at_), plain_.size());
}

void Parser::skip_lines() {
  for (skip_blanks(); take("\n"); skip_blanks()) read_here_documents();
}

void Parser::close(std::string_view closer, std::string_view what, size_t start) {
  if (!(is_name_letter(closer[0]) ? take_keyword(closer) : take(closer)))
    reject(start, fmt::format("the {} that starts here lacks its '{}'", what, closer));
}

void Parser::reject(size_t where, std::string_view reason) const {
  fail("line {}: {}", 1 + std::ranges::count(std::string_view(plain_).substr(0, where), '\n'), reason);
}

Word Parser::word(std::string_view stops) {
  const Nested nested(*this);
  Word parts;
  while (!at_end() && !contains(stops, plain_[at_])) {
    if (take("\\\n") || take_expansion(parts, false)) continue;
    if (rest().starts_with('\'') || rest().starts_with("$'")) {
      single_quoted(parts);
    } else if (rest().starts_with('"')) {
      double_quoted(parts);
    } else {
      take_letter(parts, rest().size() > 1 && take("\\"));
    }
  }
  return parts;
}

Word Parser::command_word() {
  const size_t start = at_;
  if (take("<(") || take(">(")) {  // the name of a pipe to these commands
    block();
    close(")", "bracket", start);
    return {{.literal = text_of("/dev/fd/63")}};
  }
  Word parts = word(kWordEnds);
  if (at_ == start) reject(at_, at_end() ? "it ends too early" : fmt::format("'{}' is not expected", plain_[at_]));
  return parts;
}

void Parser::take_letter(Word& word, bool quoted) {
  Letter letter = text_[at_++];
  letter.quoted = quoted;
  open_literal(word, quoted).push_back(letter);
}

void Parser::single_quoted(Word& word) {
  const size_t start = at_;
  const bool has_escapes = take("$");
  take("'");
  open_literal(word, true);
  while (!at_end() && plain_[at_] != '\'') {
    const bool escaped = has_escapes && rest().size() > 1 && take("\\");
    take_letter(word, true);
    char& last = word.back().literal.back().c;
    if (escaped && (last == 'n' || last == 't')) last = last == 'n' ? '\n' : '\t';
  }
  close("'", "quotation", start);
}

void Parser::double_quoted(Word& word) {
  const size_t start = at_++;
  if (rest().starts_with('"')) open_literal(word, true);
  while (!at_end() && plain_[at_] != '"') quoted_letter(word, "$`\\\"");
  close("\"", "quotation", start);
}

void Parser::quoted_letter(Word& word, std::string_view escapes) {
  if (take("\\\n") || take_expansion(word, true)) return;
  if (rest().size() > 1 && plain_[at_] == '\\' && contains(escapes, plain_[at_ + 1])) ++at_;
  take_letter(word, true);
}

bool Parser::take_expansion(Word& word, bool quoted) {
  const size_t start = at_;
  if (rest().size() < 2 || (plain_[at_] != '$' && plain_[at_] != '`')) return false;
  const Nested nested(*this);
  const char next = plain_[at_ + 1];
  Part part{.kind = Part::Kind::Variable};
  if (take("`")) {
    part = backquoted(start);
  } else if (take("$((")) {
    part = {.kind = Part::Kind::Arithmetic, .operands = {arithmetic()}};
    close("))", "arithmetic", start);
  } else if (take("$[")) {
    part = {.kind = Part::Kind::Arithmetic, .operands = {this->word("]")}};
    close("]", "arithmetic", start);
  } else if (take("$(")) {
    part = {.kind = Part::Kind::Output, .commands = block()};
    close(")", "command", start);
  } else if (take("${")) {
    part = braced_variable(start);
  } else if (is_digit(next) || contains(std::string_view("@*#?$!-"), next)) {
    part.name = next;
    at_ += 2;
  } else if (is_name_letter(next)) {
    ++at_;
    part.name = take_name();
  } else {
    return false;
  }
  part.quoted = quoted;
  word.push_back(std::move(part));
  return true;
}

Part Parser::braced_variable(size_t start) {
  Part part{.kind = Part::Kind::Variable};
  if (rest().size() > 1 && (plain_[at_] == '#' || plain_[at_] == '!') && plain_[at_ + 1] != '}')
    part.prefix = plain_[at_++];
  part.name = take_name();
  if (part.name.empty() && !at_end() && plain_[at_] != '}') part.name = plain_[at_++];
  if (take("[")) {
    part.subscript = word("]");
    close("]", "subscript", start);
  }
  // Longer ones come before those that they start with.
  for (const std::string_view operation : split(":- := :+ :? - = + ? ## # %% % // / ^^ ,, :", ' ')) {
    if (!take(operation)) continue;
    part.operation = operation;
    break;
  }
  const bool has_two = part.operation == ":" || part.operation.starts_with('/');
  part.operands.push_back(word(has_two ? part.operation.substr(0, 1) + '}' : "}"));
  if (has_two && take(part.operation.substr(0, 1))) part.operands.push_back(word("}"));
  if (part.operation.empty() && !part.operands[0].empty()) part.operation = "other";
  close("}", "variable", start);
  return part;
}

Part Parser::backquoted(size_t start) {
  Text inside;
  while (!at_end() && plain_[at_] != '`') {
    if (rest().starts_with("\\`") || rest().starts_with("\\$")) ++at_;
    inside.push_back(text_[at_++]);
  }
  close("`", "command", start);
  return {.kind = Part::Kind::Output, .commands = Parser(inside, depth_).script()};
}

Word Parser::arithmetic() {
  Word parts;
  for (int open = 0; !at_end() && (open > 0 || (plain_[at_] != ')' && plain_[at_] != ';'));) {
    if (plain_[at_] == '(') ++open;
    if (plain_[at_] == ')') --open;
    if (!take("\"")) quoted_letter(parts, "");
  }
  return parts;
}

void Parser::read_here_documents() {
  for (const HereDocument& document : std::exchange(awaited_, {})) {
    Text body;
    while (!at_end()) {
      const size_t size = std::min(rest().find('\n'), rest().size() - 1) + 1;
      const bool is_last = trim(rest().substr(0, size)) == document.delimiter;
      if (!is_last) append(body, slice(text_, at_, size));
      at_ += size;
      if (is_last) break;
    }
    if (!document.expands) {
      *document.body = {{.quoted = true, .literal = std::move(body)}};
      continue;
    }
    Parser inner(body, depth_);
    while (!inner.at_end()) inner.quoted_letter(*document.body, "$`\\");
  }
}

}  // namespace stagecut::shell
