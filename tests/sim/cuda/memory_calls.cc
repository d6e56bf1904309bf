// The entry points that allocate, map, copy and fill memory.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "tests/sim/common/rules.h"
#include "tests/sim/cuda/capture.h"

namespace xla_gpu::sim {
namespace {

using Kind = MappedRange::Kind;

// In place of a stream, for the entry points that take none.
constexpr std::nullopt_t kSynchronous = std::nullopt;

struct End {
  CUmemorytype type;
  uint64_t address;
};

End OnHost(const void* pointer) {
  return {CU_MEMORYTYPE_HOST, reinterpret_cast<uintptr_t>(pointer)};
}
End OnDevice(CUdeviceptr address) { return {CU_MEMORYTYPE_DEVICE, address}; }
End Anywhere(CUdeviceptr address) { return {CU_MEMORYTYPE_UNIFIED, address}; }

absl::StatusOr<Stream*> StreamFor(Driver& driver, std::optional<CUstream> on) {
  RETURN_IF_ERROR(driver.CurrentContext().status());
  if (on == kSynchronous) RETURN_IF_ERROR(CheckNoCapture(driver));
  return FindUsableStream(driver, on.value_or(nullptr));
}

// The host waits only where the driver promises to: for a copy into pageable
// memory, and for a synchronous one that touches pinned memory. Pageable
// sources are staged, so even a synchronous upload may not have arrived.
absl::Status SubmitCopy(Driver& driver, Stream& stream, Work work,
                        bool is_synchronous) {
  auto& copy = std::get<CopyWork>(work.details);
  const bool is_captured = stream.point.capture != nullptr;
  const bool touches_pinned =
      copy.to.kind == Kind::kPinned || copy.from.kind == Kind::kPinned;
  const bool waits = !is_captured && (copy.to.is_pageable() ||
                                      (is_synchronous && touches_pinned));
  if (copy.from.is_pageable() && !is_captured && !waits) {
    const auto* from = reinterpret_cast<const std::byte*>(copy.from.address);
    copy.staged =
        std::make_shared<std::vector<std::byte>>(from, from + copy.bytes);
  }
  RETURN_IF_ERROR(Submit(driver, stream, std::move(work)));
  if (waits) driver.queue.Finish({stream.last});
  return stream.context->Check();
}

CUresult Copy(const char* symbol, End to, End from, size_t bytes,
              std::optional<CUstream> on) {
  return Call(symbol, {}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(Stream * stream, StreamFor(driver, on));
    if (bytes == 0) return absl::OkStatus();
    const CUDA_MEMCPY3D copy = {
        .srcMemoryType = from.type,
        .srcHost = reinterpret_cast<void*>(from.address),
        .srcDevice = from.address,
        .dstMemoryType = to.type,
        .dstHost = reinterpret_cast<void*>(to.address),
        .dstDevice = to.address,
        .WidthInBytes = bytes,
        .Height = 1,
        .Depth = 1};
    ASSIGN_OR_RETURN(Work work, DescribeCopy(driver, stream->context, copy));
    return SubmitCopy(driver, *stream, std::move(work), on == kSynchronous);
  });
}

template <typename Element>
CUDA_MEMSET_NODE_PARAMS Row(CUdeviceptr to, Element value, size_t count) {
  return {to, /*pitch=*/0, value, sizeof value, count, /*height=*/1};
}

CUresult Fill(const char* symbol, const CUDA_MEMSET_NODE_PARAMS& fill,
              std::optional<CUstream> on) {
  return Call(symbol, {}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(Stream * stream, StreamFor(driver, on));
    if (fill.width == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(Work work, DescribeFill(driver, stream->context, fill));
    const bool waits =
        on == kSynchronous &&
        std::get<FillWork>(work.details).to.kind == Kind::kPinned;
    RETURN_IF_ERROR(Submit(driver, *stream, std::move(work)));
    if (waits) driver.queue.Finish({stream->last});
    return stream->context->Check();
  });
}

CUresult AllocatePinned(const char* symbol, void** pointer, size_t bytes) {
  return Call(symbol, {pointer}, [&](Driver& driver) -> absl::Status {
    RETURN_IF_ERROR(driver.CurrentContext().status());
    RETURN_IF_ERROR(CheckNoCapture(driver));
    ASSIGN_OR_RETURN(const uint64_t address,
                     driver.memory.Allocate(Pages::kHost, bytes));
    *pointer = reinterpret_cast<void*>(address);
    return absl::OkStatus();
  });
}

// Unlike unmapping, this waits for the device.
CUresult Free(const char* symbol, uint64_t address, Kind kind) {
  return ReleasingCall(symbol, [&](Driver& driver) {
    if (address == 0) return absl::OkStatus();
    RETURN_IF_ERROR(CheckNoCapture(driver));
    const MappedRange* range = driver.memory.Find(address);
    const uint32_t readers = range == nullptr ? 0 : range->readers;
    // A copy, since other threads may add contexts during a wait.
    for (const auto& context : std::vector(driver.all_contexts)) {
      if ((readers >> context->device & 1) != 0) {
        driver.queue.FinishAllOf(context.get());
      }
    }
    RETURN_IF_ERROR(driver.memory.Free(address, kind));
    for (const auto& context : driver.all_contexts) {
      context->allocations.erase(address);
    }
    return absl::OkStatus();
  });
}

absl::Status CheckLocation(const Driver& driver,
                           const CUmemLocation& location) {
  RETURN_IF_ERROR(Require(location.type == CU_MEM_LOCATION_TYPE_DEVICE,
                          "the location must be a device."));
  return driver.CheckDevice(location.id);
}

absl::Status CheckProperties(const Driver& driver,
                             const CUmemAllocationProp& properties) {
  RETURN_IF_ERROR(Require(driver.settings.has_virtual_memory,
                          "the device has no virtual memory management.",
                          CUDA_ERROR_NOT_SUPPORTED));
  RETURN_IF_ERROR(Require(properties.type == CU_MEM_ALLOCATION_TYPE_PINNED,
                          "the type must be CU_MEM_ALLOCATION_TYPE_PINNED."));
  return CheckLocation(driver, properties.location);
}

}  // namespace

