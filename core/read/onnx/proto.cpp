#include "core/read/onnx/proto.h"

#include <bit>
#include <cmath>
#include <unordered_set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/read/protobuf.h"

namespace stagecut::onnx {
namespace {

using protobuf::Entry;
using protobuf::for_entries;

double from_half(DType dtype, double stored) {
  const auto bits = static_cast<uint32_t>(saturated(stored)) & 0xFFFFU;
  if (dtype == DType::BFloat16) return std::bit_cast<float>(bits << 16U);
  const int exponent = static_cast<int>((bits >> 10U) & 31U);
  const double size = exponent == 0 ? std::ldexp(bits & 1023U, -24) : std::ldexp(1024 + (bits & 1023U), exponent - 25);
  return (bits >> 15U) != 0 ? -size : size;
}

Values unpack_raw(DType dtype, std::string_view raw) {
  switch (dtype) {
    case DType::Float32: return Entry::unpack<float>(raw);
    case DType::Float64: return Entry::unpack<double>(raw);
    case DType::Int64: return Entry::unpack<int64_t>(raw);
    case DType::UInt64: return Entry::unpack<uint64_t>(raw);
    case DType::Int32: return Entry::unpack<int32_t>(raw);
    case DType::UInt32: return Entry::unpack<uint32_t>(raw);
    case DType::Int16: return Entry::unpack<int16_t>(raw);
    case DType::Int8: return Entry::unpack<int8_t>(raw);
    case DType::UInt16:
    case DType::Float16:
    case DType::BFloat16: return Entry::unpack<uint16_t>(raw);
    case DType::UInt8:
    case DType::Bool: return Entry::unpack<uint8_t>(raw);
    default: return {};
  }
}

ModelTensor parse_tensor(std::string_view message) {
  ModelTensor tensor{.kind = TensorKind::Constant, .dtype = DType::Float32};
  Shape shape;
  for_entries(message, [&](const Entry& entry) {
    if (entry.tag == 1) entry.add_integers(shape);
    if (entry.tag == 2) tensor.dtype = dtype_from_code(entry.integer());
    if (entry.tag == 8) tensor.name = entry.text();
  });
  tensor.dims = fixed_dims(shape);
  // Shapes are computed from integers, and from a few floats such as scales. Anything larger is a weight.
  constexpr int64_t kMostFloats = 64;
  double elements = 1;
  for (const int64_t extent : shape) elements *= static_cast<double>(extent);
  if (elements > static_cast<double>(is_float(*tensor.dtype) ? kMostFloats : limits::kEvaluatedElements)) return tensor;

  Values values;
  Ints integers;
  for_entries(message, [&](const Entry& entry) {
    if (entry.tag == 4) entry.add_reals<float>(values);
    if (entry.tag == 5 || entry.tag == 7 || entry.tag == 11) entry.add_integers(integers);
    if (entry.tag == 9) values = unpack_raw(*tensor.dtype, entry.bytes().substr(0, 8 * limits::kEvaluatedElements));
    if (entry.tag == 10) entry.add_reals<double>(values);
  });
  append(values, integers);
  if (tensor.dtype == DType::Float16 || tensor.dtype == DType::BFloat16) {
    for (double& value : values) value = from_half(*tensor.dtype, value);
  }
  if (static_cast<double>(values.size()) == elements) tensor.values = std::move(values);
  return tensor;
}

/// The entries of the message at the end of a path of tags.
template <class Visit>
void for_nested(std::string_view message, std::span<const uint32_t> path, const Visit& visit) {
  for_entries(message, [&](const Entry& entry) {
    if (path.empty()) {
      visit(entry);
    } else if (entry.tag == path.front()) {
      for_nested(entry.bytes(), path.subspan(1), visit);
    }
  });
}

ModelTensor parse_value_info(std::string_view message) {
  constexpr std::array<uint32_t, 2> kTensorType = {2, 1};
  ModelTensor tensor;
  for_entries(message, [&](const Entry& entry) {
    if (entry.tag == 1) tensor.name = entry.text();
  });
  for_nested(message, kTensorType, [&](const Entry& type) {
    if (type.tag == 1 && type.integer() != 0) tensor.dtype = dtype_from_code(type.integer());
    if (type.tag != 2) return;
    tensor.dims.emplace();
    for_entries(type.bytes(), [&](const Entry& dimension) {
      Dim& dim = tensor.dims->emplace_back();
      for_entries(dimension.bytes(), [&](const Entry& entry) {
        if (entry.tag == 1) dim.extent = entry.integer();
        if (entry.tag == 2) dim.symbol = entry.text();
      });
    });
  });
  return tensor;
}

Graph parse_graph(std::string_view message, int depth);

/// While a subgraph stays closed, all that matters outside is what it reads from there, and the weights that it holds.
void summarise_subgraph(const Graph& graph, Attribute& attribute) {
  std::unordered_set<std::string> own = {""};
  for (const ModelTensor& input : graph.inputs) own.insert(input.name);
  for (const ModelTensor& weight : graph.initializers) own.insert(weight.name);
  append(attribute.weights, graph.initializers);
  for (const Node& node : graph.nodes) own.insert(node.outputs.begin(), node.outputs.end());
  const auto read = [&](const std::string& name) {
    if (own.insert(name).second) attribute.captures.push_back(name);
  };
  for (const Node& node : graph.nodes) {
    std::ranges::for_each(node.inputs, read);
    for (const Attribute& inner : node.attributes) {
      std::ranges::for_each(inner.captures, read);
      append(attribute.weights, inner.weights);
    }
  }
  for (const ModelTensor& output : graph.outputs) read(output.name);
}

Attribute parse_attribute(std::string_view message, int depth) {
  constexpr int64_t kIntegerList = 7;
  Attribute attribute;
  Ints integers;
  Values reals;
  int64_t type = 0;
  for_entries(message, [&](const Entry& entry) {
    if (entry.tag == 1) attribute.name = entry.text();
    if (entry.tag == 2 || entry.tag == 7) entry.add_reals<float>(reals);
    if (entry.tag == 3 || entry.tag == 8) entry.add_integers(integers);
    if (entry.tag == 4) attribute.value = entry.text();
    if (entry.tag == 5) attribute.tensor = parse_tensor(entry.bytes());
    if (entry.tag == 6 || entry.tag == 11) {
      attribute.graph = std::make_shared<const Graph>(parse_graph(entry.bytes(), depth + 1));
      summarise_subgraph(*attribute.graph, attribute);
    }
    if (entry.tag == 20) type = entry.integer();
    if (entry.tag == 21) attribute.reference = entry.text();
  });
  // Some writers leave out a scalar that is zero.
  if (type == 1 && reals.empty()) reals = {0};
  if (type == 2 && integers.empty()) integers = {0};
  if (!reals.empty()) attribute.value = reals;
  if (!integers.empty() || type == kIntegerList) attribute.value = integers;
  return attribute;
}

std::vector<TensorSplit> parse_sharding_spec(std::string_view message) {
  constexpr std::array<uint32_t, 1> kSimpleSharding = {2};
  std::string tensor;
  std::vector<TensorSplit> splits;
  for_entries(message, [&](const Entry& entry) {
    if (entry.tag == 1) tensor = entry.text();
    if (entry.tag != 4) return;
    TensorSplit& split = splits.emplace_back();
    for_entries(entry.bytes(), [&](const Entry& part) {
      if (part.tag == 1) split.dim = part.integer();
    });
    for_nested(entry.bytes(), kSimpleSharding, [&](const Entry& part) {
      if (part.tag == 3) split.parts = checked_multiply(split.parts, std::max<int64_t>(part.integer(), 1));
    });
  });
  for (TensorSplit& split : splits) split.tensor = tensor;
  return splits;
}

Placement parse_placement(std::string_view message) {
  Placement placement;
  for_entries(message, [&](const Entry& entry) {
    if (entry.tag == 1) placement.configuration = entry.text();
    if (entry.tag == 2) append(placement.splits, parse_sharding_spec(entry.bytes()));
    if (entry.tag != 3) return;
    if (entry.integer() < 0 || entry.integer() >= limits::kPieces)
      fail("a node has pipeline stage {}", entry.integer());
    placement.stage = static_cast<int>(entry.integer());
  });
  return placement;
}

Node parse_node(std::string_view message, int depth) {
  Node node;
  for_entries(message, [&](const Entry& entry) {
    if (entry.tag == 1) node.inputs.push_back(entry.text());
    if (entry.tag == 2) node.outputs.push_back(entry.text());
    if (entry.tag == 3) node.name = entry.text();
    if (entry.tag == 4) node.op = entry.text();
    if (entry.tag == 5) node.attributes.push_back(parse_attribute(entry.bytes(), depth));
    if (entry.tag == 7) node.domain = entry.text();
    if (entry.tag == 8) node.overload = entry.text();
    if (entry.tag == 9) {
      std::array<std::string_view, 3> pair;
      for_entries(entry.bytes(),
                  [&](const Entry& part) { pair[part.tag < pair.size() ? part.tag : 0] = part.bytes(); });
      if (pair[1] == "pkg.torch.onnx.name_scopes") node.name_scopes = pair[2];
    }
    if (entry.tag == 10) node.placements.push_back(parse_placement(entry.bytes()));
  });
  return node;
}

Graph parse_graph(std::string_view message, int depth) {
  if (depth > limits::kNesting) fail("its subgraphs nest deeper than the limit of {} levels", limits::kNesting);
  Graph graph;
  for_entries(message, [&](const Entry& entry) {
    if (entry.tag == 1) graph.nodes.push_back(parse_node(entry.bytes(), depth));
    if (entry.tag == 5) graph.initializers.push_back(parse_tensor(entry.bytes()));
    if (entry.tag == 11) graph.inputs.push_back(parse_value_info(entry.bytes()));
    if (entry.tag == 12) graph.outputs.push_back(parse_value_info(entry.bytes()));
    if (entry.tag == 13) graph.value_infos.push_back(parse_value_info(entry.bytes()));
    if (length(graph.nodes) > limits::kNodes) fail("it has more nodes than the limit of {}", limits::kNodes);
  });
  return graph;
}

Function parse_function(std::string_view message) {
  Function function;
  for_entries(message, [&](const Entry& entry) {
    if (entry.tag == 1) function.name = entry.text();
    if (entry.tag == 4) function.inputs.push_back(entry.text());
    if (entry.tag == 5) function.outputs.push_back(entry.text());
    if (entry.tag == 7) function.nodes.push_back(parse_node(entry.bytes(), 0));
    if (entry.tag == 10) function.domain = entry.text();
    if (entry.tag == 11) function.defaults.push_back(parse_attribute(entry.bytes(), 0));
    if (entry.tag == 13) function.overload = entry.text();
  });
  return function;
}

void parse_opset(std::string_view message, File& file) {
  std::string domain;
  int64_t version = 0;
  for_entries(message, [&](const Entry& entry) {
    if (entry.tag == 1) domain = entry.text();
    if (entry.tag == 2) version = entry.integer();
  });
  if (domain.empty() || domain == "ai.onnx") file.opset = version;
}

}  // namespace

File parse(std::string_view bytes) {
  File file;
  try {
    for_entries(bytes, [&](const Entry& entry) {
      if (entry.tag == 7) file.graph = parse_graph(entry.bytes(), 0);
      if (entry.tag == 8) parse_opset(entry.bytes(), file);
      if (entry.tag == 25) file.functions.push_back(parse_function(entry.bytes()));
      if (entry.tag != 26) return;
      for_entries(entry.bytes(), [&](const Entry& part) {
        if (part.tag == 1) file.configurations.push_back(part.text());
      });
    });
  } catch (const protozero::end_of_buffer_exception&) {
    fail("it ends in the middle of a record, after {} bytes: it is cut off, or is not ONNX", bytes.size());
  } catch (const protozero::exception&) {
    fail("it is damaged, or is not a model in a known format (ONNX, MindIR, config.json, a graph file or a profile)");
  }
  if (file.graph.nodes.empty()) fail("it holds no graph: it is cut off, or is not ONNX");
  return file;
}

}  // namespace stagecut::onnx
