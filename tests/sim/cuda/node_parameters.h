#ifndef XLA_GPU_TESTS_SIM_CUDA_NODE_PARAMETERS_H_
#define XLA_GPU_TESTS_SIM_CUDA_NODE_PARAMETERS_H_

#include <cuda.h>

#include "absl/status/statusor.h"
#include "tests/sim/cuda/driver.h"
#include "tests/sim/cuda/work.h"

namespace xla_gpu::sim {

// Checks the parameters of a node of any type. Its bodies are left out.
absl::StatusOr<Work> DescribeNode(const Driver& driver,
                                  const CUgraphNodeParams& parameters);

// The parameters of the calls for one type of node, in the general form.
CUgraphNodeParams NodeParameters(CUgraphNodeType type);
CUgraphNodeParams NodeParameters(const CUDA_KERNEL_NODE_PARAMS& kernel);
CUgraphNodeParams NodeParameters(const CUDA_MEMCPY3D& copy, CUcontext context);
CUgraphNodeParams NodeParameters(const CUDA_MEMSET_NODE_PARAMS& fill,
                                 CUcontext context);
CUgraphNodeParams NodeParameters(const CUDA_HOST_NODE_PARAMS& host);
CUgraphNodeParams NodeParameters(CUgraph child);

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_CUDA_NODE_PARAMETERS_H_
