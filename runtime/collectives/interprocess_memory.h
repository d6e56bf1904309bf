#ifndef XLA_GPU_RUNTIME_COLLECTIVES_INTERPROCESS_MEMORY_H_
#define XLA_GPU_RUNTIME_COLLECTIVES_INTERPROCESS_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace xla_gpu {

// Zeroed memory that the processes of one user on one machine can map. No file
// system holds it, so it goes with its last user, however that ends.
class InterprocessMemory {
 public:
  static absl::StatusOr<std::unique_ptr<InterprocessMemory>> Create(
      int64_t bytes);
  // The object that gave `locator` must still be alive.
  static absl::StatusOr<std::unique_ptr<InterprocessMemory>> Open(
      std::string_view locator, int64_t bytes);
  ~InterprocessMemory();

  std::byte* data() const { return data_; }
  // For one that was created.
  std::string Locator() const;

  // Holds a numbered mark for as long as this process has the memory. Returns
  // false if the system cannot.
  bool Hold(int64_t mark) const;
  // Whether it is held. Only for marks of other processes.
  bool IsHeld(int64_t mark) const;

 private:
  InterprocessMemory(int descriptor, int64_t bytes)
      : descriptor_(descriptor), bytes_(bytes) {}

  absl::Status Map();

  const int descriptor_;
  const int64_t bytes_;
  std::string name_;
  std::byte* data_ = nullptr;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_COLLECTIVES_INTERPROCESS_MEMORY_H_
