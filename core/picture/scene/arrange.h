#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "core/base/progress.h"
#include "core/picture/geometry.h"

/// Places the boxes of one scope at a time.
namespace stagecut {

/// Boxes and arrows without names, so that equal scopes have equal sketches.
struct Sketch {
  std::vector<Size> sizes;
  std::vector<std::pair<int, int>> arrows;  ///< ascending and distinct, each from an earlier box to a later one

  auto operator<=>(const Sketch&) const = default;
};

/// A sketch placed in a rectangle at the origin, with every arrow pointing down.
struct Arranged {
  Size size;
  std::vector<Point> corners;              ///< of each box
  std::vector<std::vector<Point>> curves;  ///< of each arrow
  bool makeshift = false;                  ///< in rows only because Graphviz failed
};

/// Rows of centred boxes. It is all that a chain needs, and it stands in when Graphviz cannot be used.
Arranged arrange_in_rows(const Sketch& sketch);

/// One run of `program`, which is Graphviz's dot, for all the sketches. Empty if it failed or took too long.
std::vector<Arranged> arrange_with_graphviz(std::span<const Sketch* const> sketches, const std::string& program,
                                            std::chrono::milliseconds patience, const Progress& progress);

/// A curve that leaves `from` and reaches `to` vertically.
std::vector<Point> falling_curve(Point from, Point to);

/// Arranges each sketch with Graphviz or in rows, whichever suits it, and remembers the result for equal sketches.
/// Any thread may use it.
class Arranger {
 public:
  explicit Arranger(std::string program = "dot", std::chrono::milliseconds patience = std::chrono::seconds(10))
      : program_(std::move(program)), patience_(patience) {}

  std::vector<std::shared_ptr<const Arranged>> arrange(std::span<const Sketch> sketches, const Progress& progress = {});

 private:
  std::string program_;
  std::chrono::milliseconds patience_;
  bool failed_last_ = false;  ///< then the next run gets less time, so that a hanging program is waited for only once
  std::mutex mutex_;
  std::map<Sketch, std::shared_ptr<const Arranged>> known_;
};

inline constexpr double kRowGap = 28;
inline constexpr double kColumnGap = 20;

}  // namespace stagecut
