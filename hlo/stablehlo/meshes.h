#ifndef XLA_GPU_HLO_STABLEHLO_MESHES_H_
#define XLA_GPU_HLO_STABLEHLO_MESHES_H_

#include <set>
#include <string_view>
#include <unordered_map>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "hlo/sharding/sharding.h"
#include "hlo/stablehlo/program.h"

namespace xla_gpu::stablehlo {

// The axes over which the code in question is written for each device.
using ManualAxes = std::set<std::string_view>;

// A sharding, and the dimensions that the compiler may divide further.
struct OpenSharding {
  Sharding sharding;
  Dims open;
};

// The meshes that a module declares, on which its shardings name axes.
class Meshes {
 public:
  void Declare(const Operation& mesh);

  // `attribute` is one of Shardy's shardings, or a string of HLO's, for a value
  // that is a tile already along the axes in `manual`.
  absl::StatusOr<OpenSharding> Read(const Attribute& attribute,
                                    const ManualAxes& manual) const;

 private:
  std::unordered_map<std::string_view, const Attribute*> by_name_;
};

}  // namespace xla_gpu::stablehlo

#endif  // XLA_GPU_HLO_STABLEHLO_MESHES_H_
