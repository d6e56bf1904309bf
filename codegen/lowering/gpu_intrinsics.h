#ifndef XLA_GPU_CODEGEN_LOWERING_GPU_INTRINSICS_H_
#define XLA_GPU_CODEGEN_LOWERING_GPU_INTRINSICS_H_

#include "codegen/kernel/kernel_module.h"

// Each puts its vendor's intrinsics in place of the gpu dialect, matches and
// pins, and gives kernels and atomics the attributes that its back end knows.

namespace xla_gpu {

void UseNvidiaIntrinsics(KernelModule& module);
void UseAmdIntrinsics(KernelModule& module);

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_LOWERING_GPU_INTRINSICS_H_
