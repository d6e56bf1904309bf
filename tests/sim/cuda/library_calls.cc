// What the stand-ins for libraries call.

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "base/status_macros.h"
#include "tests/sim/common/library_hooks.h"
#include "tests/sim/common/library_run.h"
#include "tests/sim/cuda/capture.h"

namespace xla_gpu::sim {
namespace {

absl::Status LaunchLibraryKernel(Driver& driver, CUstream handle,
                                 LibraryKernel kernel) {
  ASSIGN_OR_RETURN(Context * context, driver.CurrentContext());
  ASSIGN_OR_RETURN(Stream * stream, FindUsableStream(driver, handle));
  RETURN_IF_ERROR(Require(context == stream->context,
                          "the stream is not of the current context.",
                          CUDA_ERROR_INVALID_HANDLE));
  KernelWork work = {
      .priority = stream->priority,
      .library = std::make_shared<LibraryKernel>(std::move(kernel))};
  return Submit(driver, *stream,
                {CU_GRAPH_NODE_TYPE_KERNEL, context, std::move(work)});
}

class CudaLibraryHooks final : public LibraryHooks {
 public:
  // Even after a fault, when a library still has to clean up.
  std::optional<int> CurrentDevice() override {
    std::optional<int> device;
    Inspect([&](Driver& driver) {
      const auto context = driver.contexts.Find(
          ContextStack().empty() ? nullptr : ContextStack().back());
      if (context.ok()) {
        device = (*context)->device;
      } else {
        driver.Report("a library", "no context is current on this thread.");
      }
    });
    return device;
  }

  std::optional<bool> IsCapturing(void* stream) override {
    CUstreamCaptureStatus status{};
    if (cuStreamIsCapturing(static_cast<CUstream>(stream), &status) !=
        CUDA_SUCCESS) {
      return std::nullopt;
    }
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
  }

  bool Launch(void* stream, LibraryKernel kernel) override {
    return Call("cuLaunchKernel", {}, [&](Driver& driver) {
             return LaunchLibraryKernel(driver, static_cast<CUstream>(stream),
                                        std::move(kernel));
           }) == CUDA_SUCCESS;
  }

  std::optional<uint64_t> Allocate(uint64_t bytes) override {
    CUdeviceptr address = 0;
    if (cuMemAlloc(&address, bytes) != CUDA_SUCCESS) return std::nullopt;
    return address;
  }

  bool Free(uint64_t address) override {
    return cuMemFree(address) == CUDA_SUCCESS;
  }

  std::optional<MappingInfo> FindMapping(uint64_t address) override {
    std::optional<MappingInfo> found;
    Inspect([&](Driver& driver) {
      found = DescribeMapping(driver.memory, address);
    });
    return found;
  }

  bool AreDevicesPeers() override {
    bool are_peers = false;
    Inspect(
        [&](Driver& driver) { are_peers = driver.settings.devices_are_peers; });
    return are_peers;
  }

  void Report(std::string_view call, std::string_view rule) override {
    Inspect([&](Driver& driver) { driver.Report(call, rule); });
  }
};

}  // namespace

extern "C" LibraryHooks* XlaGpuSimLibraryHooks() {
  static CudaLibraryHooks hooks;
  return &hooks;
}

}  // namespace xla_gpu::sim
