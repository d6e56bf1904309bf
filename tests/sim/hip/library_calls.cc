// What the stand-ins for libraries call.

#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "base/status_macros.h"
#include "tests/sim/common/library_hooks.h"
#include "tests/sim/common/library_run.h"
#include "tests/sim/hip/launch.h"
#include "tests/sim/hip/library.h"

namespace xla_gpu::sim::hip {
namespace {

class HipLibraryHooks final : public LibraryHooks {
 public:
  std::optional<int> CurrentDevice() override { return hip::CurrentDevice(); }

  std::optional<bool> IsCapturing(void* stream) override {
    hipStreamCaptureStatus status{};
    if (hipStreamIsCapturing(static_cast<hipStream_t>(stream), &status) !=
        hipSuccess) {
      return std::nullopt;
    }
    return status != hipStreamCaptureStatusNone;
  }

  bool Launch(void* handle, LibraryKernel kernel) override {
    const hip::Launch launch = {
        .run = {kernel.name},
        .library = std::make_shared<LibraryKernel>(std::move(kernel))};
    return Call("hipLaunchKernel", [&](Library& hip) -> absl::Status {
             ASSIGN_OR_RETURN(
                 Stream * stream,
                 hip.FindAnyStream(static_cast<hipStream_t>(handle)));
             return Submit(hip, *stream, launch);
           }) == hipSuccess;
  }

  std::optional<uint64_t> Allocate(uint64_t bytes) override {
    void* start = nullptr;
    if (hipMalloc(&start, bytes) != hipSuccess) return std::nullopt;
    return std::bit_cast<uint64_t>(start);
  }

  bool Free(uint64_t address) override {
    return hipFree(std::bit_cast<void*>(address)) == hipSuccess;
  }

  std::optional<MappingInfo> FindMapping(uint64_t address) override {
    std::optional<MappingInfo> found;
    Inspect(
        [&](Library& hip) { found = DescribeMapping(hip.memory, address); });
    return found;
  }

  bool AreDevicesPeers() override { return true; }

  void Report(std::string_view call, std::string_view rule) override {
    Inspect([&](Library& hip) { hip.Report(call, rule); });
  }
};

}  // namespace

extern "C" LibraryHooks* XlaGpuSimLibraryHooks() {
  static HipLibraryHooks hooks;
  return &hooks;
}

}  // namespace xla_gpu::sim::hip
