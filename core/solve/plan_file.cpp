#include "core/solve/plan_file.h"

#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/options/options.h"
#include "core/read/config/config.h"

namespace stagecut {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kPlanFormat = "stagecut-plan";
constexpr int kPlanVersion = 1;
constexpr std::array<std::string_view, 3> kEncodings = {"utf-8", "utf-8-bom", "8-bit"};
constexpr std::array<std::string_view, 4> kOrigins = {"automatic", "labels", "layers", "edited"};

std::optional<std::string> embedded_plan(std::string_view svg) {
  const size_t tag = svg.find(R"(id="stagecut-plan")");
  if (tag == std::string_view::npos) return std::nullopt;
  svg.remove_prefix(std::min(svg.find('>', tag), svg.size() - 1) + 1);
  std::string text(svg.substr(0, svg.find('<')));
  for (const auto& [entity, character] : {std::pair{"&lt;", "<"},
                                          {"&gt;", ">"},
                                          {"&quot;", "\""},
                                          {"&apos;", "'"},
                                          {"&#39;", "'"},
                                          {"&#10;", "\n"},
                                          {"&amp;", "&"}}) {
    text = replace_all(text, entity, character);
  }
  return text;
}

/// Looks only at the start, so that a model of gigabytes is not decoded to learn that it is no plan.
std::optional<std::string> plan_json(std::string_view bytes) {
  constexpr size_t kStart = 4096;
  const std::string start = lower(replace_all(bytes.substr(0, kStart), std::string_view("\0", 1), ""));
  const size_t first = start.find_first_not_of("\xEF\xBB\xBF\xFF\xFE \t\r\n");
  if (first == std::string::npos) return std::nullopt;
  if (start[first] == '<' && start.find("<svg") < std::min(start.find("<html"), start.find("<!doctype html"))) {
    if (auto text = embedded_plan(decode_text(bytes))) return text;
    fail("it is an SVG picture without a plan in it; only a whole Stagecut report has one");
  }
  if (start[first] != '{' && start[first] != '/') return std::nullopt;
  std::string text = decode_text(bytes);
  const auto has = [&](std::string_view word) { return text.find(word) != std::string::npos; };
  if (has(fmt::format("\"{}\"", kPlanFormat)) && !has("\"stagecut-graph\"")) return text;
  if (!has("\"model\"") || has("\"nodes\"")) return std::nullopt;
  const Field root = Field::parse(text);  // a typed plan may leave out its format
  return root.is_object() && root.find("model") && !root.at("model").is_object() && !is_config(root)
             ? std::optional(std::move(text))
             : std::nullopt;
}

void read_option(const std::string& name, const Field& value, const Field& root, const Path& folder, Request& request) {
  const Option& option = find_option(name);
  const auto attachments = root.find("attachments");
  if (const auto text = attachments ? attachments->find(name) : std::nullopt; text && option.kind == OptionKind::File) {
    option.attachment(request) = {value.text(), text->text()};
  } else if (option.kind == OptionKind::File && !contains(option.choices, lower(value.text()))) {
    set_option(request, name, (folder / value.text()).string());
  } else if (option.kind == OptionKind::Flag) {
    set_option(request, name, value.flag() ? "true" : "false");
  } else if (value.is_object()) {
    for (const auto& [key, each] : value.members())
      set_option(request, name, key + '=' + (each.is_list() || each.is_object() ? each.dump() : each.text()));
  } else {
    const Strings values =
        mapped(value.is_list() ? value.items() : std::vector{value}, [](const Field& each) { return each.text(); });
    for (const std::string& each : option.kind == OptionKind::List ? values : Strings{join(values, ",")})
      set_option(request, name, each);
  }
}

template <class Read>
auto read_map(const Field& owner, std::string_view key, const Read& read) {
  std::map<std::string, decltype(read(owner))> map;
  if (const auto object = owner.find(key)) {
    for (const auto& [name, value] : object->members()) map[name] = read(value);
  }
  return map;
}

NamedCut read_named_cut(const Field& field) {
  field.allow_only({"origin", "scopes", "nodes", "locked", "lower_bound_s", "proved", "step_bound_s", "stale"});
  const auto piece = [](const Field& value) {
    return static_cast<int>(value.integer(kWhereUsed.index, limits::kPieces - 1));
  };
  NamedCut named{read_map(field, "scopes", piece), read_map(field, "nodes", piece)};
  const int origin = index_of(kOrigins, lower(field.text_or("origin", "edited")));
  if (origin < 0) field.at("origin").reject("it must be automatic, labels, layers or edited");
  named.rest = {.origin = static_cast<CutOrigin>(origin),
                .lower_bound_s = field.amount_or("lower_bound_s", 0),
                .proved = field.flag_or("proved", false),
                .step_bound_s = field.amount_or("step_bound_s", 0),
                .is_stale = field.flag_or("stale", false)};
  for (const Field& boundary : field.items_of("locked"))
    named.rest.locked.insert(static_cast<int>(boundary.integer(0, limits::kPieces)));
  return named;
}

NamedStrategies read_named_strategies(const Field& field) {
  field.allow_only({"nodes", "like", "proved"});
  const auto text = [](const Field& value) { return value.text(); };
  return {read_map(field, "nodes", text), read_map(field, "like", text), field.flag_or("proved", false)};
}

Request read_request(const Field& options, const Field& root, const Path& folder) {
  Request request;
  std::set<std::string> names;
  for (const auto& [key, value] : options.members()) {
    const std::string name = replace_all(key, "_", "-");
    if (!names.insert(name).second) fail("{} is written twice, with - and with _", name);
    read_option(name, value, root, folder, request);
  }
  check_rivals(names);
  return request;
}

LaunchSource read_carried_launch(const Field& field) {
  field.allow_only({"name", "text", "crlf", "encoding", "files", "answers", "command"});
  const auto text = [](const Field& value) { return value.text(); };
  LaunchSource source{field.text_or("name", "launch"), field.at("text").text(), field.flag_or("crlf", false),
                      read_map(field, "files", text), read_map(field, "answers", text)};
  if (const auto command = field.find("command"))
    source.command = static_cast<int>(command->integer(1, limits::kSettings));
  const int encoding = index_of(kEncodings, field.text_or("encoding", kEncodings[0]));
  if (encoding < 0) field.at("encoding").reject("it must be utf-8, utf-8-bom or 8-bit");
  source.encoding = static_cast<Encoding>(encoding);
  return source;
}

Json carried_launch_json(const LaunchSource& source) {
  Json json = {{"name", source.name}, {"text", source.text}};
  if (source.has_crlf) json["crlf"] = true;
  if (source.encoding != Encoding::Utf8) json["encoding"] = kEncodings[static_cast<int>(source.encoding)];
  if (!source.files.empty()) json["files"] = source.files;
  if (!source.answers.empty()) json["answers"] = source.answers;
  if (source.command) json["command"] = *source.command;
  return json;
}

Json option_json(const Option& option, const Strings& values) {
  if (option.kind == OptionKind::List) return values;
  if (option.kind == OptionKind::Flag) return values[0] == "true";
  const auto number = option.kind == OptionKind::Value ? parse_integer(values[0]) : std::nullopt;
  return number ? Json(*number) : Json(values[0]);
}

/// transformers notes in a config the folder that it was loaded from.
std::string without_origin(const std::string& model_text) {
  if (model_text.find("_name_or_path") == std::string::npos) return model_text;
  const auto keep = [](int, Json::parse_event_t event, const Json& key) {
    return event != Json::parse_event_t::key || key != "_name_or_path";
  };
  const Json config = Json::parse(model_text, keep, false, true);
  return config.is_discarded() ? model_text : config.dump();
}

/// An ordered object finds keys by scanning, so a large one is made from a sorted one.
template <class Value>
Json object_of(const std::map<std::string, Value>& map) {
  Json::object_t object;
  for (const auto& [key, value] : map) object.emplace_back(key, value);
  return object;
}

}  // namespace

