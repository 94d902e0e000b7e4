#include "ui/graph/scene_keeper.h"

#include "core/base/lists.h"
#include "ui/document/disposal.h"

namespace stagecut::ui {
namespace {

Emphasis emphasis_for(const Scene& scene, const Solution& solution, Heat heat,
                      const std::optional<Solution>& baseline) {
  Emphasis emphasis = emphasis_of(scene, solution);
  emphasis.heat = heat_of(scene, *solution.costs, heat);
  if (baseline) emphasis.moved = boxes_showing(scene, moved_nodes(solution, *baseline));
  return emphasis;
}

}  // namespace

SceneKeeper::SceneKeeper(Document& document) : document_(document) {
  connect(&document, &Document::changed, this, &SceneKeeper::follow_document);
  connect(&document, &Document::selection_changed, this, &SceneKeeper::emphasise_selection);
  connect(&document, &Document::baseline_changed, this, &SceneKeeper::emphasise_plan);
  connect(&job_, &Job::failed, &document, &Document::edit_failed);
}

const Solution& SceneKeeper::solution() const {
  const Solution& shown = document_.shown();
  return has_same_graph() && shown.costs == made_for_.costs && shown.plan.setup.pieces() == scene_->bands ? shown
                                                                                                          : made_for_;
}

void SceneKeeper::follow_document() {
  if (const auto before = std::exchange(outline_, document_.outline()); before != outline_) {
    const bool alike = before && std::ranges::equal(before->groups, outline_->groups, {}, &Group::title, &Group::title);
    if (!alike) folding_ = Folding::initial(*outline_);
  }
  // An edit that keeps the analysis, such as locking a boundary, moves no box.
  if (is_current() && made_for_.analysis == document_.solution().analysis) return;
  rebuild();
}

void SceneKeeper::rebuild() {
  job_.start(
      [solution = document_.solution(), outline = outline_, folding = folding_, arranger = arranger_, heat = heat_,
       baseline = document_.baseline()](const Progress& progress) {
        auto scene = freed_in_background(
            std::make_shared<const Scene>(make_scene(solution, outline, folding, *arranger, progress)));
        return std::pair(scene, emphasis_for(*scene, solution, heat, baseline));
      },
      [this](std::pair<std::shared_ptr<const Scene>, Emphasis> made) {
        auto& [scene, emphasis] = made;
        const Solution& now = document_.solution();
        const bool same_model =
            made_for_.model == now.model || (!now.model_path.empty() && made_for_.model_path == now.model_path);
        const bool alike = scene_ && same_model && scene_->bands == scene->bands;
        const auto before = std::exchange(scene_, std::move(scene));
        made_for_ = now;
        emphasis_ = std::move(emphasis);
        emphasise_selection();
        Q_EMIT scene_changed(alike ? before.get() : nullptr);
      });
}

void SceneKeeper::open(BoxId id) {
  if (!has_same_graph()) return;
  const Box& box = (*scene_)[id];
  if (box.kind != BoxKind::Closed && box.kind != BoxKind::Run) return;
  if (box.kind == BoxKind::Closed) folding_.open[box.group] = true;
  for (int i = 0; i < box.repeats; ++i) folding_.apart[GroupId{box.group.index + i}] = true;
  rebuild();
}

void SceneKeeper::fold(BoxId id) {
  if (!has_same_graph()) return;
  if ((*scene_)[id].kind != BoxKind::Open) id = (*scene_)[id].parent;
  const Box& box = (*scene_)[id];
  if (box.kind == BoxKind::Open) folding_.open[box.group] = false;
  for (int i = 0; i < box.children && box.kind == BoxKind::Band; ++i) {
    if (const GroupId group = (*scene_)[box.child(i)].group) folding_.apart[group] = false;
  }
  rebuild();
}

void SceneKeeper::fold_all(bool open) {
  if (!outline_) return;
  folding_ = Folding::all(*outline_, open);
  rebuild();
}

void SceneKeeper::reveal(std::span<const GroupId> groups) {
  Folding folding = folding_;
  for (const GroupId group : groups) folding.reveal(*outline_, group);
  if (folding == folding_) return;
  folding_ = std::move(folding);
  rebuild();
}

void SceneKeeper::set_heat(Heat heat) {
  heat_ = heat;
  emphasise_plan();
}

void SceneKeeper::set_reach(Reach reach) {
  reach_ = reach;
  emphasise_selection();
}

void SceneKeeper::emphasise_plan() {
  if (job_.busy()) return rebuild();
  if (!scene_) return;
  emphasis_ = emphasis_for(*scene_, made_for_, heat_, document_.baseline());
  emphasise_selection();
}

void SceneKeeper::emphasise_selection() {
  if (has_same_graph()) {
    const Selection& selection = document_.selection();
    emphasis_.selected = outermost_boxes(*scene_, selection.nodes);
    emphasis_.tensor = selection.tensor;
    const bool lit = reach_ != Reach::None && !selection.nodes.empty();
    emphasis_.lit =
        lit ? boxes_showing(*scene_, reach_of(document_.graph(), selection.nodes, reach_ == Reach::Upstream))
            : BoxFlags();
  }
  Q_EMIT emphasis_changed();
}

}  // namespace stagecut::ui
