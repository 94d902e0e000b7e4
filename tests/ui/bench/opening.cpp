// From the start of a process to its first picture.
#include <benchmark/benchmark.h>
#include <protozero/pbf_writer.hpp>

#include <QElapsedTimer>
#include <QProcess>

#include <fstream>

#include "core/picture/scene/child_process.h"
#include "tests/support/scenes.h"
#include "tests/ui/bench/desk.h"

namespace stagecut::ui {
namespace {

struct Start {
  double time_s = 0;
  double peak_mb = 0;
};

Start start_with(const Path& model, std::string_view how = kShowFolded) {
  QElapsedTimer timer;
  timer.start();
  QProcess process;
  process.start(QApplication::applicationFilePath(), {qt(how), qt(model.string())});
  if (!process.waitForReadyRead(-1)) fail("{} did not open", model.string());
  const Start start{static_cast<double>(timer.nsecsElapsed()) / 1e9,
                    process.readAll().trimmed().toDouble() * 1024 / 1e6};
  process.waitForFinished(-1);
  return start;
}

void time_starts(benchmark::State& state, const Path& model, std::string_view how) {
  while (state.KeepRunning()) {
    const Start start = start_with(model, how);
    state.SetIterationTime(start.time_s);
    state.counters["peak_MB"] = start.peak_mb;
  }
}

void first_picture(benchmark::State& state, std::string_view how) {
  time_starts(state, large_model(), how);
}

void graphviz_on_the_whole_graph(benchmark::State& state) {
  const auto graph = open_solution({large_model()}).graph;
  std::string dot = "digraph{nslimit=1;nslimit1=1;mclimit=0.1;searchsize=1;splines=line;node[shape=box];\n";
  for (const NodeId node : graph->nodes.ids()) {
    graph->for_producers(node, [&](NodeId producer) { dot += fmt::format("{}->{};\n", producer.index, node.index); });
  }
  dot += "}\n";
  while (state.KeepRunning()) benchmark::DoNotOptimize(run_filter({"dot", "-Tplain"}, dot, std::chrono::seconds(120)));
}

/// The start of a field of `size` bytes.
std::string field_head(int number, uint64_t size) {
  std::string head;
  protozero::add_varint_to_buffer(&head, (number * 8) + 2);
  protozero::add_varint_to_buffer(&head, size);
  return head;
}

std::string field(int number, const std::string& content) {
  return field_head(number, content.size()) + content;
}

std::string number_field(int number, uint64_t value) {
  std::string text;
  protozero::pbf_writer(text).add_uint64(number, value);
  return text;
}

/// A chain of 24 MatMuls, each with a 64 MiB weight in the file. The numbers are those of onnx.proto's fields.
void write_heavy_onnx(const Path& path) {
  constexpr int kWidth = 4096;
  constexpr int kLayers = 24;
  const std::string values(sizeof(float) * kWidth * kWidth, '\1');
  const std::string extent = field(1, number_field(1, kWidth));
  std::string small = field(11, field(1, "h0") + field(2, field(1, number_field(1, 1) + field(2, extent + extent))));
  Strings weight_heads;
  uint64_t weight_bytes = 0;
  for (int i = 0; i < kLayers; ++i) {
    small += field(1, field(1, fmt::format("h{}", i)) + field(1, fmt::format("w{}", i)) +
                          field(2, fmt::format("h{}", i + 1)) + field(3, fmt::format("/layers.{}/MatMul", i)) +
                          field(4, "MatMul"));
    const std::string tensor = number_field(1, kWidth) + number_field(1, kWidth) + number_field(2, 1) +
                               field(8, fmt::format("w{}", i)) + field_head(9, values.size());
    weight_heads.push_back(field_head(5, tensor.size() + values.size()) + tensor);
    weight_bytes += weight_heads.back().size() + values.size();
  }
  std::ofstream file(path, std::ios::binary);
  file << number_field(1, 8) << field(8, number_field(2, 17)) << field_head(7, small.size() + weight_bytes) << small;
  for (const std::string& head : weight_heads) file << head << values;
}

void onnx_with_inline_weights(benchmark::State& state) {
  const test::Scratch scratch;
  write_heavy_onnx(scratch / "heavy.onnx");
  state.counters["file_MB"] = static_cast<double>(std::filesystem::file_size(scratch / "heavy.onnx")) / 1e6;
  time_starts(state, scratch / "heavy.onnx", kShowFolded);
}

void ten_times_the_operators(benchmark::State& state, bool scoped) {
  const test::Scratch scratch;
  const Start few =
      start_with(scratch.write("few.graph.json", test::block_chain(kManyOperators / 10, 40, scoped)), kShowOpen);
  const Path model = scratch.write("many.graph.json", test::block_chain(kManyOperators, 40, scoped));
  while (state.KeepRunning()) {
    const Start many = start_with(model, kShowOpen);
    state.SetIterationTime(many.time_s);
    state.counters["peak_MB"] = many.peak_mb;
    state.counters["time_ratio"] = many.time_s / few.time_s;
    state.counters["memory_ratio"] = many.peak_mb / few.peak_mb;
  }
}

void as_starts(benchmark::internal::Benchmark* benchmark) {
  benchmark->Iterations(3)->UseManualTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(first_picture, folded, kShowFolded)->Apply(as_starts);
BENCHMARK_CAPTURE(first_picture, all_open, kShowOpen)->Apply(as_starts);
BENCHMARK(graphviz_on_the_whole_graph)->Iterations(1)->Unit(benchmark::kMillisecond);
BENCHMARK(onnx_with_inline_weights)->Apply(as_starts);
BENCHMARK_CAPTURE(ten_times_the_operators, with_scopes, true)->Apply(as_starts);
BENCHMARK_CAPTURE(ten_times_the_operators, without_scopes, false)->Apply(as_starts);

}  // namespace
}  // namespace stagecut::ui
