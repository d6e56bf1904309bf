#ifndef XLA_GPU_RUNTIME_GPU_GPU_MEMORY_H_
#define XLA_GPU_RUNTIME_GPU_GPU_MEMORY_H_

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "runtime/gpu/gpu_context.h"
#include "runtime/memory_pool.h"
#include "runtime/virtual_memory.h"

namespace xla_gpu {

// The memory of a GPU, or the host's as that GPU pins it.
template <typename Api>
class GpuMemory final : public VirtualMemory {
 public:
  struct Traits {
    int64_t capacity_bytes = 0;
    bool can_map = false;
    int64_t page_bytes = MemoryPool::kPageBytes;
    // The GPU itself, and the peers that get access to all that it maps.
    std::vector<int> users;
    bool is_pinned_host = false;
  };

  GpuMemory(const GpuContext<Api>& context, Traits traits)
      : context_(context), traits_(std::move(traits)) {}

  bool IsOpenTo(int device) const {
    return std::ranges::count(traits_.users, device) != 0;
  }

  int64_t page_bytes() const override { return traits_.page_bytes; }
  int64_t capacity_bytes() const override { return traits_.capacity_bytes; }
  bool can_map() const override { return traits_.can_map; }
  bool can_remap() const override { return Api::kRules.can_remap; }

 private:
  using Pages = Api::PagesHandle;

  absl::StatusOr<DeviceAddress> ReserveRange(int64_t bytes) override {
    typename Api::Pointer address{};
    RETURN_IF_ERROR(context_.Call(&Api::MemAddressReserve, &address, bytes,
                                  /*alignment=*/0, /*hint=*/context_.Pointer(0),
                                  /*flags=*/0));
    return std::bit_cast<DeviceAddress>(address);
  }

  void FreeRange(DeviceAddress address, int64_t bytes) override {
    context_.Release(&Api::MemAddressFree, context_.Pointer(address), bytes);
  }

  absl::StatusOr<uint64_t> CreatePages(int64_t bytes) override {
    const auto properties = context_.api().PageProperties();
    Pages pages{};
    RETURN_IF_ERROR(context_.Call(&Api::MemCreate, &pages, bytes, &properties,
                                  /*flags=*/0));
    return std::bit_cast<uint64_t>(pages);
  }

  void ReleasePages(uint64_t handle, int64_t bytes) override {
    context_.Release(&Api::MemRelease, std::bit_cast<Pages>(handle));
  }

  absl::Status MapPages(DeviceAddress address, int64_t bytes,
                        uint64_t handle) override {
    return context_.Call(&Api::MemMap, context_.Pointer(address), bytes,
                         /*offset=*/0, std::bit_cast<Pages>(handle),
                         /*flags=*/0);
  }

  absl::Status GrantAccess(DeviceAddress address, int64_t bytes) override {
    std::vector<decltype(Api::FullAccess(0))> grants;
    grants.reserve(traits_.users.size());
    for (const int device : traits_.users)
      grants.push_back(Api::FullAccess(device));
    return context_.Call(&Api::MemSetAccess, context_.Pointer(address), bytes,
                         grants.data(), grants.size());
  }

  void UnmapPages(DeviceAddress address, int64_t bytes) override {
    context_.Release(&Api::MemUnmap, context_.Pointer(address), bytes);
  }

  absl::StatusOr<DeviceAddress> AllocateBlock(int64_t bytes) override {
    if (traits_.is_pinned_host) {
      void* pinned = nullptr;
      RETURN_IF_ERROR(context_.Call(&Api::MemHostAlloc, &pinned, bytes,
                                    Api::kPinnedForAllGpus));
      return reinterpret_cast<DeviceAddress>(pinned);
    }
    typename Api::Pointer address{};
    RETURN_IF_ERROR(context_.Call(&Api::MemAlloc, &address, bytes));
    return std::bit_cast<DeviceAddress>(address);
  }

  void FreeBlock(DeviceAddress address, int64_t bytes) override {
    if (traits_.is_pinned_host) {
      return context_.Release(&Api::MemFreeHost,
                              reinterpret_cast<void*>(address));
    }
    context_.Release(&Api::MemFree, context_.Pointer(address));
  }

  const GpuContext<Api>& context_;
  const Traits traits_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_GPU_GPU_MEMORY_H_
