#ifndef XLA_GPU_CODEGEN_LOWERING_PTXAS_PROGRAM_H_
#define XLA_GPU_CODEGEN_LOWERING_PTXAS_PROGRAM_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace xla_gpu {

struct PtxasOutput {
  std::string cubin;  // Empty if the PTX was refused, and then `log` says why.
  std::string log;
};

// The ptxas programs on this machine, best first: the one that XLA_GPU_PTXAS
// names, those of NVIDIA's wheels beside ours, and the one on PATH.
std::vector<std::string> FindPtxasPrograms();

// Changes whenever one of those comes, goes or is replaced. It runs none.
std::string DescribePtxasPrograms();

// An error means that `program` could not be run.
absl::StatusOr<PtxasOutput> RunPtxasProgram(const std::string& program,
                                            std::string_view ptx,
                                            const std::string& gpu_name);

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_LOWERING_PTXAS_PROGRAM_H_
