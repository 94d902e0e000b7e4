// How long a frame takes while the user drags, pans and zooms.
#include <QtTest/qtestmouse.h>
#include <benchmark/benchmark.h>

#include <QAction>
#include <QApplication>
#include <QElapsedTimer>
#include <QGraphicsScene>
#include <QGraphicsSimpleTextItem>
#include <QGraphicsView>
#include <QThread>

#include "core/base/lists.h"
#include "core/options/options.h"
#include "tests/support/drafts.h"
#include "tests/support/helpers.h"
#include "tests/support/scenes.h"
#include "tests/ui/bench/desk.h"
#include "ui/graph/canvas.h"
#include "ui/graph/map_view.h"
#include "ui/widgets/paint.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"
#include "ui/window/main_window.h"

namespace stagecut::ui {
namespace {

/// Runs `frame(number)` as the benchmark, and reports the 95th percentile beside the mean.
void time_frames(benchmark::State& state, const std::function<void(int)>& frame) {
  frame(1);  // the first also fills caches and indexes
  QApplication::processEvents();
  std::vector<double> times_ms;
  while (state.KeepRunning()) {
    QElapsedTimer timer;
    timer.start();
    frame(length(times_ms));
    QApplication::processEvents();
    times_ms.push_back(static_cast<double>(timer.nsecsElapsed()) / 1e6);
  }
  std::ranges::sort(times_ms);
  state.counters["p95_ms"] = times_ms[times_ms.size() * 95 / 100];
}

/// The window may have opened on the map.
Canvas& show_graph(Desk& desk) {
  if (desk.window.findChild<MapView*>()->isVisible())
    desk.window.findChild<QAction*>("Switch between graph and map")->trigger();
  QApplication::processEvents();
  return desk.window.canvas();
}

void time_drag(benchmark::State& state, Desk& desk) {
  Canvas& canvas = show_graph(desk);
  desk.document.select_and_reveal({.boundary = 1});
  desk.document.select({});
  desk.wait();
  const QPoint handle = to_qt(handle_rect(canvas.shot(), 1).centre()).toPoint();
  QTest::mousePress(&canvas, Qt::LeftButton, {}, handle);
  time_frames(state, [&](int number) { QTest::mouseMove(&canvas, handle + QPoint(0, number % 2 == 0 ? 60 : -60)); });
  if (desk.document.reference() == nullptr) state.SkipWithError("the boundary was not dragged");
}

void drag_step(benchmark::State& state, bool many) {
  const test::Scratch scratch;
  Desk desk(many ? scratch.write("many.graph.json", test::block_chain(kManyOperators, 40, true)) : large_model(),
            false);
  time_drag(state, desk);
}

void drag_step_with_experts(benchmark::State& state) {
  Desk desk;
  desk.document.open({.path = test::sample("deepseek_v3"), .options = [](Request& request) {
                        request = test::request_of(
                            "stages=16 chunks=2 micro-batches=256 devices=2048 replicas=64 "
                            "expert-parallel=64 sequence-parallel zero=1 hardware=h100 cut=even");
                      }});
  desk.wait();
  time_drag(state, desk);
}

/// Llama-3.1-405B's layout: a layer on each of 128 pieces, but for the embedding's and the head's.
void drag_step_on_the_map(benchmark::State& state) {
  const test::Scratch scratch;
  Desk desk;
  desk.document.open({.path = scratch.write("config.json", test::llama_config(126)), .options = [](Request& request) {
                        request = test::request_of("stages=16 chunks=8 micro-batches=32 trainer=megatron cut=even");
                      }});
  desk.wait();
  MapView& view = *desk.window.findChild<MapView*>();
  const StageMap& map = view.map();
  const QPoint handle = to_qt(map.handle(40).centre()).toPoint();
  const int layer = qRound(map.pieces[PieceId{40}].cells.front().rect.width);
  QTest::mousePress(&view, Qt::LeftButton, {}, handle);
  time_frames(state,
              [&](int number) { QTest::mouseMove(&view, handle + QPoint(number % 2 == 0 ? layer : -layer, 0)); });
  if (!view.isVisible() || desk.document.reference() == nullptr) state.SkipWithError("the map was not dragged");
}

/// The argument is the scale in thousandths.
void pan_and_zoom(benchmark::State& state) {
  const test::Scratch scratch;
  Desk desk(scratch.write("many.graph.json", test::block_chain(kManyOperators, 40, true)), true);
  Canvas& canvas = show_graph(desk);
  const Point middle = canvas.keeper().scene()->bounds.centre();
  time_frames(state, [&](int number) {
    const double scale = std::max(static_cast<double>(state.range(0)), 0.1) / 1000 * (1 + (number % 10 * 0.02));
    canvas.set_camera({scale, Point{600, 400.0 - (number % 50)} - (middle * scale)});
  });
}

void pan_with_an_item_for_each_node(benchmark::State& state) {
  const Solution solution = test::solve_text(test::block_chain(kManyOperators, 40, true), {{"stages", "8"}});
  const Scene scene = test::scene_of(solution, true);
  QGraphicsScene items;
  for (const NodeId node : scene.nodes) {
    const Rect& rect = scene[scene.leaves[node]].rect;
    items.addRect(rect.x, rect.y, rect.width, rect.height, {}, Qt::lightGray);
    items.addSimpleText(qt((*solution.graph)[node].name))->setPos(rect.x, rect.y);
  }
  QGraphicsView view(&items);
  view.resize(1280, 720);
  view.show();
  time_frames(state, [&](int number) {
    const double scale = std::max(static_cast<double>(state.range(0)), 0.1) / 1000 * (1 + (number % 10 * 0.02));
    view.setTransform(QTransform::fromScale(scale, scale));
    view.viewport()->update();
  });
}

/// The argument is how many times it is enlarged.
void timeline_frame(benchmark::State& state) {
  Board board{.micro_batches = 512};
  set_board_option(board, "stages", "64");
  const Timeline timeline = run_board(board).timeline;
  QImage image(kScreen.width(), 400, QImage::Format_RGB32);
  const double span = timeline.length / static_cast<double>(state.range(0));
  time_frames(state, [&](int) {
    QPainter painter(&image);
    paint(painter, draw_timeline(timeline, {{1920, 400}, (timeline.length - span) / 2, (timeline.length + span) / 2},
                                 kLightPalette));
  });
}

BENCHMARK_CAPTURE(drag_step, llama_70b, false)->Iterations(200)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(drag_step, many_operators, true)->Iterations(60)->Unit(benchmark::kMillisecond);
BENCHMARK(drag_step_with_experts)->Iterations(200)->Unit(benchmark::kMillisecond);
BENCHMARK(drag_step_on_the_map)->Iterations(200)->Unit(benchmark::kMillisecond);
BENCHMARK(pan_and_zoom)->Arg(1000)->Arg(400)->Arg(130)->Arg(10)->Arg(0)->Iterations(100)->Unit(benchmark::kMillisecond);
BENCHMARK(pan_with_an_item_for_each_node)->Arg(1000)->Arg(0)->Iterations(10)->Unit(benchmark::kMillisecond);
BENCHMARK(timeline_frame)->Arg(1)->Arg(3)->Arg(10)->Iterations(50)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace stagecut::ui
