#pragma once

#include <ranges>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/graph/queries.h"
#include "core/picture/scene/captions.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {

inline constexpr int kMostLinks = 12;

/// Builds rich text from plain text and links.
class Sheet {
 public:
  Sheet(const Solution& solution, const Palette& palette)
      : solution_(solution), graph_(*solution.graph), palette_(palette) {}

  QString html() const { return html_; }
  QString soft(std::string_view text) const { return colored(escaped(text), palette_.muted); }
  QString node(NodeId id) const { return node(id, display_name(graph_, id)); }
  QString tensor(TensorId id) const { return link(QString("tensor:%1").arg(id.index), escaped(graph_[id].name)); }
  QString piece(PieceId id) const {
    return link(QString("piece:%1").arg(id.index), escaped(piece_name(solution_.plan.setup, id)));
  }
  QString tile(TileId id, std::string_view text) const { return link(QString("tile:%1").arg(id.index), escaped(text)); }
  QString node(NodeId id, std::string_view text) const { return link(QString("node:%1").arg(id.index), escaped(text)); }
  /// Text with a tooltip. `tip` must be Stagecut's own words, and not a name from a file.
  static QString explained(std::string_view text, std::string_view tip) {
    return QString("<span title=\"%1\">%2</span>").arg(qt(tip).toHtmlEscaped(), escaped(text));
  }
  QString type(TensorId id) const {
    return soft(fmt::format("{} {}", name_of(graph_[id].type.dtype), shape_text(graph_[id].type)));
  }

  void title(std::string_view text, const QString& below) {
    html_ += QString("<div style='font-size:large; font-weight:600'>%1</div><div>%2</div>").arg(escaped(text), below);
  }
  void heading(std::string_view text) {
    html_ += QString("<div style='margin-top:10px; font-weight:600'>%1</div>").arg(escaped(text));
  }
  void paragraph(std::string_view text) { html_ += QString("<div style='margin-top:6px'>%1</div>").arg(escaped(text)); }
  void line(const QString& html) { html_ += "<div style='margin-top:3px'>" + html + "</div>"; }

  template <class Range, class Line>
  void lines(const Range& items, const Line& make) {
    for (const auto& item : items | std::views::take(kMostLinks)) line(make(item));
    if (length(items) > kMostLinks) line(soft(fmt::format("and {} more", length(items) - kMostLinks)));
  }

  /// Names at the left, and figures at the right.
  void figures(const std::vector<Strings>& rows) {
    html_ += "<table width='100%' cellspacing=0 cellpadding=1 style='margin-top:6px'>";
    for (const Strings& row : rows) {
      html_ += "<tr><td>" + soft(row.front()) + "</td>";
      for (const std::string& cell : row | std::views::drop(1))
        html_ += "<td align=right style='white-space:nowrap'>" + escaped(cell) + "</td>";
      html_ += "</tr>";
    }
    html_ += "</table>";
  }

  /// Rich text at the left, and a size at the right.
  void sizes(const std::vector<std::pair<QString, double>>& rows) {
    html_ += "<table width='100%' cellspacing=0 cellpadding=1 style='margin-top:4px'>";
    for (const auto& [name, bytes] : rows)
      html_ += "<tr><td>" + name + "</td><td align=right style='white-space:nowrap'>" + escaped(format_bytes(bytes)) +
               "</td></tr>";
    html_ += "</table>";
  }

  void costs(std::span<const NodeId> nodes) {
    const Amounts amounts = amounts_of(*solution_.costs, with_their_weights(graph_, nodes));
    std::vector<Strings> rows{{"Forward", format_seconds(amounts.forward_s)},
                              {"Backward", format_seconds(amounts.backward_s)}};
    if (amounts.communication_s > 0) rows.push_back({"Of which collectives", format_seconds(amounts.communication_s)});
    if (amounts.state_bytes > 0) rows.push_back({"Weights and their state", format_bytes(amounts.state_bytes)});
    rows.push_back({"Kept for backward", format_bytes(amounts.saved_bytes)});
    figures(rows);
  }

  void transfers(const std::function<bool(const Transfer&)>& wanted) {
    std::vector<Transfer> chosen;
    std::ranges::copy_if(solution_.analysis->transfers, std::back_inserter(chosen), wanted);
    std::ranges::stable_sort(chosen, std::greater<>(), &Transfer::bytes);
    lines(chosen, [&](const Transfer& transfer) {
      return tensor(transfer.tensor) + "<br>" +
             soft(fmt::format("{} → {}, {}, {}{}", transfer.from_piece, transfer.to_piece, shape_text(transfer.slice),
                              format_bytes(transfer.bytes), transfer.parameter ? " once a step" : ""));
    });
  }

 private:
  const Solution& solution_;
  const Graph& graph_;
  const Palette& palette_;
  QString html_;
};

}  // namespace stagecut::ui
