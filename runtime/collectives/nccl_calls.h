#ifndef XLA_GPU_RUNTIME_COLLECTIVES_NCCL_CALLS_H_
#define XLA_GPU_RUNTIME_COLLECTIVES_NCCL_CALLS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "runtime/collectives/collective.h"
#include "runtime/collectives/nccl_api.h"
#include "runtime/collectives/route.h"
#include "runtime/operation.h"

namespace xla_gpu {

// The groups of the communicators that `collective` needs, in one form for all
// that can share them. Empty if that of all `size` ranks serves.
std::vector<std::vector<int64_t>> GroupsToSplit(const Collective& collective,
                                                int64_t size);

// One rank's part in a collective, as calls of NCCL.
struct NcclCalls {
  // The library cannot fill memory, so a rank sends itself these.
  static constexpr int64_t kZeroBytes = 2 << 20;

  // As one group of calls. Unless it fails, `comm` may still be in progress.
  absl::Status Issue(const NcclApi& api, cudaStream_t stream,
                     std::span<const DeviceAddress> buffers) const;

  Collective collective;
  CollectiveRoute route;
  int64_t rank = 0;
  // That of the rank's group. That of all ranks if the collective needs no
  // other, or if the rank is alone or in no group.
  ncclComm_t comm = nullptr;
  DeviceAddress zeros = 0;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_COLLECTIVES_NCCL_CALLS_H_
