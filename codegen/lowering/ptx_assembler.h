#ifndef XLA_GPU_CODEGEN_LOWERING_PTX_ASSEMBLER_H_
#define XLA_GPU_CODEGEN_LOWERING_PTX_ASSEMBLER_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "codegen/lowering/lowering.h"

namespace xla_gpu {

// Runs ptxas, linked in as a library, for an architecture such as "sm_90". The
// image is a cubin. An error carries the assembler's message.
absl::StatusOr<CodeObject> AssemblePtx(std::string_view ptx,
                                       const std::string& architecture);

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_LOWERING_PTX_ASSEMBLER_H_
