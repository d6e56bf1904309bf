#include "passes/memory/tied_inputs.h"

#include <cstdint>

namespace xla_gpu {

std::vector<bool> WritableInputs(const Routine& routine,
                                 const ValueFlow& flow) {
  std::vector<bool> is_writable(flow.input_count());
  for (const int64_t input : routine.tied_input) {
    if (input >= 0) is_writable[input] = true;
  }
  return is_writable;
}

std::vector<Dims> ReplacedInputs(const Routine& routine,
                                 const ValueFlow& flow) {
  std::vector<Dims> replaced(routine.computation->id_limit());
  for (size_t i = 0; i < flow.outputs().size(); ++i) {
    const int64_t origin = flow.value(flow.outputs()[i]).origin;
    if (routine.tied_input[i] >= 0 && origin >= flow.input_count()) {
      replaced[flow.value(origin).producer->id()].push_back(
          routine.tied_input[i]);
    }
  }
  return replaced;
}

}  // namespace xla_gpu
