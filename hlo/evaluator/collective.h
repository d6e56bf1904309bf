#ifndef XLA_GPU_HLO_EVALUATOR_COLLECTIVE_H_
#define XLA_GPU_HLO_EVALUATOR_COLLECTIVE_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "hlo/evaluator/operations.h"
#include "hlo/module.h"

namespace xla_gpu::evaluator {

// The operands of each member of a group.
using Contributions = std::vector<std::vector<Literal>>;

// One of the devices on which a module is being evaluated.
class Device {
 public:
  virtual ~Device() = default;

  virtual int64_t rank() const = 0;
  // Waits until all of `group`, which has this device, reach a collective.
  virtual absl::StatusOr<Contributions> Meet(const Instruction& op,
                                             const Dims& group,
                                             Values operands) = 0;
};

// In these, `device` may be null if the module has only one.

// A collective; or for its start, what the done will give.
absl::StatusOr<Literal> Collective(const Instruction& op, Values operands,
                                   Device* device);
absl::StatusOr<Literal> DeviceId(const Instruction& op, const Device* device);
absl::StatusOr<Literal> CallEntry(const Module& module, Values arguments,
                                  Device* device);

}  // namespace xla_gpu::evaluator

#endif  // XLA_GPU_HLO_EVALUATOR_COLLECTIVE_H_
