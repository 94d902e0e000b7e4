#include <utility>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/shell/arithmetic.h"
#include "core/shell/output.h"
#include "core/shell/slurm.h"
#include "core/shell/tracer.h"

namespace stagecut::shell {
namespace {

constexpr size_t kWorkOfAStatement = 64;

/// A long `elif` or `case` of unknown conditions goes one level down for each branch.
constexpr int kDeepestTrace = 4 * limits::kNesting;

/// The items of a loop, with {1..4} written out.
std::vector<Text> with_ranges(const std::vector<Text>& items, Variables& variables) {
  std::vector<Text> all;
  for (const Text& item : items) {
    const std::string plain = spelling(item);
    const size_t dots = plain.find("..");
    std::optional<Text> lines;
    if (plain.starts_with('{') && plain.ends_with('}') && dots != std::string::npos) {
      const std::array words = {text_of("seq"), slice(item, 1, dots - 1),
                                slice(item, dots + 2, plain.size() - dots - 3)};
      lines = output_of(words, std::nullopt, variables);
    }
    const std::string numbers = lines ? spelling(*lines) : "";
    append(all, lines ? mapped(split(trim(numbers), '\n'), text_of) : std::vector<Text>{item});
  }
  return all;
}

}  // namespace

Tracer::Tracer(const std::map<std::string, std::string>& answers, const FileFinder& find)
    : find_(find), variables_(answers), expander_(variables_, [this](const Block& commands) {
        Text output = capture([&] { run_apart(commands); });
        while (!output.empty() && output.back().c == '\n') output.pop_back();
        return output;
      }) {}

Trace Tracer::trace(std::string_view script) && {
  const Text text = located(script);
  trace_.slurm = slurm_options(text);
  set_slurm_variables(trace_.slurm, variables_);
  run(parse_script(text));
  trace_.unused = unused_flags();
  trace_.doubts = variables_.doubts;
  trace_.assumed_unset = {variables_.assumed_unset.begin(), variables_.assumed_unset.end()};
  trace_.used_answers = variables_.used_answers();
  return std::move(trace_);
}

Truth Tracer::run(const Block& block) {
  Truth last;
  for (const Statement& statement : block) {
    if (flow_ == Flow::Next) last = run(statement);
  }
  return last;
}

Truth Tracer::run(const Statement& statement) {
  variables_.spend(kWorkOfAStatement);
  if (++depth_ > kDeepestTrace) fail("its calls and branches nest more than {} deep", kDeepestTrace);
  if (statement.input) input_ = expander_.whole(*statement.input);
  const Truth truth = run_plainly(statement);
  input_.reset();
  --depth_;
  return statement.negated ? truth.negated() : truth;
}

Truth Tracer::run_plainly(const Statement& statement) {
  using enum Statement::Kind;
  const auto is_nonzero = [&](const Word& expression) {
    const Number number = calculate(expander_.whole(expression), variables_);
    return Truth{number.value != 0, number.doubt};
  };
  const std::vector<Word>& words = statement.words;
  switch (statement.kind) {
    case Simple: return run_simple(statement);
    case Pipeline: return run_pipeline(statement.body);
    case Chain: return run_chain(statement.body);
    case Group: return run(statement.body);
    case Subshell: return run_apart(statement.body);
    case Arithmetic: return is_nonzero(words[0]);
    case Test: return test(mapped(words, [&](const Word& word) { return expander_.whole(word); }), true, variables_);
    case If: run_branches(statement.branches, {}); break;
    case Case: run_branches(statement.branches, expander_.whole(words[0])); break;
    case For: run_for(statement); break;
    case Counting:
      is_nonzero(words[0]);
      run_while([&] { return is_nonzero(words[1]); }, statement.body, [&] { is_nonzero(words[2]); });
      break;
    case While:
    case Until: {
      const Branch& loop = statement.branches[0];
      run_while([&] { return statement.kind == While ? run(loop.condition) : run(loop.condition).negated(); },
                loop.body, [] {});
      break;
    }
    case Function: functions_[statement.name] = &statement.body; break;
  }
  return {};
}

Truth Tracer::run_chain(const Block& links) {
  Doubts& doubts = variables_.doubts;
  Truth so_far = run(links[0]);
  for (size_t at = 1; at < links.size() && flow_ == Flow::Next; ++at) {
    const Statement& link = links[at];
    Truth own;
    follow(link.on_failure ? so_far.negated() : so_far, [&] { own = run(link); }, [] {});
    so_far = link.on_failure ? either_holds(so_far, own, doubts) : both_hold(so_far, own, doubts);
  }
  return so_far;
}

Truth Tracer::run_pipeline(const Block& commands) {
  for (const Statement& command : std::span(commands).first(commands.size() - 1))
    input_ = capture([&] { run(command); });
  return run(commands.back());
}

Truth Tracer::run_apart(const Block& block) {
  Variables::Snapshot before = variables_.snapshot();
  const Truth truth = run(block);
  variables_.restore(std::move(before));
  flow_ = Flow::Next;
  return truth;
}

void Tracer::run_branches(std::span<const Branch> branches, const Text& subject) {
  for (; !branches.empty(); branches = branches.subspan(1)) {
    const Branch& branch = branches.front();
    Truth truth = branch.patterns.empty() ? run(branch.condition) : Truth{false};
    for (const Word& word : branch.patterns) {
      const Text pattern = expander_.whole(word);
      variables_.spend(subject.size() * pattern.size());
      truth = either_holds(truth, matches(subject, pattern, variables_.doubts), variables_.doubts);
    }
    if (truth.is_surely(false)) continue;
    if (++depth_ > kDeepestTrace) fail("its calls and branches nest more than {} deep", kDeepestTrace);
    follow(truth, [&] { run(branch.body); }, [&] { run_branches(branches.subspan(1), subject); });
    --depth_;
    return;
  }
}

void Tracer::run_for(const Statement& loop) {
  for (const Text& item : with_ranges(expander_.arguments(loop.words), variables_)) {
    variables_.set(loop.name, Variable::plain(item));
    bool goes_on = true;
    // There may be any number of items where one cannot be known.
    follow({true, variables_.doubts.in(item)}, [&] { goes_on = run_round(loop.body); }, [] {});
    if (!goes_on) return;
  }
}

void Tracer::run_while(const std::function<Truth()>& condition, const Block& body, const Action& step) {
  constexpr int kMostRounds = 2 * limits::kLayers;
  for (int round = 0; round < kMostRounds; ++round) {
    const Truth truth = condition();
    if (truth.is_surely(false)) return;
    const size_t commands = trace_.commands.size();
    bool goes_on = true;
    follow(truth, [&] { goes_on = run_round(body); }, [] {});
    // A loop whose condition is unknown is followed for one round. So is one that starts a program: it is taken for a
    // retry.
    if (!goes_on || truth.doubt != kCertain || trace_.commands.size() > commands) return;
    step();
  }
}

bool Tracer::run_round(const Block& body) {
  run(body);
  const bool goes_on = flow_ == Flow::Next || flow_ == Flow::Continue;
  if (flow_ == Flow::Continue || flow_ == Flow::Break) flow_ = Flow::Next;
  return goes_on;
}

void Tracer::follow(Truth condition, const Action& yes, const Action& no) {
  ++conditions_;
  if (condition.doubt == kCertain) {
    const Action& taken = condition.holds ? yes : no;
    taken();
  } else {
    Variables::Snapshot before = variables_.snapshot();
    yes();
    const Flow after_yes = std::exchange(flow_, Flow::Next);
    const Variables::Snapshot if_so = variables_.snapshot();
    variables_.restore(std::move(before));
    no();
    variables_.merge(if_so, condition.doubt);
    // A break or a return counts only if both ways have it.
    if (flow_ != after_yes) flow_ = Flow::Next;
    if (output_ != nullptr) append(*output_, hole(condition.doubt));
  }
  --conditions_;
}

Text Tracer::capture(const Action& action) {
  Text captured;
  Text* const outer = std::exchange(output_, &captured);
  action();
  output_ = outer;
  return captured;
}

Trace trace_script(std::string_view script, const std::map<std::string, std::string>& answers, const FileFinder& find) {
  return Tracer(answers, find).trace(script);
}

}  // namespace stagecut::shell
