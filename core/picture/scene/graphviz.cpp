#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/picture/scene/arrange.h"
#include "core/picture/scene/child_process.h"

namespace stagecut {
namespace {

constexpr double kPointsPerInch = 72;

std::string dot_text(const Sketch& sketch) {
  std::string text = fmt::format(
      "digraph{{ranksep={:.4f};nodesep={:.4f};nslimit=20;node[shape=box,fixedsize=true,label=\"\"];edge[dir=none];\n",
      kRowGap / kPointsPerInch, kColumnGap / kPointsPerInch);
  for (int i = 0; i < length(sketch.sizes); ++i) {
    text += fmt::format("{}[width={:.4f},height={:.4f}];\n", i, sketch.sizes[i].width / kPointsPerInch,
                        sketch.sizes[i].height / kPointsPerInch);
  }
  // Heavier arrows between neighbours keep the main path straight.
  for (const auto& [from, to] : sketch.arrows)
    text += fmt::format("{}->{}[weight={}];\n", from, to, to == from + 1 ? 4 : 1);
  return text + "}\n";
}

/// Reads one graph of dot's "plain" format, which counts in inches from the bottom left.
class PlainGraph {
 public:
  explicit PlainGraph(const Sketch& sketch) : sketch_(sketch) {
    result_.corners.resize(sketch.sizes.size());
    result_.curves.resize(sketch.arrows.size());
  }

  void read(std::string_view line) {
    words_ = split(line, ' ');
    if (words_.empty()) return;
    if (words_[0] == "graph") result_.size = {number(2) * kPointsPerInch, number(3) * kPointsPerInch};
    if (words_[0] == "node") {
      const int box = index(1, length(sketch_.sizes));
      result_.corners[box] = point(2) - Point{sketch_.sizes[box].width / 2, sketch_.sizes[box].height / 2};
    }
    if (words_[0] == "edge") {
      const int arrow =
          index_of(sketch_.arrows, std::pair(index(1, length(sketch_.sizes)), index(2, length(sketch_.sizes))));
      if (arrow < 0) fail("an edge that was not asked for");
      for (int i = 0; i < index(3, length(words_)); ++i) result_.curves[arrow].push_back(point(4 + (2 * i)));
    }
  }

  Arranged finish() {
    for (const auto& curve : result_.curves) {
      if (curve.size() < 4 || curve.size() % 3 != 1) fail("an edge was not routed");
    }
    return std::move(result_);
  }

 private:
  double number(int position) const {
    const auto value = position < length(words_) ? parse_real(words_[position]) : std::nullopt;
    if (!value) fail("a number is missing");
    return *value;
  }
  int index(int position, int count) const {
    const double value = number(position);
    if (value < 0 || value >= count) fail("an index is out of range");
    return static_cast<int>(value);
  }
  Point point(int position) const {
    return {number(position) * kPointsPerInch, result_.size.height - (number(position + 1) * kPointsPerInch)};
  }

  const Sketch& sketch_;
  std::vector<std::string_view> words_;
  Arranged result_;
};

}  // namespace

std::vector<Arranged> arrange_with_graphviz(std::span<const Sketch* const> sketches, const std::string& program,
                                            std::chrono::milliseconds patience, const Progress& progress) {
  std::string input;
  for (const Sketch* sketch : sketches) input += dot_text(*sketch);
  const auto output = run_filter({program, "-Tplain"}, input, patience, progress);
  if (!output) return {};

  const std::vector<std::string_view> lines = split(*output, '\n');
  auto line = lines.begin();
  std::vector<Arranged> result;
  try {
    for (const Sketch* sketch : sketches) {
      PlainGraph graph(*sketch);
      for (; line != lines.end() && *line != "stop"; ++line) graph.read(*line);
      if (line == lines.end()) return {};
      ++line;
      result.push_back(graph.finish());
    }
  } catch (const Error&) {
    return {};
  }
  return result;
}

}  // namespace stagecut
