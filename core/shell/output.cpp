#include "core/shell/output.h"

#include "core/base/lists.h"
#include "core/shell/arithmetic.h"

namespace stagecut::shell {
namespace {

/// printf with %s, %d and %q. As in the shell, the format is used again while it consumes arguments and some are left.
Text formatted(const Text& format, std::span<const Text> arguments, Variables& variables) {
  const std::string plain = spelling(format);
  Text result;
  for (size_t used = 0, before = 1; used != before && (used == 0 || used < arguments.size());) {
    variables.spend(plain.size());
    before = used;
    for (size_t at = 0; at < plain.size(); ++at) {
      const std::string_view pair = std::string_view(plain).substr(at, 2);
      if (pair == "%s" || pair == "%d" || pair == "%q") {
        if (used < arguments.size()) append(result, arguments[used++]);
      } else if (pair == "%%" || pair == "\\n") {
        result.push_back({pair == "%%" ? '%' : '\n'});
      } else if (pair[0] == '%') {
        return hole(variables.doubts.about({}));
      } else {
        result.push_back(format[at]);
        continue;
      }
      ++at;
    }
  }
  return result;
}

/// seq [FIRST [STEP]] LAST
std::optional<Text> counted_out(std::span<const Text> arguments, Variables& variables) {
  const auto numbers = mapped(arguments, [](const Text& word) { return parse_integer(spelling(word)).value_or(-1); });
  if (numbers.empty() || numbers.size() > 3 || std::ranges::min(numbers) < 0 || std::ranges::max(numbers) > INT32_MAX)
    return std::nullopt;
  const int64_t step = numbers.size() == 3 ? numbers[1] : 1;
  std::string lines;
  for (int64_t number = numbers.size() > 1 ? numbers[0] : 1; step > 0 && number <= numbers.back(); number += step) {
    constexpr size_t kWorkOfALine = 64;
    variables.spend(kWorkOfALine);
    lines += std::to_string(number) + '\n';
  }
  return text_of(lines);
}

}  // namespace

std::optional<Text> output_of(std::span<const Text> words, const std::optional<Text>& input, Variables& variables) {
  const std::string program = spelling(words[0]);
  std::span<const Text> arguments = words.subspan(1);
  const auto line = [&] { return joined({arguments.begin(), arguments.end()}, " "); };
  if (program == "echo") {
    const std::string option = arguments.empty() ? "" : spelling(arguments[0]);
    if (option == "-n" || option == "-e") arguments = arguments.subspan(1);
    return joined({line(), Text()}, option == "-n" ? "" : "\n");
  }
  if (program == "printf" && !arguments.empty()) return formatted(arguments[0], arguments.subspan(1), variables);
  if (program == "seq") return counted_out(arguments, variables);
  if (program == "expr") return calculate(line(), variables).text();
  if (program == "cat" && arguments.empty()) return input;
  // bc writes a power as ^.
  if (program == "bc" && arguments.empty() && input && !contains(spelling(*input), '^'))
    return calculate(*input, variables).text();
  return std::nullopt;
}

}  // namespace stagecut::shell
