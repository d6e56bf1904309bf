#ifndef XLA_GPU_TARGET_CONTRACTION_CONFIG_H_
#define XLA_GPU_TARGET_CONTRACTION_CONFIG_H_

#include <vector>

#include "absl/status/statusor.h"
#include "base/kernel_problem.h"
#include "target/lowering_config.h"
#include "target/target.h"

// Chooses configs for the contraction kernel.

namespace xla_gpu {

// Fills in what `config` leaves open. If the target cannot run the outcome, the
// error gives the numbers and the remedy, and the caller adds the place. An
// empty `config` always succeeds.
absl::StatusOr<LoweringConfig> CompleteContractionConfig(
    const KernelProblem& problem, LoweringConfig config, const Target& target);

// The complete configs that are worth timing, the compiler's own choice first.
std::vector<LoweringConfig> ContractionCandidates(const KernelProblem& problem,
                                                  const Target& target);

}  // namespace xla_gpu

#endif  // XLA_GPU_TARGET_CONTRACTION_CONFIG_H_
