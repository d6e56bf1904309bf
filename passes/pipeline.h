#ifndef XLA_GPU_PASSES_PIPELINE_H_
#define XLA_GPU_PASSES_PIPELINE_H_

#include <functional>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "hlo/module.h"
#include "passes/pass.h"

namespace xla_gpu {

// Watches a pipeline run. Either member may be empty.
struct PassObserver {
  // After each pass, with the time that it and its verification took.
  std::function<void(std::string_view name, double seconds)> on_phase;
  // After each pass that changed the module.
  std::function<void(std::string_view name, const Module&)> on_change;
};

// Runs `passes` in order, and stops at the first error. After each one that
// changed the module, sorts every computation and verifies the result, so that
// a broken rewrite is an internal error that names its pass.
absl::Status RunPasses(std::span<const Pass> passes, Module& module,
                       PassContext& context, const PassObserver& observer = {});

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_PIPELINE_H_
