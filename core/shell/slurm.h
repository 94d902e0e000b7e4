#pragma once

#include "core/shell/variables.h"

namespace stagecut::shell {

/// The options of a script's #SBATCH lines, by their long names.
std::map<std::string, Text> slurm_options(const Text& script);

/// Sets the variables from which a job learns its size.
void set_slurm_variables(const std::map<std::string, Text>& options, Variables& variables);

}  // namespace stagecut::shell
