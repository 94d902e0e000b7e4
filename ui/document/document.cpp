#include "ui/document/document.h"

#include "core/base/lists.h"
#include "core/learn/locks.h"
#include "ui/document/disposal.h"

namespace stagecut::ui {

namespace {

template <class Part>
void free_in_background_if_new(std::shared_ptr<const Part>& part, const std::shared_ptr<const Part>& before) {
  part = part == before ? before : freed_in_background(std::move(part));
}

}  // namespace

Document::State Document::State::after(Solution next) const {
  free_in_background_if_new(next.model, solution.model);
  free_in_background_if_new(next.graph, solution.graph);
  free_in_background_if_new(next.frame, solution.frame);
  free_in_background_if_new(next.costs, solution.costs);
  free_in_background_if_new(next.plan.strategies, solution.plan.strategies);
  auto tree = next.graph == solution.graph
                  ? outline
                  : freed_in_background(std::make_shared<const Outline>(make_outline(*next.graph)));
  return {std::move(next), std::move(tree)};
}

Selection selection_of(const Graph& graph, TensorId tensor) {
  return {graph[tensor].producer ? std::vector{graph[tensor].producer} : graph[tensor].consumers, tensor};
}

/// Solutions are immutable and share their large parts, so a command simply holds both.
class Document::Change : public QUndoCommand {
 public:
  Change(Document& document, const QString& title, State after)
      : QUndoCommand(title), document_(document), before_(document.state_), after_(std::move(after)) {}

  void undo() override { document_.set_state(before_); }
  void redo() override { document_.set_state(after_); }

 private:
  Document& document_;
  State before_;
  State after_;
};

Document::Document(QObject* parent) : QObject(parent) {
  undo_stack_.setUndoLimit(200);
  connect(&job_, &Job::busy_changed, this, [this](bool busy) {
    if (!busy) pending_.reset();
  });
  connect(&job_, &Job::failed, this, [this](const QString& message) {
    if (opening_) {
      Q_EMIT open_failed(message);
    } else {
      Q_EMIT edit_failed(message);
    }
  });
}

const Solution* Document::reference() const {
  if (preview_) return &state_.solution;
  return baseline_ ? &*baseline_ : nullptr;
}

void Document::set_baseline(std::optional<Solution> baseline) {
  baseline_ = std::move(baseline);
  Q_EMIT baseline_changed();
  Q_EMIT figures_changed();
}

void Document::select(Selection selection) {
  sort_unique(selection.nodes);
  if (selection == selection_) return;
  selection_ = std::move(selection);
  Q_EMIT selection_changed();
}

void Document::select_and_reveal(Selection selection) {
  select(std::move(selection));
  Q_EMIT reveal_requested();
}

void Document::open(const Opening& opening, bool read_only) {
  const bool is_plan = !read_only && opening.plan.empty() && opening.path.string().ends_with(".plan.json");
  open([opening](const Progress& progress) { return open_solution(opening, progress); },
       is_plan ? opening.path : Path());
}

void Document::open(Work work, const Path& plan_path) {
  Q_EMIT began_opening();
  opening_ = true;
  pending_.reset();
  job_.start([work = std::move(work)](const Progress& progress) { return State().after(work(progress)); },
             [this, plan_path](State state) {
               plan_path_ = plan_path;
               baseline_.reset();
               locks_ = {};
               selection_ = {};
               set_state(std::move(state));
               undo_stack_.clear();
               undo_stack_.setClean();  // clearing an empty stack does not
               Q_EMIT about_to_show();
               Q_EMIT opened();
             });
}

void Document::mark_saved(const Path& path, const Solution& written) {
  plan_path_ = path;
  const bool same = written.analysis == solution().analysis && written.plan.cut.locked == solution().plan.cut.locked;
  if (same) {
    undo_stack_.setClean();
  } else {
    undo_stack_.resetClean();
  }
  Q_EMIT saved();
}

void Document::revise(const QString& title, const std::function<void(Request&)>& edit, Redo redo) {
  if (!is_open()) return;
  Request request = pending_ ? pending_->first : solution().plan.request;
  try {
    edit(request);
  } catch (const Error& error) {
    Q_EMIT edit_failed(QString::fromUtf8(error.what()));
    return;
  }
  if (pending_) redo = {redo.cut || pending_->second.cut, redo.strategies || pending_->second.strategies};
  if (!pending_ && request == solution().plan.request && !redo.cut && !redo.strategies) return;
  replace(title, [before = solution(), request, redo](const Progress& progress) {
    return stagecut::revise(before, request, redo, progress);
  });
  pending_ = {request, redo};
}

void Document::replace(const QString& title, Work work) {
  solve_edit(title, std::move(work), true);
}

void Document::impose(const QString& title, Work work) {
  solve_edit(title, std::move(work), false);
}

void Document::solve_edit(const QString& title, Work work, bool obeys_locks) {
  opening_ = false;
  pending_.reset();
  job_.start(
      [work = std::move(work), before = state_](const Progress& progress) { return before.after(work(progress)); },
      [this, title, obeys_locks](State state) {
        if (obeys_locks && refuses(state.solution)) return;
        const Plan& before = solution().plan;
        const Plan& after = state.solution.plan;
        if (state.outline == outline() && after.request == before.request && after.cut == before.cut &&
            *after.strategies == *before.strategies) {
          Q_EMIT edit_changed_nothing(title);
        } else {
          undo_stack_.push(new Change(*this, title, std::move(state)));
        }
      });
}

bool Document::commit(const QString& title, Solution solution) {
  if (refuses(solution)) return false;
  undo_stack_.push(new Change(*this, title, {std::move(solution), state_.outline}));
  return true;
}

void Document::lock_as(const LessonStep& step) {
  locks_ = {step, solution()};
  if (is_open()) Q_EMIT figures_changed();
}

/// An edit passes if it keeps the locks as the step started with them, or as they are now. They can differ once the
/// lesson has imposed a plan.
bool Document::refuses(const Solution& edited) {
  if (!has_locks() || changed_locks(locks_.step, locks_.start, edited).empty()) return false;
  const Strings changed = changed_locks(locks_.step, solution(), edited);
  if (changed.empty()) return false;
  preview(std::nullopt);
  Q_EMIT edit_failed(tr("this step of the lesson locks “%1”").arg(QString::fromStdString(changed.front())));
  return true;
}

void Document::preview(std::optional<Solution> solution) {
  preview_ = std::move(solution);
  Q_EMIT figures_changed();
}

void Document::set_state(State state) {
  // Whatever is being solved started from a plan that is now gone.
  if (!opening_) job_.cancel();
  const State before = std::exchange(state_, std::move(state));
  preview_.reset();
  const int pieces = solution().plan.setup.pieces();
  if (selection_.piece.index >= pieces || selection_.boundary >= pieces - 1) selection_ = {};
  if (before.solution.graph != solution().graph) {
    for (NodeId& node : selection_.nodes) node = graph().find_node((*before.solution.graph)[node].name);
    std::erase(selection_.nodes, NodeId{});
    sort_unique(selection_.nodes);
    selection_.tensor = {};
    Q_EMIT graph_changed();
  }
  Q_EMIT changed();
  Q_EMIT figures_changed();
}

}  // namespace stagecut::ui
