#include <set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/read/formats.h"
#include "core/read/pt2/call.h"

namespace stagecut::pt2 {
namespace {

/// Trainers make masks and positions anew on each stage, and so do we with whatever follows from constants.
bool is_made_on_each_stage(const Value& input) {
  return !is_float(input.dtype) &&
         (matches_glob("*attention_mask*", input.name) || matches_glob("*position*", input.name));
}

class ProgramReader {
 public:
  Model read(Json root) && {
    note_other_schema(root);
    const Json module = root["graph_module"];
    Frame frame(module["graph"], "", "");
    for (const Json spec : module["signature"]["input_specs"]) {
      const auto given = member(spec, "user_input");
      for (const std::string_view name : given ? tensor_names((*given)["arg"]) : std::vector<std::string_view>()) {
        if (frame.types.contains(name)) sizes_.name_axes(name, frame.types.at(name)["sizes"]);
      }
    }
    for (const Json spec : module["signature"]["input_specs"]) add_source(spec, frame);
    add_nodes(frame, 0);
    for (const Json spec : module["signature"]["output_specs"]) add_outputs(spec, frame);
    drop_unread_parameters();
    model_.traced_dims = sizes_.traced();
    if (!conditions_.empty()) {
      model_.problems.push_back(
          {Severity::Warning, Code::ControlFlow,
           fmt::format("Only the true side of {} is counted, with the weights of both.", listed(conditions_)),
           conditions_});
    }
    return std::move(model_);
  }

 private:
  void note_other_schema(Json root) {
    constexpr int64_t kKnownSchema = 8;
    const auto version = member(root, "schema_version");
    if (const int64_t major = version ? int64_t((*version)["major"]) : kKnownSchema; major != kKnownSchema) {
      model_.problems.push_back({Severity::Warning, Code::OtherArchive,
                                 fmt::format("The archive has version {} of torch.export's schema, and is read as "
                                             "version {}. Check its parameter count.",
                                             major, kKnownSchema)});
    }
  }

  void add_source(Json spec, Frame& frame) {
    const auto [kind, fields] = variant_of(spec);
    if (kind == "user_input") {
      for (const std::string_view name : tensor_names(fields["arg"])) {
        const Value input = frame.declared(name, sizes_);
        declare(frame, name, input, is_made_on_each_stage(input) ? TensorKind::Constant : TensorKind::Input);
      }
    } else if (kind == "parameter" || kind == "buffer" || kind == "tensor_constant") {
      const std::string_view name = fields["arg"]["name"];
      Value value = frame.declared(name, sizes_);
      // A path without a dot could also be a node's name.
      const std::string_view path = fields[fmt::format("{}_name", kind)];
      if (contains(path, '.')) value.name = path;
      declare(frame, name, value, kind == "parameter" ? TensorKind::Parameter : TensorKind::Constant);
      model_.tensors.back().trainable = kind == "parameter" && bool(frame.types.at(name)["requires_grad"]);
    }
  }

  void declare(Frame& frame, std::string_view name, const Value& value, TensorKind kind) {
    model_.tensors.push_back({.name = value.name, .kind = kind, .dims = value.dims, .dtype = value.dtype});
    frame.values[name] = value;
  }

  void add_outputs(Json spec, const Frame& frame) {
    const auto [kind, fields] = variant_of(spec);
    if (kind == "loss_output") model_.outputs.push_back(frame.value(fields["arg"]["name"]).name);
    if (kind != "user_output") return;
    for (const std::string_view name : tensor_names(fields["arg"])) model_.outputs.push_back(frame.value(name).name);
  }

  /// A tied weight is listed under each of its names, but nodes read only one.
  void drop_unread_parameters() {
    std::set<std::string_view> read(model_.outputs.begin(), model_.outputs.end());
    for (const ModelNode& node : model_.nodes) read.insert(node.inputs.begin(), node.inputs.end());
    std::erase_if(model_.tensors, [&](const ModelTensor& tensor) {
      return tensor.kind == TensorKind::Parameter && !read.contains(tensor.name);
    });
  }

  void add_nodes(Frame& frame, int depth) {
    if (depth > limits::kNesting) fail("its subgraphs nest more than {} deep", limits::kNesting);
    for (const Json node : frame.graph["nodes"]) {
      AtenCall call(node, frame, sizes_, model_);
      if (call.results().empty()) continue;  // it works on sizes, or asserts something
      if (length(model_.nodes) > limits::kNodes) fail("it has more nodes than the limit of {}", limits::kNodes);
      within(call.result().name, [&] { add_call(node, call, depth); });
    }
  }

  void add_call(Json node, AtenCall& call, int depth) {
    if (is_one_of(call,
                  "wrap_with_set_grad_enabled wrap_with_autocast tag_activation_checkpoint hints_wrapper "
                  "invoke_subgraph wrap")) {
      call.make_same_as(inlined(node, call, depth));
    } else if (call.op() == "cond") {
      std::vector<Value> operands = inlined(node, call, depth);
      append(operands, call.all_tensors());
      call.make_box(true, operands);
      conditions_.push_back(call.result().name);
    } else if (call.op() == "flex_attention") {
      std::vector<Value> operands = call.all_tensors();
      operands.resize(std::min<size_t>(operands.size(), 3));
      call.make("Attention", operands);
    } else {
      translate(call);
    }
  }

  /// The results of the node's first graph. Its tensors are those after the graphs, by position, since names differ or
  /// repeat.
  std::vector<Value> inlined(Json node, const AtenCall& call, int depth) {
    std::optional<Json> graph;
    size_t before = 0;
    for (const Json input : node["inputs"]) {
      if (const auto held = member(input["arg"], "as_graph"); held && !graph) graph = (*held)["graph"];
      if (!graph) before += tensor_names(input["arg"]).size();
    }
    if (!graph) fail("it holds no graph");
    Frame inner(*graph, call.result().name + '/', call.scope());
    const std::vector<Value> operands = call.all_tensors();
    for (const Json input : inner.graph["inputs"]) {
      for (const std::string_view name : tensor_names(input)) {
        if (before >= operands.size()) fail("its graph has more inputs than it is given");
        inner.values[name] = operands[before++];
      }
    }
    add_nodes(inner, depth + 1);
    std::vector<Value> results;
    for (const Json output : inner.graph["outputs"]) {
      for (const std::string_view name : tensor_names(output)) results.push_back(inner.value(name));
    }
    return results;
  }

  Model model_{
      .format = "torch.export", .stored_shapes = StoredShapes::Win, .exported = true, .is_torch_program = true};
  Sizes sizes_;
  Strings conditions_;
};

}  // namespace
}  // namespace stagecut::pt2

namespace stagecut {

Model read_exported_program(std::string_view text) {
  try {
    simdjson::dom::parser parser;
    return pt2::ProgramReader().read(parser.parse(text.data(), text.size()));
  } catch (const simdjson::simdjson_error& error) {
    fail("its graph is not one that torch.export writes ({})", error.what());
  }
}

}  // namespace stagecut
