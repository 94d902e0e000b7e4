#pragma once

#include "core/base/text.h"
#include "core/ops/op.h"

namespace stagecut {

/// The attributes of a valid call that its operator does not read, other than those that are known to change only
/// values, which no figure depends on. The call's attributes are as the file gave them.
Strings unread_attributes(const OpDef& def, const Call& call);

/// The end of a sentence about one: a usual name that it is near to, or a full stop.
std::string attribute_hint(const std::string& name);

}  // namespace stagecut
