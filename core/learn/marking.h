#pragma once

#include <span>

#include "core/learn/answers.h"

namespace stagecut {

enum class Grade : uint8_t {
  Right,
  Shown,  ///< done, but after the solution was shown
  Wrong,
  Missing
};

struct StepMark {
  Grade grade = Grade::Missing;
  std::string reason;  ///< why it is wrong
};

/// The marks for one file of answers.
struct MarkSheet {
  std::string file;
  std::string student;
  std::map<int, StepMark> steps;  ///< by index, for each step with a task or a prediction
  std::string error;              ///< why the file could not be marked at all
};

/// Checks each answer with the engine, against the step's goals and locks. A file that cannot be read gets a sheet that
/// says so. Throws an Error if the lesson itself cannot be set up.
std::vector<MarkSheet> mark_answers(const Lesson& lesson, std::span<const Path> files, const Progress& progress = {});

/// A row for each sheet, and then the reasons.
std::string marks_text(const Lesson& lesson, std::span<const MarkSheet> sheets);

/// The same table as CSV. A name that a spreadsheet would take for a formula or a number gets an apostrophe in front.
std::string marks_csv(const Lesson& lesson, std::span<const MarkSheet> sheets);

}  // namespace stagecut
