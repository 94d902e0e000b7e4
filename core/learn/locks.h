#pragma once

#include "core/learn/lesson.h"

/// A step locks the controls that it does not list. What follows from a free control is free too: new stages bring a
/// new cut, and a new schedule its own chunks.
namespace stagecut {

/// The locked controls in which `now` differs from what the step started with.
Strings changed_locks(const LessonStep& step, const Board& start, const Board& now);
Strings changed_locks(const LessonStep& step, const Solution& start, const Solution& now);

/// Why a task is not done, in words: its changed locks, and then its missed goals. None if it is done.
Strings faults_of(const Task& task, const Strings& locks, const Figures& figures);

}  // namespace stagecut
