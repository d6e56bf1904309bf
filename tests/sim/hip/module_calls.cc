// The entry points for modules and their kernels.

#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "base/status_macros.h"
#include "tests/sim/hip/code_object.h"
#include "tests/sim/hip/launch.h"
#include "tests/sim/hip/library.h"

namespace xla_gpu::sim::hip {

extern "C" {

hipError_t hipModuleLoadData(hipModule_t* handle, const void* image) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(auto kernels,
                     ReadCodeObject(image, hip.settings.architecture));
    *handle = hip.modules.Add(
        std::make_shared<Module>(CurrentDevice(), std::move(kernels)));
    return absl::OkStatus();
  });
}

hipError_t hipModuleUnload(hipModule_t handle) {
  return FinishingCall(__func__, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(const auto module, hip.modules.Find(handle));
    RETURN_IF_ERROR(Require(!hip.IsBusy(module->uses),
                            "wait for the launches of a module's kernels."));
    for (const auto& [name, function] : module->functions) {
      RETURN_IF_ERROR(hip.functions.Remove(function));
    }
    return hip.modules.Remove(handle);
  });
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t handle,
                                const char* name) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(const auto module, hip.modules.Find(handle));
    if (!module->kernels.contains(name)) return absl::NotFoundError(name);
    hipFunction_t& known = module->functions[name];
    if (known == nullptr) {
      known = hip.functions.Add(std::make_shared<Function>(handle, name));
    }
    *function = known;
    return absl::OkStatus();
  });
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x,
                                 unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared_bytes,
                                 hipStream_t handle, void** arguments,
                                 void** extra) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(Stream * stream, hip.FindAnyStream(handle));
    ASSIGN_OR_RETURN(const Launch launch,
                     ReadLaunch(hip, {dim3(block_x, block_y, block_z), extra,
                                      function, dim3(grid_x, grid_y, grid_z),
                                      arguments, shared_bytes}));
    return Submit(hip, *stream, launch);
  });
}

}  // extern "C"
}  // namespace xla_gpu::sim::hip
