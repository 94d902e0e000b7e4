#include "core/plan/choice_names.h"

namespace stagecut {
namespace {

std::string_view nth_name(std::string_view names, auto choice) {
  return split(names, '|')[static_cast<int>(choice)];
}

}  // namespace

std::string_view name_of(ScheduleKind kind) {
  return nth_name(kSchedules, kind);
}
std::string_view name_of(CutKind kind) {
  return nth_name(kCuts, kind);
}
std::string_view name_of(SearchKind kind) {
  return nth_name(kSearches, kind);
}
std::string_view name_of(Recompute kind) {
  return nth_name(kRecomputes, kind);
}

}  // namespace stagecut
