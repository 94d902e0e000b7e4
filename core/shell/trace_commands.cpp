#include <utility>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/shell/arithmetic.h"
#include "core/shell/output.h"
#include "core/shell/tracer.h"

namespace stagecut::shell {
namespace {

constexpr size_t kWorkOfParsingALetter = 16;

bool is_among(std::string_view word, std::string_view list) {
  return contains(split(list, ' '), word);
}

std::string program_name(const Text& word) {
  const std::string path = spelling(word);
  return path.substr(path.rfind('/') + 1);
}

bool is_flag_word(const Text& word) {
  return word.size() > 2 && word[0].c == '-' && word[1].c == '-';
}

/// A flag, or an override such as model.layers=4.
bool is_setting_word(const Text& word) {
  const std::string plain = spelling(word);
  return is_flag_word(word) || (contains(plain, '=') && plain.find('.') < plain.find('='));
}

/// The position of the code in `... bash -c CODE` or `ssh ... CODE`, or -1.
int position_of_code(const std::vector<Text>& words) {
  for (int at = 2; at < length(words); ++at) {
    const std::string option = spelling(words[at - 1]);
    const bool is_option_c = option.starts_with('-') && !option.starts_with("--") && option.ends_with('c');
    if (is_option_c && is_among(program_name(words[at - 2]), "bash sh zsh")) return at;
  }
  const bool is_remote = is_among(program_name(words[0]), "ssh pdsh") && contains(spelling(words.back()), ' ');
  return is_remote ? length(words) - 1 : -1;
}

}  // namespace

Truth Tracer::run_simple(const Statement& statement) {
  const std::optional<Text> input = input_;
  const std::vector<Text> words = expander_.arguments(statement.words);
  input_ = input;  // which a command inside the words has cleared
  if (words.empty()) {
    for (const Assignment& assignment : statement.assignments) expander_.assign(assignment);
    return {};
  }
  if (const auto function = functions_.find(spelling(words[0])); function != functions_.end())
    return call(*function->second, words);
  if (const auto truth = run_builtin(words, statement)) return *truth;
  if (const auto output = output_of(words, input_, variables_)) {
    if (output_ != nullptr) append(*output_, *output);
    return {};
  }
  start_program(words, statement);
  const Doubt doubt = variables_.doubts.about({});
  if (output_ != nullptr) append(*output_, hole(doubt));
  return {.doubt = doubt};
}

std::optional<Truth> Tracer::run_builtin(const std::vector<Text>& words, const Statement& statement) {
  const std::string program = spelling(words[0]);
  std::vector<Text> arguments(words.begin() + 1, words.end());
  const std::string first = arguments.empty() ? "" : spelling(arguments[0]);
  if (program == "[" && !arguments.empty()) arguments.pop_back();
  if (program == "[" || program == "test") return test(arguments, false, variables_);
  if (program == "false" || program == "getopts") return Truth{false};  // the script has no options to get

  if (is_among(program, "export declare local readonly typeset")) {
    declare(words, statement);
  } else if (program == "unset") {
    for (const Text& name : arguments) variables_.set(spelling(name), Variable());
  } else if (program == "let") {
    for (const Text& expression : arguments) calculate(expression, variables_);
  } else if (program == "printf" && first == "-v" && arguments.size() > 2) {
    const std::string name = spelling(arguments[1]);
    arguments[1] = words[0];
    variables_.set(name, Variable::plain(output_of(std::span(arguments).subspan(1), {}, variables_).value_or(Text())));
  } else if (is_among(program, "read mapfile readarray")) {
    read_into(arguments);
    return Truth{.doubt = variables_.doubts.about({})};
  } else if (program == "shift") {
    shift(arguments);
  } else if ((program == "source" || program == ".") && !arguments.empty()) {
    source(arguments[0]);
  } else if (program == "eval") {
    if (!evaluate(joined(arguments, " ")) && !arguments.empty()) start_program(arguments, statement);
  } else if (program == "break" || program == "continue") {
    flow_ = program == "break" ? Flow::Break : Flow::Continue;
  } else if (program == "return") {
    flow_ = Flow::Return;
    return Truth{first.empty() || first == "0"};
  } else if (program == "exit") {
    // Under a condition it is a guard, which a real run gets past.
    if (conditions_ == 0) flow_ = Flow::Exit;
  } else if (!is_among(program, ": true set cd pushd popd mkdir trap ulimit module conda")) {
    return std::nullopt;
  }
  return Truth{};
}

void Tracer::declare(const std::vector<Text>& words, const Statement& statement) {
  const std::string program = spelling(words[0]);
  std::string options;
  Strings names = mapped(statement.assignments, [](const Assignment& assignment) { return assignment.name; });
  for (const Text& word : std::span(words).subspan(1)) {
    const std::string plain = spelling(word);
    const size_t equals = plain.find('=');
    if (plain.starts_with('-')) {
      options += plain;
      continue;
    }
    names.push_back(plain.substr(0, equals));
    if (equals != std::string::npos) variables_.set(names.back(), Variable::plain(slice(word, equals + 1)));
  }
  for (const std::string& name : names) {
    if (program == "export" || contains(options, 'x')) exported_.insert(name);
    if (program == "local" && !shadowed_.empty()) shadowed_.back().try_emplace(name, variables_.find(name));
    if (contains(options, 'A')) variables_.set(name, {.is_array = true, .has_named_keys = true});
    if (contains(options, 'a')) variables_.set(name, Variable::array({}));
  }
  for (const Assignment& assignment : statement.assignments) {
    expander_.assign(assignment);
    if (!contains(options, 'i')) continue;
    variables_.set(assignment.name, Variable::plain(calculate(variables_.value(assignment.name), variables_).text()));
  }
}

void Tracer::read_into(const std::vector<Text>& words) {
  const Strings plain = mapped(words, spelling);
  // `read -d '' NAME` takes all of a here-document.
  if (input_ && contains(plain, "-d") && contains(plain, "")) {
    variables_.set(plain.back(), Variable::plain(*input_));
    return;
  }
  for (const std::string& name : plain) {
    if (!name.starts_with('-')) variables_.set(name, Variable::plain(hole(variables_.doubts.about({name}))));
  }
}

void Tracer::shift(const std::vector<Text>& words) {
  const auto arguments = variables_.find("@");
  if (!arguments) return;
  const int64_t count = words.empty() ? 1 : parse_integer(spelling(words[0])).value_or(1);
  const auto first = arguments->values.begin() + std::clamp<int64_t>(count, 0, length(arguments->values));
  variables_.set("@", Variable::array({first, arguments->values.end()}));
}

Truth Tracer::call(const Block& function, const std::vector<Text>& words) {
  shadowed_.push_back({{"@", variables_.find("@")}});
  variables_.set("@", Variable::array({words.begin() + 1, words.end()}));
  const Truth truth = run(function);
  if (flow_ != Flow::Exit) flow_ = Flow::Next;
  for (const auto& [name, outer] : shadowed_.back()) {
    if (outer) {
      variables_.set(name, *outer);
    } else {
      variables_.unset(name);
    }
  }
  shadowed_.pop_back();
  return truth;
}

void Tracer::source(const Text& path) {
  if (++sourced_ > limits::kSourcedFiles) fail("it sources more than {} files", limits::kSourcedFiles);
  const std::string name = program_name(path);
  const std::optional<std::string> text = find_(spelling(path));
  if (!text) {
    const Strings unknown = variables_.doubts.names_in(path);
    intern(trace_.missing_files,
           replace_all(name, std::string(1, kHole), unknown.empty() ? "?" : '$' + unknown.back()));
    return;
  }
  variables_.spend(kWorkOfParsingALetter * text->size());
  within(name, [&] { run(parsed_.emplace_back(parse_script(text_of(*text)))); });
  if (flow_ == Flow::Return) flow_ = Flow::Next;
}

bool Tracer::evaluate(const Text& code) {
  variables_.spend(kWorkOfParsingALetter * code.size());
  try {
    parsed_.push_back(parse_script(code));
  } catch (const Error&) {
    return false;
  }
  run(parsed_.back());
  return true;
}

void Tracer::start_program(std::vector<Text> words, const Statement& statement) {
  const std::optional<Text> input = input_;
  Variables::Snapshot before = variables_.snapshot();
  const std::set<std::string> exported = exported_;
  for (const Assignment& assignment : statement.assignments) {
    expander_.assign(assignment);
    exported_.insert(assignment.name);
  }

  const int code = position_of_code(words);
  const std::vector<Text> outer = wrapper_;
  bool is_followed = false;
  if (code >= 0) {
    append(wrapper_, std::span(words).first(code));
    is_followed = evaluate(words[code]);
  } else if (input && is_among(program_name(words.back()), "bash sh sbatch")) {
    is_followed = evaluate(*input);
  }
  wrapper_ = outer;
  if (is_followed) flow_ = Flow::Next;

  if (!is_followed && (!statement.assignments.empty() || std::ranges::any_of(words, is_setting_word))) {
    if (!is_flag_word(words[0])) words.insert(words.begin(), wrapper_.begin(), wrapper_.end());
    record({std::move(words), environment(), statement.end});
  }
  variables_.restore(std::move(before));
  exported_ = exported;
}

void Tracer::record(Command command) {
  if (is_flag_word(command.words[0]) && !trace_.commands.empty()) {  // flags that were pasted one to a line
    Command& last = trace_.commands.back();
    last.is_broken = !is_flag_word(last.words[0]);
    append(last.words, command.words);
    last.end = command.end;
    return;
  }
  if (length(trace_.commands) >= limits::kScriptCommands)
    fail("it starts more than {} programs", limits::kScriptCommands);
  trace_.commands.push_back(std::move(command));
}

Command Tracer::unused_flags() {
  Command command;
  for (const std::string& name : variables_.unread()) {
    const auto variable = variables_.find(name);
    if (!variable) continue;
    const Part whole{.kind = Part::Kind::Variable,
                     .quoted = variable->is_array,
                     .name = name,
                     .subscript = {{.literal = text_of("@")}}};
    const std::vector<Text> words = expander_.arguments({{whole}});
    if (std::ranges::any_of(words, is_flag_word)) append(command.words, words);
  }
  command.environment = environment();
  return command;
}

std::map<std::string, Text> Tracer::environment() {
  std::map<std::string, Text> values;
  for (const std::string& name : exported_) {
    if (variables_.find(name)) values[name] = variables_.value(name);
  }
  return values;
}

}  // namespace stagecut::shell
