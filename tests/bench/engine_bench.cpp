#include <benchmark/benchmark.h>
#include <sys/resource.h>

#include "core/cut/edit.h"
#include "core/read/read.h"
#include "core/solve/fixes.h"
#include "core/solve/sweep.h"
#include "tests/support/drafts.h"
#include "tests/support/helpers.h"

// Usage: engine-bench [LLAMA_3_70B.onnx|.pt2 [PLACEMENT_PROFILE.json ...]]
// Without an export, Llama-3-70B is built from its sample config.
namespace stagecut::test {
namespace {

constexpr std::string_view kRoomy = " memory=1000000GiB";

void report_peak_memory(benchmark::State& state) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  state.counters["peak_MiB_so_far"] = static_cast<double>(usage.ru_maxrss) / 1024;
}

template <class Work>
void add(const std::string& name, const Work& work) {
  benchmark::RegisterBenchmark(name.c_str(),
                               [work](benchmark::State& state) {
                                 while (state.KeepRunning()) benchmark::DoNotOptimize(work());
                                 report_peak_memory(state);
                               })
      ->Unit(benchmark::kMillisecond)
      ->UseRealTime()
      ->MeasureProcessCPUTime();
}

/// From the file to the analysed plan.
void add_solve(const std::string& name, const Path& path, const std::string& options) {
  add(name,
      [=] { return solve(std::make_shared<const Model>(read_model(path)), request_of(options)).analysis->step_s; });
}

Model llama_of(int layers, int hidden, int mlp_width) {
  return parse_model(
      fmt::format(R"({{"model_type": "llama", "num_hidden_layers": {}, "hidden_size": {}, "intermediate_size": {},
      "num_attention_heads": {}, "num_key_value_heads": 8, "vocab_size": 128256, "max_position_embeddings": 8192}})",
                  layers, hidden, mlp_width, hidden / 128),
      "llama");
}

void add_all(const Path& llama, std::span<char*> profiles) {
  const auto roomy = [](std::string options) { return options.append(kRoomy); };
  add_solve("llama/cut into 8", llama, roomy("stages=8"));
  add_solve("llama/cut by operator into 16", llama, roomy("stages=16 granularity=op cut=bottleneck"));
  add_solve("llama/dp on 8 shards", llama, roomy("stages=1 devices=8"));
  add_solve("llama/dp on 64 shards", llama, roomy("stages=1 devices=64"));
  add_solve("llama/recursive on 1024 shards", llama, roomy("stages=1 devices=1024 search=recursive"));
  for (const Path profile : profiles)
    add_solve("exact cut/" + profile.stem().string(), profile, "cut=bottleneck granularity=op");
  add("sweep/GPT-3 175B on 512 devices", [] {
    const auto model = std::make_shared<const Model>(parse_model(
        R"({"model_type": "gpt2", "n_layer": 96, "n_embd": 12288, "n_head": 96, "n_positions": 2048, "vocab_size": 51200})",
        "GPT-3"));
    return sweep(model, request_of("devices=512 global-batch=1536")).evaluated;
  });
  add_solve("best/DeepSeek-V3 on 8 x 4", sample("deepseek_v3"), roomy("stages=8 chunks=4"));
  add("best/Llama-3-405B on 16 x 2",
      [=] { return plan_for(llama_of(126, 16384, 53248), roomy("stages=16 chunks=2")).analysis->step_s; });
  add("best/1000 layers on 64 x 2 that do not fit, with fixes", [] {
    return propose_fixes(plan_for(llama_of(1000, 8192, 28672), "stages=64 chunks=2 devices=512 search=megatron"))
        .size();
  });
  add("sweep/DeepSeek-V3 on 2048 devices", [] {
    const auto model = std::make_shared<const Model>(read_model(sample("deepseek_v3")));
    return sweep(model, request_of("devices=2048 global-batch=15360 hardware=h100")).evaluated;
  });
  // The peak of memory is the process's, so the jobs that need the most come last.
  add("best/4096 layers on 512 that do not fit",
      [] { return plan_for(llama_of(4096, 8192, 28672), "stages=512").analysis->step_s; });
  add("best/4096 layers on 512 that do not fit, with fixes",
      [] { return propose_fixes(plan_for(llama_of(4096, 8192, 28672), "stages=512")).size(); });
  for (const int layers : {20'000, 200'000}) {
    add(fmt::format("chain/{} operators", layers),
        [=] { return plan_for(chain_of(layers).model, roomy("stages=8")).analysis->step_s; });
  }
}

}  // namespace
}  // namespace stagecut::test

int main(int argc, char** argv) {
  using namespace stagecut::test;
  benchmark::Initialize(&argc, argv);
  add_all(argc > 1 ? argv[1] : sample("llama3_70b"), std::span(argv, argc).subspan(std::min(argc, 2)));
  benchmark::RunSpecifiedBenchmarks();
}
