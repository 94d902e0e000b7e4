#pragma once

#include <map>

#include "core/base/json.h"
#include "core/measured/read/stream.h"
#include "core/measured/recording.h"

// Readers of files that list whole passes, so that nothing has to be inferred from operators.
namespace stagecut {

/// The timeline of ByteDance's straggler analysis, for all ranks. A process is a replica, and threads are named for
/// their stage and their shard.
class StragglerTimeline {
 public:
  /// Takes any event, and keeps those of this format.
  void add(const EventFields& event);
  bool is_empty() const { return passes_.empty(); }
  /// Adds a rank for each thread with passes. Throws an Error if such a thread's name gives no stage.
  void add_to(Recording& recording) const;

 private:
  using Thread = std::pair<int64_t, int64_t>;  ///< the process's id and the thread's

  struct ListedPass {
    Thread thread;
    int64_t step = 0;
    int64_t chunk = 0;
    RecordedPass pass;
  };

  std::vector<ListedPass> passes_;
  std::map<Thread, std::string> thread_names_;
  std::map<int64_t, std::pair<double, double>> step_spans_;
};

/// AMD Primus writes a pp_rank_N.json for each stage, and the job's sizes in a config.json beside them.
bool is_primus_rank(const Field& root);
void add_primus_rank(const Field& root, std::string_view file_name, Recording& recording);
bool is_primus_config(const Field& root);
void add_primus_config(const Field& root, Recording& recording);

}  // namespace stagecut
