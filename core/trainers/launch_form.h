#pragma once

#include "core/graph/model.h"
#include "core/launch/edit.h"
#include "core/launch/settings_reader.h"
#include "core/trainers/stated_split.h"

namespace stagecut {

struct PlanView;
struct TrainerDef;

/// Reads a stated split. Gives nothing if the settings state none, and throws an Error if they state one that cannot be
/// used. `stages` is the user's number of stages, for settings that do not give one.
using SplitReader = std::optional<StatedSplit> (*)(SettingsReader&, const Graph&, std::optional<int> stages);

/// Settings that change time or memory in a way that the figures leave out.
struct Unmodelled {
  std::string_view names;   ///< patterns for a name or its last key
  std::string_view reason;  ///< the effect on the plan, such as one of the phrases below
  std::string_view usual;   ///< patterns for values that do no harm; if empty, any value that is off
};

inline constexpr std::string_view kNeedsLess = "the run needs less memory than this plan, and its time differs";
inline constexpr std::string_view kNeedsMore = "the run needs more memory than this plan";
inline constexpr std::string_view kMayBeFaster = "the run may be faster than this plan";
inline constexpr std::string_view kMayBeSlower = "the run may be slower than this plan";
inline constexpr std::string_view kDiffers = "the run's time and memory differ from this plan's";
inline constexpr std::string_view kOtherModel = "the model that is trained is not the one that is planned";

/// Something in a launch's words that its trainer refuses, though the plan that it means is sound.
struct Refusal {
  std::string reason;  ///< goes on from "Megatron-LM refuses "
  std::string remedy;  ///< the name of a Change whose group mends it, if it is to be mended unasked
};

/// One way in which a trainer is launched. The readers are called in the order in which they stand here, on one
/// SettingsReader. Any but `recognises` and `read` may be left out.
struct LaunchForm {
  std::string_view title;  ///< "Megatron-LM flags"
  bool (*recognises)(const Settings&) = nullptr;
  /// The path of a file of settings that these override.
  std::optional<std::string> (*base_file)(const Settings&) = nullptr;
  /// Gives the reader this form's spellings and defaults.
  void (*prepare)(SettingsReader&) = nullptr;
  Launch (*read)(SettingsReader&) = nullptr;
  std::optional<int> (*read_devices)(SettingsReader&) = nullptr;
  /// The model, if the launch spells it out. Its vocabulary is 0 if only the tokenizer knows it.
  std::optional<TransformerSpec> (*read_shape)(SettingsReader&) = nullptr;
  SplitReader read_split = nullptr;
  std::vector<Refusal> (*refusals)(SettingsReader&, const Launch&) = nullptr;

  /// Of the settings that were not read: those that matter, and patterns for those that do not.
  std::vector<Unmodelled> unmodelled;
  std::vector<std::string_view> harmless;
  std::string_view model_names;  ///< settings that name the model, to help the user find it

  /// All the settings that state a plan, in this launch's own words. Equal plans must give equal groups, because a
  /// launch is edited only where the groups of two plans differ.
  std::vector<ChangeGroup> (*write)(const PlanView&, const Settings&) = nullptr;
  /// Respells what the trainer would misread in a text that has been written to.
  std::string (*mend)(std::string text, const Settings&) = nullptr;
  /// If this form can state less than the trainer can run: takes the rest out of a copy of its definition.
  void (*narrow)(TrainerDef&) = nullptr;
};

}  // namespace stagecut
