#include "passes/pipeline.h"

#include <chrono>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hlo/verifier.h"

namespace xla_gpu {
namespace {

absl::Status SortAndVerify(Module& module) {
  for (Computation* computation : module.Computations()) {
    if (!computation->SortTopologically()) {
      return absl::InternalError(
          absl::StrCat("%", computation->name(), " has a cycle"));
    }
  }
  return Verify(module);
}

// A valid program at a limit may need more: a complex array, for one, gains a
// dimension. That is no fault of the pass.
absl::Status CheckLimits(const Module& module, const Pass& pass) {
  for (const Computation* computation : module.Computations()) {
    for (const Instruction* x : computation->instructions()) {
      if (x->shape().IsWithinLimits()) continue;
      return ErrorAt(
          *x, absl::StrCat(
                  "for this, the pass '", pass.name,
                  "' needs an array past the limits of ", Shape::kMaxRank,
                  " dimensions and ", Shape::kMaxBytes,
                  " bytes. Merge some dimensions, or use smaller arrays."));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RunPasses(std::span<const Pass> passes, Module& module,
                       PassContext& context, const PassObserver& observer) {
  using Clock = std::chrono::steady_clock;
  for (const Pass& pass : passes) {
    const Clock::time_point start = Clock::now();
    ASSIGN_OR_RETURN(const bool changed, pass.run(module, context));
    if (changed) {
      if (const absl::Status status = SortAndVerify(module); !status.ok()) {
        RETURN_IF_ERROR(CheckLimits(module, pass));
        return absl::InternalError(absl::StrCat(
            "internal error: the pass '", pass.name,
            "' left an invalid module. Please report this with the input.\n",
            status.message()));
      }
    }
    if (observer.on_phase) {
      observer.on_phase(
          pass.name,
          std::chrono::duration<double>(Clock::now() - start).count());
    }
    if (changed && observer.on_change) observer.on_change(pass.name, module);
  }
  return absl::OkStatus();
}

}  // namespace xla_gpu
