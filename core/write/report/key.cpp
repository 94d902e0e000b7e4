#include "core/write/report/sections.h"

namespace stagecut {

void add_key(Page& page, const Solution& solution) {
  const Setup& setup = solution.plan.setup;
  const auto term = [&](const std::string& word, std::string_view meaning) {
    page.item(word, page.palette().muted, meaning);
  };
  term("Stage", "A position in the pipeline (PP). Its load is its time for one micro-batch, with its transfers.");
  if (setup.chunks > 1) term("Piece", "A run of the model. A stage holds one in each of its chunks (VPP).");
  if (setup.replicas > 1) term("Replica", "A copy of the whole pipeline (DP).");
  if (setup.shards > 1) {
    term("Shard",
         "One of the devices over which a stage's operators are split (TP × CP). A slice is its part of a tensor.");
    term("Strategy",
         "Into how many parts each dimension of each operand is split: ((1,1),(1,4)) splits the second one's columns 4 "
         "ways.");
  }
  term("Bubble", "The share of the step in which a device is idle.");
  term("MFU", "The model's own products in a second, over the devices' dense 16-bit peak.");
}

}  // namespace stagecut
