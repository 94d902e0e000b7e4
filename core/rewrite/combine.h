#pragma once

#include "core/rewrite/draft.h"

namespace stagecut {

/// Merges at least `least` sibling MatMuls, Gemms or Convs that read one tensor into one operator and a Split, along
/// with the elementwise operators that follow all of them. Widths may differ, and the siblings may first pass through
/// equal elementwise operators, of which one set stays. It never merges across a label, a pin or a dependency.
/// `protected_names` are the targets of the labels and pins that the file does not hold itself.
void combine_branches(Draft& draft, int least, const Strings& protected_names);

}  // namespace stagecut
