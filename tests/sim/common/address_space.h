#ifndef XLA_GPU_TESTS_SIM_COMMON_ADDRESS_SPACE_H_
#define XLA_GPU_TESTS_SIM_COMMON_ADDRESS_SPACE_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tests/sim/common/handle_table.h"

namespace xla_gpu::sim {

// Physical memory. The host commits it only as it is touched.
struct Pages {
  static constexpr int kHost = -1;

  int device = kHost;
  uint64_t size = 0;
  std::byte* bytes = nullptr;
  uint8_t* is_written = nullptr;  // For each byte, 0 or 1.
};

// Addresses with the whole of some pages behind them.
struct MappedRange {
  enum class Kind { kAllocated, kPinned, kVirtual };

  Kind kind = Kind::kAllocated;
  uint64_t address = 0;
  std::shared_ptr<Pages> pages;
  uint64_t serial = 0;  // Higher for each later mapping.
  // One bit for each device.
  uint32_t readers = 0;
  uint32_t writers = 0;
  // The `time` at which a virtual mapping was first made accessible.
  uint64_t granted_at = 0;

  uint64_t end() const { return address + pages->size; }
  bool IsReadableBy(int device) const { return (readers >> device & 1) != 0; }
  bool IsWritableBy(int device) const { return (writers >> device & 1) != 0; }
};

// Why work of `device` may not touch `range`, which may be null; null if it
// may. `queued_at` is on the clock of `granted_at`.
const char* WhyDenied(const MappedRange* range, int device, uint64_t queued_at,
                      bool writes);

// The memory of all devices, and the rules of virtual memory management. A
// breach is `InvalidArgument`, and a full device is `ResourceExhausted`. Freed
// addresses are handed out again, as real drivers do. Not thread-safe.
class AddressSpace {
 public:
  static constexpr int kMostDevices = 32;

  // Device addresses are not canonical, so the host faults on them.
  static bool IsDeviceAddress(uint64_t address) {
    return address >= kFirstAddress && address < 2 * kFirstAddress;
  }

  AddressSpace(int devices, uint64_t capacity_bytes, uint64_t granularity);
  AddressSpace(const AddressSpace&) = delete;

  uint64_t granularity() const { return granularity_; }
  uint64_t free_bytes(int device) const { return free_bytes_[device]; }

  // On `Pages::kHost` the memory is pinned, and has one address for everyone.
  absl::StatusOr<uint64_t> Allocate(int device, uint64_t bytes);
  absl::Status Free(uint64_t address, MappedRange::Kind kind);

  absl::StatusOr<uint64_t> Reserve(uint64_t bytes, uint64_t alignment);
  absl::Status FreeReservation(uint64_t address, uint64_t bytes);
  absl::StatusOr<uint64_t> Create(int device, uint64_t bytes);
  absl::Status Release(uint64_t handle);
  absl::Status Map(uint64_t address, uint64_t bytes, uint64_t offset,
                   uint64_t handle);
  absl::Status Unmap(uint64_t address, uint64_t bytes);
  absl::Status SetAccess(uint64_t address, uint64_t bytes, int device,
                         bool can_read, bool can_write, uint64_t time);

  // Null if nothing is mapped there.
  const MappedRange* Find(uint64_t address) const;
  // The mappings that hold a range, in order; none unless they hold all of it.
  std::vector<const MappedRange*> Cover(uint64_t address, uint64_t bytes) const;

  // Adds to `counts`, by kind.
  void CountResources(std::map<std::string, int64_t>& counts) const;

 private:
  static constexpr uint64_t kFirstAddress = uint64_t{1} << 48;

  struct Claim {
    uint64_t bytes = 0;
    bool is_reservation = false;
  };

  absl::StatusOr<std::shared_ptr<Pages>> NewPages(int device, uint64_t bytes);
  absl::StatusOr<uint64_t> ClaimAddresses(Claim claim, uint64_t alignment);
  absl::Status CheckGranular(const char* what, uint64_t value) const;
  absl::StatusOr<std::vector<const MappedRange*>> WholeMappings(
      uint64_t address, uint64_t bytes) const;
  bool IsPartlyMapped(uint64_t address, uint64_t bytes) const;

  const uint64_t granularity_;
  std::vector<uint64_t> free_bytes_;  // Outlives the pages, which add to it.
  std::map<uint64_t, Claim> claims_;
  HandleTable<uint64_t, Pages> handles_;
  std::map<uint64_t, MappedRange> mappings_;
  uint64_t last_serial_ = 0;
};

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_COMMON_ADDRESS_SPACE_H_
