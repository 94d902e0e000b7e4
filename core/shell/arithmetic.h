#pragma once

#include "core/shell/variables.h"

namespace stagecut::shell {

/// With a doubt, `value` means nothing.
struct Number {
  int64_t value = 0;
  Doubt doubt = kCertain;

  Text text() const { return doubt == kCertain ? text_of(std::to_string(value)) : hole(doubt); }
};

/// The inside of $((...)), which may assign to variables. Where the shell would fail, the result is unknown.
Number calculate(const Text& expression, Variables& variables);

}  // namespace stagecut::shell
