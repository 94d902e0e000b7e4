#include "core/shell/slurm.h"

#include "core/base/lists.h"
#include "core/shell/arithmetic.h"

namespace stagecut::shell {
namespace {

/// The count at the end of "gpu:h100:8".
Text last_field(const Text& text) {
  return slice(text, spelling(text).rfind(':') + 1);
}

}  // namespace

std::map<std::string, Text> slurm_options(const Text& script) {
  const std::map<std::string, std::string> long_names = {
      {"-N", "nodes"}, {"-n", "ntasks"}, {"-G", "gpus"}, {"-C", "constraint"}, {"-p", "partition"}};
  const std::string plain = spelling(script);
  std::map<std::string, Text> options;
  for (const std::string_view line : split(plain, '\n')) {
    if (!line.starts_with("#SBATCH")) continue;
    std::vector<std::string_view> words = split(line.substr(0, line.find('#', 1)), ' ');
    std::erase(words, "");
    for (size_t at = 1; at < words.size(); ++at) {
      const std::string_view word = trim(words[at]);
      if (!word.starts_with('-')) continue;
      const bool is_long = word.starts_with("--");
      const std::string name(word.substr(0, is_long ? word.find('=') : 2));
      std::string_view value = word.substr(std::min(word.size(), name.size() + (is_long ? 1 : 0)));
      if (value.empty() && at + 1 < words.size() && !words[at + 1].starts_with('-')) value = trim(words[++at]);
      if (value.empty() || (!is_long && !long_names.contains(name))) continue;
      options[is_long ? name.substr(2) : long_names.at(name)] =
          slice(script, value.data() - plain.data(), value.size());
    }
  }
  return options;
}

void set_slurm_variables(const std::map<std::string, Text>& options, Variables& variables) {
  const auto set = [&](std::string_view names, const Text& value) {
    for (const std::string_view name : split(names, ' ')) variables.set(std::string(name), Variable::plain(value));
  };
  if (options.contains("nodes")) set("SLURM_NNODES SLURM_JOB_NUM_NODES", options.at("nodes"));
  if (options.contains("ntasks-per-node")) set("SLURM_NTASKS_PER_NODE", options.at("ntasks-per-node"));
  if (options.contains("ntasks")) {
    set("SLURM_NTASKS SLURM_NPROCS", options.at("ntasks"));
  } else if (options.contains("nodes") && options.contains("ntasks-per-node")) {
    const Number tasks = calculate(joined({options.at("nodes"), options.at("ntasks-per-node")}, "*"), variables);
    set("SLURM_NTASKS SLURM_NPROCS", tasks.text());
  }
  for (const char* name : {"gres", "gpus-per-node"}) {
    if (options.contains(name)) set("SLURM_GPUS_ON_NODE SLURM_GPUS_PER_NODE", last_field(options.at(name)));
  }
}

}  // namespace stagecut::shell