extern "C" {

CUresult cuMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  return Call(__func__, {}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const Context* context, driver.CurrentContext());
    if (free_bytes != nullptr) {
      *free_bytes = driver.memory.free_bytes(context->device);
    }
    if (total_bytes != nullptr) *total_bytes = driver.settings.memory_bytes;
    return absl::OkStatus();
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return Call(__func__, {address}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(Context * context, driver.CurrentContext());
    RETURN_IF_ERROR(CheckNoCapture(driver));
    ASSIGN_OR_RETURN(*address, driver.memory.Allocate(context->device, bytes));
    context->allocations.insert(*address);
    return absl::OkStatus();
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return Free(__func__, address, Kind::kAllocated);
}

CUresult cuMemAllocHost(void** pointer, size_t bytes) {
  return AllocatePinned(__func__, pointer, bytes);
}

CUresult cuMemHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return AllocatePinned(__func__, pointer, bytes);
}

CUresult cuMemFreeHost(void* pointer) {
  return Free(__func__, OnHost(pointer).address, Kind::kPinned);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* pointer,
                                   unsigned flags) {
  return Call(__func__, {address}, [&](Driver& driver) {
    RETURN_IF_ERROR(CheckNoFlags(flags));
    *address = OnHost(pointer).address;
    const MappedRange* range = driver.memory.Find(*address);
    return Require(range != nullptr && range->kind == Kind::kPinned,
                   "the host memory is not pinned.");
  });
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return Copy(__func__, Anywhere(to), Anywhere(from), bytes, kSynchronous);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  return Copy(__func__, OnDevice(to), OnHost(from), bytes, kSynchronous);
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  return Copy(__func__, OnHost(to), OnDevice(from), bytes, kSynchronous);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return Copy(__func__, OnDevice(to), OnDevice(from), bytes, kSynchronous);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                       CUstream stream) {
  return Copy(__func__, Anywhere(to), Anywhere(from), bytes, stream);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes,
                           CUstream stream) {
  return Copy(__func__, OnDevice(to), OnHost(from), bytes, stream);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes,
                           CUstream stream) {
  return Copy(__func__, OnHost(to), OnDevice(from), bytes, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                           CUstream stream) {
  return Copy(__func__, OnDevice(to), OnDevice(from), bytes, stream);
}

CUresult cuMemsetD8(CUdeviceptr to, uint8_t value, size_t count) {
  return Fill(__func__, Row(to, value, count), kSynchronous);
}

CUresult cuMemsetD16(CUdeviceptr to, uint16_t value, size_t count) {
  return Fill(__func__, Row(to, value, count), kSynchronous);
}

CUresult cuMemsetD32(CUdeviceptr to, uint32_t value, size_t count) {
  return Fill(__func__, Row(to, value, count), kSynchronous);
}

CUresult cuMemsetD8Async(CUdeviceptr to, uint8_t value, size_t count,
                         CUstream stream) {
  return Fill(__func__, Row(to, value, count), stream);
}

CUresult cuMemsetD16Async(CUdeviceptr to, uint16_t value, size_t count,
                          CUstream stream) {
  return Fill(__func__, Row(to, value, count), stream);
}

CUresult cuMemsetD32Async(CUdeviceptr to, uint32_t value, size_t count,
                          CUstream stream) {
  return Fill(__func__, Row(to, value, count), stream);
}

CUresult cuMemGetAllocationGranularity(size_t* granularity,
                                       const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags kind) {
  return Call(__func__, {granularity, properties}, [&](Driver& driver) {
    *granularity = driver.memory.granularity();
    return CheckProperties(driver, *properties);
  });
}

// The address asked for is only a hint, and is never followed.
CUresult cuMemAddressReserve(CUdeviceptr* address, size_t bytes,
                             size_t alignment, CUdeviceptr hint,
                             unsigned long long flags) {
  return Call(__func__, {address}, [&](Driver& driver) -> absl::Status {
    RETURN_IF_ERROR(CheckNoFlags(flags));
    ASSIGN_OR_RETURN(*address, driver.memory.Reserve(bytes, alignment));
    return absl::OkStatus();
  });
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes) {
  return ReleasingCall(__func__, [&](Driver& driver) {
    return driver.memory.FreeReservation(address, bytes);
  });
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes,
                     const CUmemAllocationProp* properties,
                     unsigned long long flags) {
  return Call(
      __func__, {handle, properties}, [&](Driver& driver) -> absl::Status {
        RETURN_IF_ERROR(CheckNoFlags(flags));
        RETURN_IF_ERROR(CheckProperties(driver, *properties));
        RETURN_IF_ERROR(CheckNoCapture(driver));
        ASSIGN_OR_RETURN(*handle,
                         driver.memory.Create(properties->location.id, bytes));
        return absl::OkStatus();
      });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return ReleasingCall(
      __func__, [&](Driver& driver) { return driver.memory.Release(handle); });
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
  return Call(__func__, {}, [&](Driver& driver) {
    RETURN_IF_ERROR(CheckNoFlags(flags));
    return driver.memory.Map(address, bytes, offset, handle);
  });
}

// Waits for nothing, so queued work that needs the memory will fault.
CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
  return ReleasingCall(__func__, [&](Driver& driver) {
    return driver.memory.Unmap(address, bytes);
  });
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes,
                        const CUmemAccessDesc* grants, size_t count) {
  return Call(__func__, {grants}, [&](Driver& driver) {
    for (const auto& [location, flags] : std::span(grants, count)) {
      RETURN_IF_ERROR(CheckLocation(driver, location));
      const MappedRange* range = driver.memory.Find(address);
      RETURN_IF_ERROR(Require(
          range == nullptr || range->pages->device == location.id ||
              driver.settings.devices_are_peers,
          "only a peer can be given access.", CUDA_ERROR_INVALID_DEVICE));
      RETURN_IF_ERROR(driver.memory.SetAccess(
          address, bytes, location.id, flags != CU_MEM_ACCESS_FLAGS_PROT_NONE,
          flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE, driver.queue.newest()));
    }
    return Require(count > 0, "name at least one device.");
  });
}

}  // extern "C"
}  // namespace xla_gpu::sim
