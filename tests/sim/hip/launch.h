#ifndef XLA_GPU_TESTS_SIM_HIP_LAUNCH_H_
#define XLA_GPU_TESTS_SIM_HIP_LAUNCH_H_

#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tests/sim/hip/library.h"

namespace xla_gpu::sim::hip {

// Checks the parameters of a kernel, and copies its arguments.
absl::StatusOr<Launch> ReadLaunch(Library& hip,
                                  const hipKernelNodeParams& parameters);

hipGraphNodeType TypeOf(const Launch& launch);

// Adds a node that follows those at the positions `after`.
hipGraphNode_t Append(Library& hip, Graph& graph, Launch launch,
                      std::vector<int> after);

// Queues `launch`, or adds it to the stream's capture. Notes it in `needs`.
absl::Status Submit(Library& hip, Stream& stream, const Launch& launch,
                    std::vector<Uses*> needs = {});

}  // namespace xla_gpu::sim::hip

#endif  // XLA_GPU_TESTS_SIM_HIP_LAUNCH_H_
