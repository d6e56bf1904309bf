#ifndef XLA_GPU_TESTS_SIM_COMMON_HANDLE_TABLE_H_
#define XLA_GPU_TESTS_SIM_COMMON_HANDLE_TABLE_H_

#include <atomic>
#include <bit>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"

namespace xla_gpu::sim {

// Never the same twice, so that a stale handle, or one of another kind, is
// always recognised. Above the small values that drivers give meanings to.
inline uint64_t NewHandle() {
  static std::atomic<uint64_t> next = 0x1000;
  return next += 0x10;
}

// The live objects of one kind. `Handle` is a pointer or integer of 64 bits.
template <typename Handle, typename Object>
class HandleTable {
 public:
  // `unknown` is the answer for a handle that is not in the table.
  explicit HandleTable(absl::Status unknown) : unknown_(std::move(unknown)) {}

  Handle Add(std::shared_ptr<Object> object) {
    const auto handle = std::bit_cast<Handle>(NewHandle());
    objects_.emplace(handle, std::move(object));
    return handle;
  }

  absl::StatusOr<std::shared_ptr<Object>> Find(Handle handle) const {
    const auto found = objects_.find(handle);
    if (found == objects_.end()) return unknown_;
    return found->second;
  }

  absl::Status Remove(Handle handle) {
    return objects_.erase(handle) == 0 ? unknown_ : absl::OkStatus();
  }

  int64_t size() const { return objects_.size(); }

 private:
  absl::Status unknown_;
  std::map<Handle, std::shared_ptr<Object>> objects_;
};

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_COMMON_HANDLE_TABLE_H_