std::optional<PlanFile> parse_plan_file(std::string_view bytes, const Path& folder) {
  auto text = plan_json(bytes);
  if (!text) return std::nullopt;
  const Field root = Field::parse(*std::move(text));
  root.check_format(kPlanFormat, kPlanVersion);
  root.allow_only({"format", "version", "model", "fingerprint", "options", "attachments", "cut", "strategies", "launch",
                   "model_text", "baseline"});
  PlanFile plan{.model = root.text_or("model", ""), .choices = {root.text_or("fingerprint", "")}};
  if (const auto options = root.find("options"))
    plan.request = within("options", [&] { return read_request(*options, root, folder); });
  if (const auto attachments = root.find("attachments")) {
    for (const auto& attachment : attachments->members()) within("attachments", [&] { find_option(attachment.first); });
  }
  if (const auto cut = root.find("cut")) plan.choices.cut = read_named_cut(*cut);
  if (const auto strategies = root.find("strategies")) plan.choices.strategies = read_named_strategies(*strategies);
  if (const auto launch = root.find("launch")) plan.launch = read_carried_launch(*launch);
  plan.model_text = root.text_or("model_text", "");
  plan.baseline = root.text_or("baseline", "");
  return plan;
}

std::string plan_file_text(const PlanFile& plan) {
  Json root = {{"format", kPlanFormat},
               {"version", kPlanVersion},
               {"model", plan.model},
               {"fingerprint", plan.choices.fingerprint},
               {"options", Json::object()}};
  Request request = plan.request;
  for (const Option& option : plan_options()) {
    if (option.kind == OptionKind::File && option.attachment(request) &&
        !contains(option.choices, option.attachment(request).name)) {
      Attachment& attachment = option.attachment(request);
      attachment.name = Path(attachment.name).filename().string();  // the rest of the path says nothing elsewhere
      root["attachments"][option.name] = attachment.text;
    }
    if (const Strings values = option.get(request); !values.empty())
      root["options"][option.name] = option_json(option, values);
  }
  if (const auto& cut = plan.choices.cut) {
    root["cut"] = {{"origin", kOrigins[static_cast<int>(cut->rest.origin)]},
                   {"scopes", object_of(cut->scopes)},
                   {"nodes", object_of(cut->nodes)},
                   {"locked", cut->rest.locked},
                   {"lower_bound_s", cut->rest.lower_bound_s},
                   {"proved", cut->rest.proved},
                   {"step_bound_s", cut->rest.step_bound_s},
                   {"stale", cut->rest.is_stale}};
  }
  if (const auto& strategies = plan.choices.strategies) {
    root["strategies"] = {
        {"nodes", object_of(strategies->nodes)}, {"like", object_of(strategies->like)}, {"proved", strategies->proved}};
  }
  if (plan.launch) root["launch"] = carried_launch_json(*plan.launch);
  if (!plan.model_text.empty()) root["model_text"] = without_origin(plan.model_text);
  if (!plan.baseline.empty()) root["baseline"] = plan.baseline;
  return to_text(root);
}

Path folder_of(const Path& file) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(file, ignored), ignored).parent_path();
}

}  // namespace stagecut
