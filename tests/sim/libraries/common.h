#ifndef XLA_GPU_TESTS_SIM_LIBRARIES_COMMON_H_
#define XLA_GPU_TESTS_SIM_LIBRARIES_COMMON_H_

#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/element_type.h"
#include "tests/sim/common/library_hooks.h"
#include "tests/sim/libraries/counts.h"

// What both stand-ins are made of. Each has a copy of its own.

namespace xla_gpu::sim {

// Null if the driver is a real one.
LibraryHooks* Driver();
LibraryCounts& Counts();
bool IsToldToBe(const char* variable, std::string_view mode);

// Reports the broken `rule`, and returns `status`.
template <typename Status>
Status Breach(std::string_view call, std::string_view rule, Status status) {
  Driver()->Report(call, rule);
  return status;
}

// Allocates and frees, as setting up and planning may, which spoils a capture.
bool TouchDeviceMemory();

// Does what making a handle does, and returns its device. Nothing if the driver
// refuses or is a real one, or if `mode_variable` says "missing".
std::optional<int> SetUpHandle(const char* mode_variable);

// The objects of one kind that a caller holds. Thread-safe.
template <typename T>
class Registry {
 public:
  T* Make() {
    const std::lock_guard lock(mutex_);
    ++Counts().live_objects;
    return *live_.insert(new T).first;
  }
  // Null unless it is live.
  T* Find(void* handle) {
    const std::lock_guard lock(mutex_);
    T* object = static_cast<T*>(handle);
    return live_.contains(object) ? object : nullptr;
  }
  bool Destroy(void* handle) {
    const std::lock_guard lock(mutex_);
    if (live_.erase(static_cast<T*>(handle)) == 0) return false;
    --Counts().live_objects;
    delete static_cast<T*>(handle);
    return true;
  }

 private:
  std::mutex mutex_;
  std::unordered_set<T*> live_;
};

// Never destroyed, since clients may be closed while the process exits.
template <typename T>
Registry<T>& Live() {
  static auto* const registry = new Registry<T>;
  return *registry;
}

// Adjacent elements. It is an error to read one that nothing has written.
absl::StatusOr<std::vector<double>> ReadElements(const KernelContext& context,
                                                 uint64_t address,
                                                 ElementType type,
                                                 int64_t count);
// Integers wrap, and FP8 saturates.
absl::Status WriteElements(KernelContext& context, uint64_t address,
                           ElementType type, std::span<const double> values);
// Leaves the bytes as if nothing had written them.
absl::Status Clobber(KernelContext& context, uint64_t address, uint64_t bytes);

double RoundedToTf32(double value);

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_LIBRARIES_COMMON_H_
