#include "core/measured/recording.h"

#include "core/base/lists.h"

namespace stagecut {

void Recording::remark(Code code, const std::string& message) {
  intern(problems, Problem{code == Code::RunIncomplete ? Severity::Warning : Severity::Note, code, message});
}

}  // namespace stagecut
