#include "core/trainers/stated_split.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/trainers/find_launch.h"
#include "core/trainers/table.h"

namespace stagecut {
namespace {

std::string without_comments(std::string_view text) {
  std::string bare;
  for (const std::string_view line : split(text, '\n')) bare.append(line.substr(0, line.find('#'))).append(" ");
  return std::string(trim(bare));
}

/// The word after the last mention of a name, however the text around it is written.
std::optional<std::string> word_after(std::string_view bare, std::string_view name) {
  const size_t at = setting_name(bare).rfind(name);
  if (at == std::string::npos) return std::nullopt;
  bare.remove_prefix(std::min(bare.find_first_not_of("=: \"'", at + name.size()), bare.size()));
  return std::string(bare.substr(0, bare.find_first_of(" \t\"'")));
}

/// Makes a pasted excerpt readable as settings: a bare list gets a name, and a Megatron layout gets the quotes without
/// which a shell would take its `|` for a pipe. `bare` is the text without comments.
std::string as_settings(std::string_view text, const std::string& bare) {
  const bool is_list =
      bare.starts_with('[') && bare.find_first_of("[\"'-0123456789", 1) == bare.find_first_not_of(' ', 1);
  if (is_list) return fmt::format("{} = {}", kBareList, bare);
  const std::string layout = word_after(bare, "pipeline_model_parallel_layout").value_or("");
  const bool lacks_quotes =
      contains(layout, '|') && !contains(layout, '\\') && language_of(text) == Language::Shell &&
      std::count(bare.begin(), bare.begin() + static_cast<ptrdiff_t>(bare.rfind(layout)), '"') % 2 == 0 &&
      bare.find('\'' + layout) == std::string::npos;
  return lacks_quotes ? replace_all(text, layout, '"' + layout + '"') : std::string(text);
}

/// For `StatedSplit::rest`. Nothing if the other settings cannot be read, since only the split was asked for.
std::optional<std::pair<Launch, Launch>> rest_of(const FoundLaunch& found) {
  try {
    SettingsReader given = found.reader({});
    SettingsReader nothing = FoundLaunch{found.trainer, found.form, {.language = found.settings.language}}.reader({});
    return std::pair(found.form->read(given), found.form->read(nothing));
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<StatedSplit> split_in_launch(const ReadSettings& read, const Graph& graph, std::optional<int> stages) {
  NamedFiles no_files;
  const std::vector<FoundLaunch> launches = find_launches(read, no_files);
  if (launches.empty()) return std::nullopt;
  const FoundLaunch& last = launches.back();
  if (last.form->read_split == nullptr) return std::nullopt;
  SettingsReader in = last.reader({});
  std::optional<StatedSplit> stated = last.form->read_split(in, graph, stages);
  // One unknown variable is let pass if the user gave the stages and a split came out: it is taken to be their number.
  if (const Strings unknowns = in.take_unknowns(); !unknowns.empty() && (!stated || unknowns.size() > 1 || !stages))
    fail("its split depends on {}, which it does not set; open it with --launch and --set", listed(unknowns));
  if (stated) stated->rest = rest_of(last);
  return stated;
}

std::optional<StatedSplit> split_by_readers(const ReadSettings& read, SplitReader TrainerDef::* reader,
                                            const Graph& graph, std::optional<int> stages) {
  for (const TrainerDef& trainer : trainers()) {
    if (trainer.*reader == nullptr || read.commands.empty()) continue;
    SettingsReader in(read.commands.back());
    if (auto stated = (trainer.*reader)(in, graph, stages)) return stated;
  }
  return std::nullopt;
}

/// An excerpt does not always show its language, so what cannot be read as its own is read as Python, which takes
/// any `name = value` and `name: value`.
std::optional<StatedSplit> split_in_settings(std::string_view text, const Graph& graph, std::optional<int> stages) {
  NamedFiles no_files;
  std::vector<ReadSettings> readings;
  std::string failure;
  for (const Language language : {language_of(text), Language::Python}) {
    try {
      readings.push_back(read_settings(text, language, {}, no_files));
    } catch (const Error& error) {
      if (language == Language::Python) throw;
      failure = error.what();
    }
  }
  for (const ReadSettings& read : readings) {
    if (auto stated = split_in_launch(read, graph, stages)) return stated;
    if (auto stated = split_by_readers(read, &TrainerDef::read_split, graph, stages)) return stated;
  }
  if (auto stated = split_by_readers(readings.back(), &TrainerDef::read_loose_split, graph, stages)) return stated;
  if (!failure.empty() && !contains(text, '|')) throw Error(failure);
  return std::nullopt;
}

std::optional<StatedSplit> read_by_syntax(std::string_view text, const Graph& graph, std::optional<int> stages) {
  const std::string bare = without_comments(text);
  if (bare.empty()) return std::nullopt;
  // The forms of `--layers`, which vLLM's variable also holds.
  if (bare.find_first_not_of("0123456789EtmL|*[](),; \t\\\"'") == std::string::npos)
    return StatedSplit{.layers = parse_layer_split(bare)};
  if (const auto counts = word_after(bare, "vllm_pp_layer_partition"))
    return StatedSplit{.layers = parse_layer_split(*counts)};

  if (auto stated = split_in_settings(as_settings(text, bare), graph, stages)) return stated;
  // What is left may be a layout with a mistake, which its parser can name.
  if (contains(bare, '|') && !contains(bare, '=') && bare.find("--") == std::string::npos)
    return StatedSplit{.layers = parse_layer_split(bare)};
  return std::nullopt;
}

}  // namespace

StatedSplit checked_split(StatedSplit stated) {
  if (stated.layers) {
    const int pieces = length(stated.layers->counts);
    if (pieces > limits::kPieces) fail("there can be at most {} pieces", limits::kPieces);
    if (stated.stages && pieces % *stated.stages != 0)
      fail("its {} cannot be shared evenly among its {} stages", counted(pieces, "piece"), *stated.stages);
    if (stated.stages) stated.chunks = pieces / *stated.stages;
  }
  return stated;
}

StatedSplit parse_stated_split(std::string_view text, const Graph& graph, std::optional<int> stages) {
  std::optional<StatedSplit> stated = read_by_syntax(text, graph, stages);
  if (!stated) fail("it states no split; write layer counts such as 7,9,9,7, or paste {}", split_forms_text());
  return checked_split(*std::move(stated));
}

std::string split_forms_text() {
  Strings forms;
  for (const TrainerDef& trainer : trainers())
    forms.insert(forms.end(), trainer.split_forms.begin(), trainer.split_forms.end());
  forms.back().insert(0, "or ");
  return join(forms, ", ");
}

}  // namespace stagecut
