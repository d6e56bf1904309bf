#ifndef XLA_GPU_CODEGEN_EMITTERS_SORTING_TOP_K_H_
#define XLA_GPU_CODEGEN_EMITTERS_SORTING_TOP_K_H_

#include "codegen/emitters/fusion_emitter.h"

namespace xla_gpu {

void EmitTopK(FusionEmitter& fusion, const Instruction& top_k);

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_EMITTERS_SORTING_TOP_K_H_
