#include "passes/memory/step_graph.h"

#include <algorithm>
#include <utility>

#include "hlo/collectives.h"
#include "passes/memory/live_bytes.h"
#include "passes/memory/tied_inputs.h"

namespace xla_gpu {

BytesBySpace StepGraph::Peak(const std::vector<Instruction*>& order) const {
  std::vector<int64_t> seen(temporaries.size());
  BytesBySpace live;
  BytesBySpace peak;
  for (const Instruction* x : order) {
    for (const int64_t i : steps[x->id()].touches) {
      const auto& [space, bytes, count] = temporaries[i];
      if (seen[i]++ == 0) live[space] += bytes;
      peak[space] = std::max(peak[space], live[space]);
    }
    for (const int64_t i : steps[x->id()].touches) {
      const auto& [space, bytes, count] = temporaries[i];
      if (seen[i] == count) live[space] -= bytes;
    }
  }
  return peak;
}

StepGraph StepGraphBuilder::Build(const Routine& routine) {
  const Computation& computation = *routine.computation;
  const ValueFlow flow(computation);
  StepGraph graph;
  graph.steps.resize(computation.id_limit());
  AddOrder(routine, flow, graph);
  AddTemporaries(computation, flow, graph);
  peaks_[&computation] = graph.Peak(computation.instructions());
  return graph;
}

void StepGraphBuilder::AddOrder(const Routine& routine, const ValueFlow& flow,
                                StepGraph& graph) const {
  const Computation& computation = *routine.computation;
  std::vector<Dims> replaced = ReplacedInputs(routine, flow);
  std::vector<std::vector<const Instruction*>> readers(flow.values().size());
  const Instruction* last_effect = nullptr;
  const Instruction* last_collective = nullptr;
  for (const Instruction* x : computation.instructions()) {
    const auto follow = [&](const Instruction* earlier) {
      if (earlier == nullptr) return;
      graph.steps[x->id()].after.push_back(earlier);
      graph.steps[earlier->id()].before.push_back(x);
    };
    std::ranges::for_each(x->operands(), follow);
    if (side_effects_.In(*x)) follow(std::exchange(last_effect, x));
    if (collectives_.Has(*x) || CollectiveOf(*x) != nullptr) {
      follow(std::exchange(last_collective, x));
    }
    Dims& overwritten = replaced[x->id()];
    for (const ValueFlow::Update& update : flow.UpdatesOf(*x)) {
      overwritten.push_back(update.old_value);
    }
    for (const int64_t value : overwritten) {
      std::ranges::for_each(
          std::exchange(readers[flow.value(value).origin], {}), follow);
    }
    for (const int64_t value : flow.ReadsOf(*x)) {
      readers[flow.value(value).origin].push_back(x);
    }
  }
}

void StepGraphBuilder::AddTemporaries(const Computation& routine,
                                      const ValueFlow& flow, StepGraph& graph) {
  const std::vector<MemorySpace> spaces = spaces_.Plan(routine, flow);
  const std::vector<bool> is_temporary = FindTemporaries(flow);
  for (int64_t i = 0; i < std::ssize(flow.values()); ++i) {
    graph.temporaries.push_back(
        {spaces[i], is_temporary[i] ? flow.value(i).bytes : 0});
  }
  for (const Instruction* x : routine.instructions()) {
    Dims touches = flow.ReadsOf(*x);
    for (const int64_t value : flow.ValuesOf(*x)) {
      if (flow.value(value).producer == x) touches.push_back(value);
    }
    for (int64_t& value : touches) value = flow.value(value).origin;
    if (IsAsyncDone(x->opcode()) && IsAsyncStart(x->operand(0)->opcode())) {
      touches = graph.steps[x->operand(0)->id()].touches;
    }
    for (const MemorySpace space : kMemorySpaces) {
      if (!IsControlFlow(*x)) break;
      touches.push_back(graph.temporaries.size());
      int64_t& bytes = graph.temporaries.emplace_back(space).bytes;
      for (const Computation* callee : x->callees()) {
        bytes = std::max(bytes, peaks_[callee][space]);
      }
    }
    std::erase_if(touches,
                  [&](int64_t i) { return graph.temporaries[i].bytes == 0; });
    std::ranges::sort(touches);
    touches.erase(std::ranges::unique(touches).begin(), touches.end());
    for (const int64_t i : touches) ++graph.temporaries[i].steps;
    graph.steps[x->id()].touches = std::move(touches);
  }
}

}  // namespace xla_gpu
