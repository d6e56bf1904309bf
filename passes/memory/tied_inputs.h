#ifndef XLA_GPU_PASSES_MEMORY_TIED_INPUTS_H_
#define XLA_GPU_PASSES_MEMORY_TIED_INPUTS_H_

#include <vector>

#include "hlo/patterns/control_flow.h"
#include "passes/memory/value_flow.h"

// What follows from the outputs of a routine that must end up in the buffers of
// its inputs. `flow` is that of `routine`.

namespace xla_gpu {

// For each input, whether the routine may overwrite it.
std::vector<bool> WritableInputs(const Routine& routine, const ValueFlow& flow);

// By instruction id, the inputs whose buffers its results take.
std::vector<Dims> ReplacedInputs(const Routine& routine, const ValueFlow& flow);

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_MEMORY_TIED_INPUTS_H_
