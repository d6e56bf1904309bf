#ifndef XLA_GPU_TARGET_CONTRACTION_CHECKS_H_
#define XLA_GPU_TARGET_CONTRACTION_CHECKS_H_

#include <string>

#include "absl/status/status.h"
#include "base/kernel_problem.h"
#include "target/lowering_config.h"
#include "target/target.h"

// What the contraction kernel can do on a target. An error gives the numbers
// and the remedy, and the caller adds the place.

namespace xla_gpu {

// Whether `name` is `kNoIntrinsic`, or an intrinsic of `target` that fits.
absl::Status CheckIntrinsic(const KernelProblem& problem,
                            const std::string& name, const Target& target);

// `config` is complete, and its intrinsic has passed that check.
absl::Status CheckContractionConfig(const KernelProblem& problem,
                                    const LoweringConfig& config,
                                    const Target& target);

}  // namespace xla_gpu

#endif  // XLA_GPU_TARGET_CONTRACTION_CHECKS_H_
