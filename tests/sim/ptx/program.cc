#include "tests/sim/ptx/program.h"

#include <utility>

namespace xla_gpu::sim {
namespace {

using Graph = std::vector<std::vector<uint32_t>>;

// The node after the last instruction is the exit. A trap leads nowhere, so it
// keeps no lanes from meeting.
Graph Successors(const Program& program) {
  const uint32_t exit = program.code.size();
  Graph successors(exit + 1);
  for (uint32_t pc = 0; pc < exit; ++pc) {
    const Instruction& in = program.code[pc];
    bool falls_through = in.guard != kSink;
    switch (in.control) {
      case Control::kBranch:
        successors[pc] = {in.target};
        break;
      case Control::kIndexedBranch:
        successors[pc] = program.jump_tables[in.target];
        break;
      case Control::kExit:
        successors[pc] = {exit};
        break;
      case Control::kTrap:
        break;
      default:
        falls_through = true;
    }
    if (falls_through) successors[pc].push_back(pc + 1);
  }
  return successors;
}

// The nodes that reach the exit, in the post-order of a search back from it.
std::vector<uint32_t> BackwardPostOrder(const Graph& successors) {
  Graph unvisited(successors.size());
  for (uint32_t node = 0; node < successors.size(); ++node) {
    for (const uint32_t successor : successors[node]) {
      unvisited[successor].push_back(node);
    }
  }
  std::vector<bool> is_seen(successors.size());
  std::vector<uint32_t> order, stack(1, successors.size() - 1);
  while (!stack.empty()) {
    std::vector<uint32_t>& predecessors = unvisited[stack.back()];
    if (predecessors.empty()) {
      order.push_back(stack.back());
      stack.pop_back();
      continue;
    }
    const uint32_t node = predecessors.back();
    predecessors.pop_back();
    if (!is_seen[node]) stack.push_back(node);
    is_seen[node] = true;
  }
  return order;
}

}  // namespace

// The iteration of Cooper, Harvey and Kennedy, on the reversed graph.
void FindJoins(Program& program) {
  const Graph successors = Successors(program);
  const std::vector<uint32_t> order = BackwardPostOrder(successors);
  const uint32_t exit = order.back();
  std::vector<uint32_t> rank(successors.size()),
      dominator(successors.size(), kNowhere);
  for (uint32_t i = 0; i < order.size(); ++i) rank[order[i]] = i;
  dominator[exit] = exit;
  for (bool changed = true; std::exchange(changed, false);) {
    for (auto node = order.rbegin() + 1; node != order.rend(); ++node) {
      uint32_t common = kNowhere;
      for (uint32_t other : successors[*node]) {
        if (dominator[other] == kNowhere) continue;
        if (common == kNowhere) common = other;
        while (common != other) {
          uint32_t& earlier = rank[common] < rank[other] ? common : other;
          earlier = dominator[earlier];
        }
      }
      changed |= std::exchange(dominator[*node], common) != common;
    }
  }
  for (uint32_t pc = 0; pc < exit; ++pc) {
    program.code[pc].join = dominator[pc] == exit ? kNowhere : dominator[pc];
  }
}

}  // namespace xla_gpu::sim
