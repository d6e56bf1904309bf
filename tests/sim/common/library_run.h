#ifndef XLA_GPU_TESTS_SIM_COMMON_LIBRARY_RUN_H_
#define XLA_GPU_TESTS_SIM_COMMON_LIBRARY_RUN_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "tests/sim/common/address_space.h"
#include "tests/sim/common/library_hooks.h"
#include "tests/sim/common/work_queue.h"

namespace xla_gpu::sim {

std::optional<MappingInfo> DescribeMapping(const AddressSpace& memory,
                                           uint64_t address);

// One launch of a library kernel.
class LibraryRun final : public KernelContext {
 public:
  struct Place {
    const AddressSpace* memory = nullptr;
    int device = 0;
    Ticket ticket = 0;
    bool is_most_urgent = false;
    bool tracks_writes = true;
  };

  LibraryRun(std::shared_ptr<const LibraryKernel> kernel, const Place& place)
      : kernel_(std::move(kernel)), place_(place) {}

  // An access out of bounds is `OutOfRange`.
  absl::StatusOr<Progress> Resume();

  absl::StatusOr<DeviceBytes> Read(uint64_t address,
                                   uint64_t bytes) const override;
  absl::Status Write(uint64_t address, const DeviceBytes& bytes) override;
  std::optional<MappingInfo> FindMapping(uint64_t address) const override {
    return DescribeMapping(*place_.memory, address);
  }
  bool is_most_urgent() const override { return place_.is_most_urgent; }

 private:
  // `flags` is null where writes are not tracked.
  using Visitor = absl::FunctionRef<void(uint64_t offset, uint64_t size,
                                         std::byte* values, uint8_t* flags)>;
  absl::Status ForEachPart(uint64_t address, uint64_t bytes, bool writes,
                           Visitor visit) const;
  absl::StatusOr<bool> RunOrAsk();

  std::shared_ptr<const LibraryKernel> kernel_;
  Place place_;
  bool has_started_ = false;
};

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_COMMON_LIBRARY_RUN_H_
