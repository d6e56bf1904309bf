#ifndef XLA_GPU_TESTS_SIM_COMMON_LIBRARY_HOOKS_H_
#define XLA_GPU_TESTS_SIM_COMMON_LIBRARY_HOOKS_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tests/sim/common/ask_stand_in.h"

// What the stand-in for a vendor's library asks of a stand-in driver. Its
// kernels are native functions.

namespace xla_gpu::sim {

struct DeviceBytes {
  std::vector<std::byte> values;
  // For each byte, 0 if nothing has written it. Empty stands for all 1.
  std::vector<uint8_t> is_written;
};

struct MappingInfo {
  int device = 0;  // Negative for pinned host memory.
  bool is_virtual = false;
  uint64_t serial = 0;   // Changes when the address is mapped anew.
  uint32_t readers = 0;  // One bit for each device.
};

// What a running library kernel can reach. It must not call the driver.
class KernelContext {
 public:
  // These are checked as any kernel's accesses are. A range may span mappings.
  virtual absl::StatusOr<DeviceBytes> Read(uint64_t address,
                                           uint64_t bytes) const = 0;
  virtual absl::Status Write(uint64_t address, const DeviceBytes& bytes) = 0;
  virtual std::optional<MappingInfo> FindMapping(uint64_t address) const = 0;

  // Whether the priority that takes effect is the device's highest.
  virtual bool is_most_urgent() const = 0;

 protected:
  ~KernelContext() = default;
};

// An error from it is reported, and is a fault of the device. Its functions
// last for as long as any graph or queued launch holds the kernel.
struct LibraryKernel {
  bool waits_for_peers() const { return has_ended != nullptr; }

  std::string name;
  std::function<absl::Status(KernelContext&)> run;
  // Only for a kernel that waits for other devices, which no conditional body
  // may hold. After `run`, it is asked until it says that the kernel has ended.
  std::function<absl::StatusOr<bool>(KernelContext&)> has_ended;
};

// Thread-safe. A `stream` is the driver's handle.
class LibraryHooks {
 public:
  // These return false or nothing, and report why, where the driver would
  // refuse, as it does when no device is selected on this thread.
  virtual std::optional<int> CurrentDevice() = 0;
  virtual std::optional<bool> IsCapturing(void* stream) = 0;
  // Queues `kernel`, or captures it as a kernel node of the stream's priority.
  virtual bool Launch(void* stream, LibraryKernel kernel) = 0;
  // On the current device. Like the driver's own calls, these spoil a capture.
  virtual std::optional<uint64_t> Allocate(uint64_t bytes) = 0;
  virtual bool Free(uint64_t address) = 0;

  virtual std::optional<MappingInfo> FindMapping(uint64_t address) = 0;
  virtual bool AreDevicesPeers() = 0;
  // Adds a breach of the library's rules to the driver's reports.
  virtual void Report(std::string_view call, std::string_view rule) = 0;

 protected:
  ~LibraryHooks() = default;
};

// Null unless `driver`, such as "libcuda.so.1", is a stand-in.
inline LibraryHooks* FindLibraryHooks(const char* driver) {
  return AskStandIn<LibraryHooks>(driver, "XlaGpuSimLibraryHooks");
}

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_COMMON_LIBRARY_HOOKS_H_
