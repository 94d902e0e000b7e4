#pragma once

#include "core/picture/scene/emphasis.h"
#include "ui/document/document.h"

namespace stagecut::ui {

enum class Reach : uint8_t { None, Upstream, Downstream };

/// Keeps a scene in step with the document and with what the user has folded. Scenes are made in the background, and
/// the last one stays until the next is ready.
class SceneKeeper : public QObject {
  Q_OBJECT

 public:
  explicit SceneKeeper(Document& document);

  /// Null until the first is ready.
  const std::shared_ptr<const Scene>& scene() const { return scene_; }

  /// The newest plan that the scene can show.
  const Solution& solution() const;
  const Emphasis& emphasis() const { return emphasis_; }

  /// With the same graph, the scene's node ids are valid in the document. If it is current, its bands match the cut
  /// too.
  bool has_same_graph() const { return scene_ && made_for_.graph == document_.solution().graph; }
  bool is_current() const { return has_same_graph() && !job_.busy(); }

  std::shared_ptr<const Scene> current_scene() const { return is_current() ? scene_ : nullptr; }

  /// Opens a closed group or takes a run apart.
  void open(BoxId id);

  /// Closes an open group or the one around a box. A closed layer rejoins its run.
  void fold(BoxId id);
  void fold_all(bool open);
  void reveal(std::span<const GroupId> groups);

  void set_heat(Heat heat);
  void set_reach(Reach reach);

 Q_SIGNALS:
  /// `before` is the scene that it replaces, or null if that showed another graph or other bands.
  void scene_changed(const stagecut::Scene* before);
  void emphasis_changed();

 private:
  void follow_document();
  void rebuild();
  void emphasise_plan();
  void emphasise_selection();

  Document& document_;
  std::shared_ptr<Arranger> arranger_ = std::make_shared<Arranger>();
  std::shared_ptr<const Outline> outline_;  ///< which `folding_` is for
  Folding folding_;
  std::shared_ptr<const Scene> scene_;
  Solution made_for_;
  Emphasis emphasis_;
  Heat heat_ = Heat::None;
  Reach reach_ = Reach::None;
  Job job_{this};
};

}  // namespace stagecut::ui
