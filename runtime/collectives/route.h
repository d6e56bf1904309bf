#ifndef XLA_GPU_RUNTIME_COLLECTIVES_ROUTE_H_
#define XLA_GPU_RUNTIME_COLLECTIVES_ROUTE_H_

#include <cstdint>
#include <vector>

#include "runtime/collectives/collective.h"

namespace xla_gpu {

// One rank's part in a collective. Its lists are in the order of the pieces.
struct CollectiveRoute {
  static constexpr int64_t kNoGroup = -1;

  int64_t group = kNoGroup;  // A permute has none.
  int64_t position = 0;
  std::vector<int64_t> targets;
  std::vector<int64_t> sources;  // With none, the results are zeros.
};

CollectiveRoute RouteOf(const Collective& collective, int64_t rank);

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_COLLECTIVES_ROUTE_H_
