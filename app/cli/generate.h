#pragma once

#include "app/plan_arguments.h"

namespace stagecut {

/// Adds `--generate`, which prints the man page or the bash completion. Both are made from the commands and options
/// that `program` has, so they cannot fall behind.
void add_generate_option(CLI::App& program);

}  // namespace stagecut
