#include <limits>

#include "core/base/lists.h"
#include "core/read/pt2/call.h"

// Operators that make tensors, or only rearrange them. Most take their sizes from the stored shape of their result.
namespace stagecut::pt2 {
namespace {

bool has_same_dims(const Value& a, const Value& b) {
  return std::ranges::equal(a.dims, b.dims,
                            [](const Dim& x, const Dim& y) { return x.extent == y.extent && x.symbol == y.symbol; });
}

/// No node is made for what changes nothing.
void reshape_by(AtenCall& call, std::string_view op, const Value& source) {
  if (has_same_dims(source, call.result())) return call.make_same_as({source});
  call.make(op, {source}, {{"allowzero", Ints{1}}}, {{"shape", call.result().dims}});
}

void convert(AtenCall& call, const Value& source) {
  if (!has_same_dims(source, call.result())) return reshape_by(call, "Expand", source);
  if (source.dtype == call.result().dtype) return call.make_same_as({source});
  call.make("Cast", {source}, {{"to", std::string(name_of(call.result().dtype))}});
}

void transpose(AtenCall& call) {
  const Value x = call.first();
  Ints order = indices<int64_t>(length(x.dims));
  if (x.rank() < 2) return call.make_same_as({x});
  if (call.op() == "permute") {
    order = mapped(call.integers("dims"), [&](int64_t dim) { return dim < 0 ? dim + x.rank() : dim; });
  } else if (call.op() == "numpy_T") {
    std::ranges::reverse(order);
  } else if (is_one_of(call, "movedim moveaxis")) {
    const int64_t moved = call.axis("source", 0, x.rank());
    std::erase(order, moved);
    order.insert(order.begin() + call.axis("destination", 0, x.rank()), moved);
  } else {
    std::swap(order[call.axis("dim0 axis0", -2, x.rank())], order[call.axis("dim1 axis1", -1, x.rank())]);
  }
  call.make("Transpose", {x}, {{"perm", order}});
}

void slice(AtenCall& call) {
  const Value x = call.first();
  if (has_same_dims(x, call.result())) return call.make_same_as({x});
  const auto bound = [&](std::string_view name, int64_t otherwise) {
    return call.has(name) ? call.sizes(name) : std::vector{number(otherwise)};
  };
  SizedAttrs bounds = {{"starts", bound("start", 0)}, {"ends", bound("end", std::numeric_limits<int64_t>::max())}};
  if (call.op() == "narrow" && !bounds["starts"].empty() && !call.sizes("length").empty())
    bounds["ends"] = {call_of("Add", bounds["starts"][0], call.sizes("length")[0])};
  call.make("Slice", {x}, {{"axes", Ints{call.integer("dim", 0)}}, {"steps", Ints{call.integer("step", 1)}}}, bounds);
}

/// x[..., index, ...] as a Slice that drops the axis. The end for index -1 cannot be 0, so it is left open.
Attrs selection(int64_t axis, int64_t index) {
  const int64_t end = index == -1 ? std::numeric_limits<int64_t>::max() : checked_add(index, 1);
  return {{"starts", Ints{index}}, {"ends", Ints{end}}, {"axes", Ints{axis}}, {"shrink", Ints{axis}}};
}

void unbind(AtenCall& call) {
  const Value x = call.first();
  const int64_t axis = call.axis("dim", 0, x.rank());
  call.make_same_as(mapped(indices(length(call.results())), [&](int at) {
    return call.step("Slice", {x}, call.results()[at].dims, selection(axis, at));
  }));
}

void split_along(AtenCall& call) {
  const int64_t axis = call.axis("dim", 0, call.first().rank());
  const auto sizes =
      mapped(call.results(), [&](const Value& part) { return axis < part.rank() ? part.dims[axis] : Dim(); });
  call.make_all("Split", {call.first()}, {{"axis", Ints{axis}}}, {{"split", sizes}});
}

void concatenate(AtenCall& call) {
  std::vector<Value> parts = call.tensors("tensors");
  // An empty cache is a tensor of one dimension.
  if (call.op() != "stack")
    std::erase_if(parts, [&](const Value& part) { return part.rank() != call.result().rank(); });
  if (parts.size() == 1 && call.op() != "stack") return convert(call, parts.front());
  call.make(call.op() == "stack" ? "Stack" : "Concat", parts, {{"axis", Ints{call.integer("dim", 0)}}});
}

/// repeat_interleave: a new axis after `dim` is expanded to the number of repeats, and then merged into `dim`.
void repeat_each(AtenCall& call) {
  const Value x = call.first();
  const int64_t axis = call.axis("dim", 0, x.rank());
  std::vector<Dim> spread = x.dims;
  spread.insert(spread.begin() + axis + 1, number(1));
  const Value apart = call.step("Reshape", {x}, spread, {}, {{"shape", spread}});
  spread[axis + 1] = call.sizes("repeats").front();
  reshape_by(call, "Reshape", call.step("Expand", {apart}, spread, {}, {{"shape", spread}}));
}

/// PyTorch lists the two ends of the last dimension first.
void pad(AtenCall& call) {
  const std::vector<Dim> ends = call.sizes("pad padding");
  Ints axes;
  std::vector<Dim> before;
  std::vector<Dim> after;
  for (int at = 0; at + 1 < length(ends); at += 2) {
    axes.push_back(-1 - (at / 2));
    before.push_back(ends[at]);
    after.push_back(ends[at + 1]);
  }
  append(before, after);
  call.make("Pad", {call.first()}, {{"axes", axes}}, {{"pads", before}});
}

/// One list of whole numbers is a lookup along its dimension.
void index(AtenCall& call) {
  const std::vector<Value> lists = call.tensors("indices");
  const auto is_given = [](const Value& list) { return !list.name.empty(); };
  const auto given = std::ranges::find_if(lists, is_given);
  if (std::ranges::count_if(lists, is_given) != 1 || given->dtype == DType::Bool)
    return call.make_box(true, call.all_tensors());
  call.make("Gather", {call.first(), *given}, {{"axis", Ints{given - lists.begin()}}});
}

bool translate_alias(AtenCall& call) {
  if (is_one_of(call,
                "view reshape _unsafe_view flatten unflatten squeeze unsqueeze view_as reshape_as ravel view_copy "
                "_reshape_alias")) {
    reshape_by(call, "Reshape", call.first());
  } else if (is_one_of(call, "expand expand_as broadcast_to expand_copy")) {
    reshape_by(call, "Expand", call.first());
  } else if (is_one_of(call, "transpose t permute swapaxes swapdims movedim moveaxis mT numpy_T")) {
    transpose(call);
  } else if (is_one_of(call, "slice narrow slice_copy")) {
    slice(call);
  } else if (is_one_of(call, "select select_copy")) {
    call.make("Slice", {call.first()}, selection(call.axis("dim", 0, call.first().rank()), call.integer("index", 0)));
  } else if (is_one_of(call,
                       "split split_with_sizes chunk tensor_split unsafe_split unsafe_chunk split_with_sizes_copy")) {
    split_along(call);
  } else if (call.op() == "unbind") {
    unbind(call);
  } else {
    return false;
  }
  call.note_view();
  return true;
}

}  // namespace

bool translate_view(AtenCall& call) {
  if (translate_alias(call)) return true;
  if (is_one_of(call,
                "to _to_copy type_as contiguous clone detach alias lift_fresh_copy positive resolve_conj resolve_neg "
                "convert_element_type")) {
    convert(call, call.first());
  } else if (call.op() == "copy") {
    convert(call, call.operand("src"));
  } else if (
      is_one_of(
          call,
          "zeros ones full empty zeros_like ones_like full_like empty_like new_zeros new_ones new_full new_empty "
          "empty_strided empty_permuted scalar_tensor eye linspace rand randn randint randperm rand_like randn_like "
          "zero fill uniform normal bernoulli hann_window")) {
    call.make_constants();
  } else if (call.op() == "arange") {
    call.make("Range", {}, {{"start", Ints{0}}, {"delta", Ints{1}}}, {{"limit", call.result().dims}});
  } else if (is_one_of(call, "cat concat concatenate stack")) {
    concatenate(call);
  } else if (call.op() == "repeat" && length(call.sizes("repeats")) == call.first().rank()) {
    call.make("Tile", {call.first()}, {}, {{"repeats", call.sizes("repeats")}});
  } else if (call.op() == "repeat_interleave" && call.has("dim") && call.sizes("repeats").size() == 1) {
    repeat_each(call);
  } else if (is_one_of(call,
                       "pad constant_pad_nd reflection_pad1d reflection_pad2d replication_pad1d replication_pad2d")) {
    pad(call);
  } else if (is_one_of(call, "index _unsafe_index")) {
    index(call);
  } else if (call.op() == "index_select") {
    call.make("Gather", call.tensors("self index"), {{"axis", Ints{call.integer("dim", 0)}}});
  } else if (call.op() == "gather") {
    call.make("GatherElements", call.tensors("self index"), {{"axis", Ints{call.integer("dim", 0)}}});
  } else if (is_one_of(call, "tril triu")) {
    call.make("Trilu", {call.first()});
  } else {
    return false;
  }
  return true;
}

}  // namespace stagecut::pt2
