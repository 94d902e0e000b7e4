#pragma once

#include <memory>

#include "core/base/error.h"
#include "core/trainers/find_launch.h"
#include "core/trainers/setting_uses.h"

namespace stagecut {

/// The launch that a model was opened from or with.
struct OpenedLaunch {
  LaunchSource source;
  Path path;  ///< empty if it was pasted, or came with a plan
  FoundLaunch found;
  int commands = 1;  ///< how many different training commands its text has
  bool is_the_model = false;
  bool states_cluster = false;  ///< it gives its ranks or its replicas
  std::optional<int> ranks;     ///< that it starts, if it says
  std::vector<SettingUse> uses;
  std::vector<Refusal> refusals;
  std::set<std::string> used_answers;
};

/// What only the user can say of a launch.
struct LaunchQuestions {
  std::string reason;  ///< a sentence that names no option
  Strings variables;
  Strings commands;          ///< to choose from
  bool wants_model = false;  ///< a model would do in place of the variables, or is needed if there are none
  bool wants_new_cut = false;
};

/// Thrown when a launch opens only with the user's help. Its text says how to answer on the command line.
class LaunchIncomplete : public Error {
 public:
  LaunchIncomplete(const std::string& text, LaunchQuestions questions)
      : Error(text), questions_(std::make_shared<const LaunchQuestions>(std::move(questions))) {}

  const LaunchQuestions& questions() const { return *questions_; }

 private:
  std::shared_ptr<const LaunchQuestions> questions_;
};

}  // namespace stagecut
