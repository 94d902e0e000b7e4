#pragma once

#include <QObject>
#include <QUndoStack>

#include <optional>

#include "core/learn/lesson.h"
#include "core/picture/scene/outline.h"
#include "core/solve/open.h"
#include "ui/document/job.h"

namespace stagecut::ui {

/// What is selected, in all views at once. Usually only one kind of thing is set.
struct Selection {
  std::vector<NodeId> nodes;
  TensorId tensor;
  PieceId piece;
  int boundary = -1;

  bool operator==(const Selection&) const = default;
};

/// A tensor, with its producer or else its readers.
Selection selection_of(const Graph& graph, TensorId tensor);

/// The open model and its plan. Every edit is one undo step; views only observe.
class Document : public QObject {
  Q_OBJECT

 public:
  using Work = std::function<Solution(const Progress&)>;

  explicit Document(QObject* parent = nullptr);

  bool is_open() const { return state_.solution.graph != nullptr; }
  const Solution& solution() const { return state_.solution; }
  const Graph& graph() const { return *state_.solution.graph; }
  const std::shared_ptr<const Outline>& outline() const { return state_.outline; }

  /// The plan under the pointer during a drag, and otherwise solution().
  const Solution& shown() const { return preview_ ? *preview_ : state_.solution; }

  /// What figures are compared with: the plan before the drag, or else the baseline, or else null.
  const Solution* reference() const;
  const std::optional<Solution>& baseline() const { return baseline_; }
  void set_baseline(std::optional<Solution> baseline);

  const Selection& selection() const { return selection_; }
  void select(Selection selection);
  void select_and_reveal(Selection selection);

  /// Opens in the background, and emits opened() or open_failed(). After a failure, what was open stays. A plan that is
  /// `read_only` gets no plan_path(), so that saving it asks for a name.
  void open(const Opening& opening, bool read_only = false);
  void open(Work work, const Path& plan_path = {});

  /// Notes that `written` is now in the file. Edits since then are still unsaved.
  void mark_saved(const Path& path, const Solution& written);
  const Path& plan_path() const { return plan_path_; }  ///< empty until there is a plan file
  bool is_modified() const { return !undo_stack_.isClean(); }
  bool is_being_edited() const { return job_.busy() && !opening_; }  ///< an edit is not solved yet

  /// Edits the request, on top of any edit that is still being solved, and solves in the background.
  void revise(const QString& title, const std::function<void(Request&)>& edit, Redo redo = {});

  /// Replaces the plan with what `work` makes in the background.
  void replace(const QString& title, Work work);
  /// The same, whatever is locked. A lesson shows its solutions with this.
  void impose(const QString& title, Work work);

  /// Replaces the plan at once with another for the same graph. Returns false if a lock forbids it.
  bool commit(const QString& title, Solution solution);
  /// Makes shown() this plan, without an undo step. With nothing, it is solution() again.
  void preview(std::optional<Solution> solution);

  /// From now on, an edit fails if it changes a control that the lesson's step does not allow. Opening a model ends
  /// that, and so does a step without a list of controls.
  void lock_as(const LessonStep& step);
  bool has_locks() const { return locks_.step.controls.has_value(); }
  bool allows(std::string_view control) const { return locks_.step.allows(control); }

  QUndoStack& undo_stack() { return undo_stack_; }
  Job& job() { return job_; }

 Q_SIGNALS:
  void began_opening();
  void about_to_show();  ///< a model has been opened, and opened() follows
  void opened();
  void graph_changed();    ///< ids from before mean nothing now; changed() follows
  void changed();          ///< solution() did; figures_changed() follows
  void figures_changed();  ///< shown() or reference() did
  void saved();
  void baseline_changed();
  void selection_changed();
  void reveal_requested();
  void edit_changed_nothing(const QString& title);
  void open_failed(const QString& message);
  void edit_failed(const QString& message);

 private:
  struct State {
    Solution solution;
    std::shared_ptr<const Outline> outline;

    /// The state for `next`, which shares what it can with this one. It may make an outline, so call it in a job.
    State after(Solution next) const;
  };
  struct Locks {
    LessonStep step;
    Solution start;
  };
  class Change;

  void solve_edit(const QString& title, Work work, bool obeys_locks);
  bool refuses(const Solution& edited);
  void set_state(State state);

  State state_;
  std::optional<Solution> preview_;
  std::optional<Solution> baseline_;
  Locks locks_;
  Selection selection_;
  Path plan_path_;
  std::optional<std::pair<Request, Redo>> pending_;  ///< the edit that is being solved, which the next builds on
  bool opening_ = false;                             ///< the job's latest work opens a model, and is not an edit
  QUndoStack undo_stack_;
  Job job_{this};
};

}  // namespace stagecut::ui
