#ifndef XLA_GPU_TESTS_SIM_PTX_SPECIAL_REGISTERS_H_
#define XLA_GPU_TESTS_SIM_PTX_SPECIAL_REGISTERS_H_

#include <optional>
#include <string_view>

#include "tests/sim/ptx/program.h"
#include "tests/sim/ptx/warp.h"

namespace xla_gpu::sim {

// For a name such as `%tid.x`. The result has no slot yet.
std::optional<SpecialRegister> FindSpecialRegister(std::string_view name);

// Gives those that the kernel reads their values, as the warp starts.
void WriteSpecialRegisters(Warp& warp);

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_PTX_SPECIAL_REGISTERS_H_
