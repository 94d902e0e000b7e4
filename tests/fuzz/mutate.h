#pragma once

#include <string>
#include <string_view>

#include "tests/support/dice.h"

/// Changes that keep a file well-formed, so that it gets past the parser to where sizes and indices are used.
namespace stagecut::test {

/// Makes a number extreme, puts one word in place of another, or drops or repeats an entry of a list.
std::string mutate_text(std::string_view text, Dice& dice);

/// The same for one field at any depth, with the lengths around it kept right.
std::string mutate_protobuf(std::string_view message, Dice& dice);

}  // namespace stagecut::test
