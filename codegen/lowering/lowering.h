#ifndef XLA_GPU_CODEGEN_LOWERING_LOWERING_H_
#define XLA_GPU_CODEGEN_LOWERING_LOWERING_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/kernel/kernel_module.h"

namespace xla_gpu {

// What the assembler reports about a kernel.
struct KernelResources {
  int64_t registers = 0;
  int64_t spill_bytes = 0;
  int64_t shared_bytes = 0;
  // Whether each takes 8 bytes. Only AMD's code objects say.
  std::vector<bool> parameters_are_words;
};

// Machine code that a platform can load.
struct CodeObject {
  std::string image;
  // The same kernels for a driver to compile, should it refuse `image`.
  std::string portable_image;
  // By symbol; none for the host.
  std::map<std::string, KernelResources> resources;
  // Set if the built-in assembler was too old for it: what
  // `DescribePtxasPrograms` then gave.
  std::optional<std::string> outside_assemblers;
};

// Where to append the stages of a lowering as text. Each may be null.
struct LoweringDumps {
  std::string* mlir = nullptr;
  std::string* llvm = nullptr;
  std::string* assembly = nullptr;
};

enum class Effort : uint8_t {
  kFull,
  // For kernels that take less time to run than to optimise. Only the host
  // heeds it.
  kLeast,
  // For long loops of matrix instructions, which NVIDIA's assembler schedules
  // more finely in twice the time.
  kMost,
};

// Compiles `module` for its target, using it up.
absl::StatusOr<CodeObject> Lower(KernelModule& module,
                                 const LoweringDumps& dumps = {},
                                 Effort effort = Effort::kFull);

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_LOWERING_LOWERING_H_
