#ifndef XLA_GPU_PASSES_MEMORY_STEP_GRAPH_H_
#define XLA_GPU_PASSES_MEMORY_STEP_GRAPH_H_

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "hlo/patterns/control_flow.h"
#include "hlo/patterns/transfers.h"
#include "passes/memory/spaces.h"
#include "passes/side_effects.h"

namespace xla_gpu {

// A scheduled routine as those that reorder it see it: what each instruction
// must follow, and which temporaries it touches. A temporary lives from the
// first instruction to touch it until the last.
struct StepGraph {
  struct Temporary {
    MemorySpace space = MemorySpace::kDevice;
    int64_t bytes = 0;
    int64_t steps = 0;  // That touch it.
  };
  struct Step {
    // Any order that keeps these needs no more copies than the routine's own,
    // and keeps the order of side effects and of collectives.
    std::vector<const Instruction*> after;
    std::vector<const Instruction*> before;
    // A done touches all that its start does, and a loop or a branch one more
    // for the temporaries of its callees.
    std::vector<int64_t> touches;
  };

  // The most that lives at once in each space.
  BytesBySpace Peak(const std::vector<Instruction*>& order) const;

  std::vector<Step> steps;  // By instruction id.
  std::vector<Temporary> temporaries;
};

// Makes the graphs of a module's routines, callees first.
class StepGraphBuilder {
 public:
  explicit StepGraphBuilder(const Module& module)
      : side_effects_(module), collectives_(module) {}

  StepGraph Build(const Routine& routine);

 private:
  void AddOrder(const Routine& routine, const ValueFlow& flow,
                StepGraph& graph) const;
  void AddTemporaries(const Computation& routine, const ValueFlow& flow,
                      StepGraph& graph);

  const SideEffects side_effects_;
  const CollectiveHolders collectives_;
  SpacePlanner spaces_;
  std::unordered_map<const Computation*, BytesBySpace> peaks_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_MEMORY_STEP_GRAPH_H_
