#include "core/step/exchange_steps.h"

#include "core/base/lists.h"

namespace stagecut {
namespace {

std::vector<Exchange> exchanges_between(const StepRules& rules, const Cargo& cargo, Layout from, const Layout& to) {
  std::vector<Exchange> exchanges;
  for (Move& move : coalesced(redistribute(from, to, rules.all_to_all))) {
    const bool to_experts = cargo.routed && move.motion == Motion::AllToAll && rules.mesh.spreads_experts();
    const auto slices = static_cast<double>(std::min(slice_count(from), slice_count(move.after)));
    exchanges.push_back({.motion = move.motion,
                         .parallelism = to_experts ? Parallelism::Expert : rules.mesh.parallelism_of(move.axes),
                         .axes = std::move(move.axes),
                         .whole = cargo.whole.shape,
                         .before = std::exchange(from, move.after),
                         .after = std::move(move.after),
                         .bytes = cargo.whole.bytes() / slices});
  }
  return exchanges;
}

Buffer slice_buffer(const Cargo& cargo, const Layout& layout, Content content) {
  const Type slice = slice_of(cargo.whole, layout);
  return {slice, cargo.from_data ? slice.bytes() : 0, content};
}

/// Writes the exchanges one after another, and returns the last result. An AllReduce works in place.
BufferId write_exchanges(RoutineWriter& writer, BufferId source, const Cargo& cargo,
                         std::span<const Exchange> exchanges, Phase phase, Timing timing = Timing::Blocking) {
  for (const Exchange& exchange : exchanges) {
    Buffer buffer = slice_buffer(cargo, exchange.after, writer[source].content);
    if (exchange.motion == Motion::AllReduce) buffer.storage = writer[source].storage;
    Learning learning = writer.learning(source);
    learning.accumulates = false;
    const BufferId result = writer.add_buffer(std::move(buffer), learning);
    Step step = exchange_step(exchange, phase, source, result);
    step.timing = timing;
    writer.add_step(std::move(step));
    source = result;
  }
  return source;
}

/// Sends a gradient back through `exchanges`, of which there is at least one, into the gradient of `source`.
void write_way_back(RoutineWriter& writer, BufferId gradient, BufferId source, const Cargo& cargo,
                    std::span<const Exchange> exchanges, Timing timing) {
  const Phase phase = writer.gradient_phase(source);
  gradient = write_exchanges(writer, gradient, cargo, exchanges.first(exchanges.size() - 1), phase, timing);
  const bool in_place = exchanges.back().motion == Motion::AllReduce;
  Step last = exchange_step(exchanges.back(), phase, gradient,
                            writer.gradient_to_write(source, in_place ? gradient : BufferId{}));
  last.timing = timing;
  writer.add_step(std::move(last));
}

/// The way back through a maximum or a minimum over shards. A shard gets the gradient where its own value equals the
/// result, and zero elsewhere.
void write_winner_gradient(RoutineWriter& writer, BufferId source, BufferId result, const Cargo& cargo,
                           const Passage& passage) {
  const Phase phase = writer.gradient_phase(source);
  const BufferId gradient = write_exchanges(writer, writer.arrived_gradient(result), cargo, passage.backward, phase);
  const BufferId best = write_exchanges(writer, writer.kept(result, phase), cargo, passage.backward, phase);
  const BufferId won = writer.add_buffer({.type = {writer[source].type.shape, DType::Bool}});
  writer.add_step({.phase = phase, .op = "Equal", .inputs = {writer.kept(source, phase), best}, .outputs = {won}});
  writer.add_step(
      {.phase = phase, .op = "Mul", .inputs = {gradient, won}, .outputs = {writer.gradient_to_write(source)}});
}

}  // namespace

Passage reader_passage(const StepRules& rules, const Cargo& cargo, const Layout& from, const Layout& to) {
  // A gradient that is partial in the same way at both ends stays so, and is summed later with the source's.
  const bool stays_partial = from.partial == to.partial;
  Passage passage{exchanges_between(rules, cargo, resolved(from), to),
                  exchanges_between(rules, cargo, stays_partial ? resolved(to) : to, from)};
  // Megatron's sequence parallelism keeps only the slice, while its dispatcher keeps the gathered tokens.
  passage.gathers_again =
      !passage.forward.empty() && passage.forward.back().motion == Motion::AllGather && !cargo.routed;
  passage.divisor = stays_partial ? 1 : size_of(from.partial);
  return passage;
}

Passage result_passage(const StepRules& rules, const Cargo& cargo, const Layout& computed, const Layout& to) {
  // Each term of a sum has the whole gradient of the sum.
  return {exchanges_between(rules, cargo, computed, to), exchanges_between(rules, cargo, to, computed)};
}

BufferId write_redistribution(RoutineWriter& writer, BufferId source, const Cargo& cargo, const Layout& from,
                              const Layout& to) {
  Passage passage = reader_passage(writer.rules(), cargo, from, to);
  BufferId result = write_exchanges(writer, source, cargo, passage.forward, Phase::Forward);
  if (passage.gathers_again) writer.drop_result_of_last_step();
  if (passage.forward.empty()) {  // only the gradients differ
    const Learning learning = writer.learning(source);
    result = writer.add_buffer(
        {.type = writer[source].type, .bytes = writer[source].bytes, .storage = writer[source].storage},
        {learning.learns, learning.can_wait});
    writer.add_step({.op = "Mirror", .inputs = {source}, .outputs = {result}});
  }
  writer.on_the_way_back([&writer, source, result, cargo, passage = std::move(passage)] {
    BufferId gradient = writer.arrived_gradient(result);
    if (!gradient || !writer.learning(source).learns) return;
    const Phase phase = writer.gradient_phase(source);
    if (passage.divisor == 1 && !passage.backward.empty())
      return write_way_back(writer, gradient, source, cargo, passage.backward,
                            cargo.routed ? Timing::Blocking : Timing::Beside);
    gradient = write_exchanges(writer, gradient, cargo, passage.backward, phase);
    const BufferId divisor = writer.add_scalar(static_cast<double>(passage.divisor), cargo.whole.dtype);
    writer.add_step({.phase = phase,
                     .op = "Div",
                     .inputs = {gradient, divisor},
                     .outputs = {writer.gradient_to_write(source, gradient)}});
  });
  return result;
}

BufferId write_resolution(RoutineWriter& writer, BufferId source, const Cargo& cargo, const Layout& computed,
                          const Layout& to) {
  Passage passage = result_passage(writer.rules(), cargo, computed, to);
  const BufferId result = write_exchanges(writer, source, cargo, passage.forward, Phase::Forward);
  writer.on_the_way_back(
      [&writer, source, result, cargo, sums = computed.reduction == Role::Sum, passage = std::move(passage)] {
        const BufferId gradient = writer.arrived_gradient(result);
        if (!gradient) return;
        if (!sums) return write_winner_gradient(writer, source, result, cargo, passage);
        if (passage.backward.empty()) return writer.set_gradient(source, gradient, true);
        write_way_back(writer, gradient, source, cargo, passage.backward, Timing::Blocking);
      });
  return result;
}

Step exchange_step(Exchange exchange, Phase phase, BufferId input, BufferId output) {
  return {.kind = exchange.motion == Motion::Slice ? StepKind::Compute : StepKind::Collective,
          .phase = phase,
          .op = std::string(name_of(exchange.motion)),
          .inputs = {input},
          .outputs = {output},
          .exchange = std::move(exchange)};
}

}  // namespace stagecut
