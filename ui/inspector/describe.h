#pragma once

#include <QString>

#include "core/picture/palette.h"
#include "core/solve/explain.h"
#include "core/solve/speedups.h"
#include "ui/document/document.h"

/// The inspector's rich text. Links are "node:INDEX", "tensor:INDEX", "tile:INDEX", "piece:INDEX" and "speedup:INDEX".
namespace stagecut::ui {

/// What is known of the document's plan only after solving others.
struct PlanInsights {
  std::optional<EvenSplit> even_split;
  std::vector<Proposal> speedups;
};

/// The selection, or with none the plan.
QString describe(const Document& document, const Palette& palette, const PlanInsights& insights);

/// A node's operands, results and attributes.
QString describe_wiring(const Solution& solution, NodeId node, const Palette& palette);

/// What a link stands for. Nothing if it is stale.
Selection link_target(const Document& document, const QString& target);

}  // namespace stagecut::ui
