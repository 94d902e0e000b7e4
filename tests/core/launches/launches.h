#pragma once

#include "core/options/options.h"
#include "core/solve/launch/opened_launch.h"
#include "core/solve/open.h"
#include "core/write/export.h"
#include "tests/support/helpers.h"
#include "tests/support/scenes.h"

namespace stagecut::test {

/// The flags of a model with 12 layers, and of a step with 16 samples.
inline constexpr std::string_view kShapeFlags =
    "--num-layers 12 --hidden-size 64 --num-attention-heads 4 --seq-length 32 --vocab-size 512 --bf16 "
    "--micro-batch-size 1 --global-batch-size 16";

/// A script that starts that model on 8 ranks. `before` stands above the command.
inline std::string megatron_script(std::string_view flags, std::string_view before = "") {
  return fmt::format("{}\ntorchrun --nnodes 1 --nproc-per-node 8 pretrain_gpt.py {} \\\n  {}\n", before, kShapeFlags,
                     flags);
}

class Launches : public testing::Test {
 protected:
  /// As MODEL.
  Opening opening_of(std::string_view text, const OptionValues& options = {}) const {
    Opening opening{.path = scratch.write("launch", text)};
    opening.options = [options](Request& request) {
      for (const auto& [name, value] : options) set_option(request, name, value);
    };
    for (const auto& [name, value] : options) opening.given.insert(name);
    return opening;
  }

  Solution opened(std::string_view text, const OptionValues& options = {}) const {
    return open_solution(opening_of(text, options));
  }

  /// With a Llama of 12 layers as MODEL.
  Solution beside_llama(std::string_view text, const OptionValues& options = {}) const {
    Opening opening = opening_of(text, options);
    opening.launch.path = std::exchange(opening.path, scratch.write("config.json", llama_config(12)));
    return open_solution(opening);
  }

  static LaunchQuestions questions_of(const Opening& opening) {
    try {
      open_solution(opening);
    } catch (const LaunchIncomplete& incomplete) {
      return incomplete.questions();
    }
    return {.reason = "it opened"};
  }

  static Export written_back(const Solution& solution) { return export_plan(solution, find_export_format("launch")); }

  Scratch scratch;
};

}  // namespace stagecut::test
