// The entry points that allocate, map, copy and fill memory.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "tests/sim/common/rules.h"
#include "tests/sim/hip/library.h"

namespace xla_gpu::sim::hip {
namespace {

uint64_t Number(const void* pointer) {
  return std::bit_cast<uint64_t>(pointer);
}

absl::Status CheckLocation(const Library& hip, const hipMemLocation& location) {
  RETURN_IF_ERROR(Require(location.type == hipMemLocationTypeDevice,
                          "the location must be a device."));
  return hip.CheckDevice(location.id);
}

absl::Status CheckProperties(const Library& hip,
                             const hipMemAllocationProp& properties) {
  RETURN_IF_ERROR(Require(hip.settings.has_virtual_memory,
                          "the device has no virtual memory management."));
  RETURN_IF_ERROR(Require(properties.type == hipMemAllocationTypePinned,
                          "the memory must be pinned."));
  return CheckLocation(hip, properties.location);
}

enum class Side { kHost, kDevice };

// The host's bytes are read and written late, as pinned ones would be.
hipError_t Copy(const char* symbol, Side to_side, void* to, Side from_side,
                const void* from, size_t bytes, hipStream_t handle) {
  return Call(symbol, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(Stream * stream, hip.FindStream(handle));
    std::vector<Uses*> needs;
    if (to_side == Side::kDevice) {
      ASSIGN_OR_RETURN(to, hip.Access(to, bytes, stream->device, needs));
    }
    if (from_side == Side::kDevice) {
      ASSIGN_OR_RETURN(from, hip.Access(from, bytes, stream->device, needs));
    }
    RETURN_IF_ERROR(Require(Number(to) + bytes <= Number(from) ||
                                Number(from) + bytes <= Number(to),
                            "the two ranges overlap."));
    hip.Enqueue(*stream, needs, [=] { std::memcpy(to, from, bytes); });
    return absl::OkStatus();
  });
}

template <typename T>
hipError_t Fill(const char* symbol, void* to, T value, size_t count,
                hipStream_t handle) {
  return Call(symbol, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(Stream * stream, hip.FindStream(handle));
    RETURN_IF_ERROR(Require(Number(to) % sizeof(T) == 0,
                            "the address must be aligned to the element."));
    std::vector<Uses*> needs;
    ASSIGN_OR_RETURN(std::byte * bytes,
                     hip.Access(to, count * sizeof(T), stream->device, needs));
    hip.Enqueue(*stream, needs, [=] {
      std::fill_n(reinterpret_cast<T*>(bytes), count, value);
    });
    return absl::OkStatus();
  });
}

hipError_t Allocate(const char* symbol, int device, void** start,
                    size_t bytes) {
  return Call(symbol, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(const uint64_t address,
                     hip.memory.Allocate(device, bytes));
    *start = std::bit_cast<void*>(address);
    return absl::OkStatus();
  });
}

// Unlike unmapping, this waits for the work that uses the memory.
hipError_t Free(const char* symbol, void* start, MappedRange::Kind kind) {
  return FinishingCall(symbol, [&](Library& hip) {
    const Uses uses = std::move(hip.mapping_uses[Number(start)]);
    for (const auto& [stream, last] : uses) hip.queue.Finish({last});
    hip.mapping_uses.erase(Number(start));
    return hip.memory.Free(Number(start), kind);
  });
}

}  // namespace

absl::StatusOr<std::byte*> Library::Access(const void* address, uint64_t bytes,
                                           int device,
                                           std::vector<Uses*>& needs) {
  RETURN_IF_ERROR(Require(bytes > 0, "the size must not be 0."));
  const MappedRange* range = memory.Find(Number(address));
  RETURN_IF_ERROR(
      Require(range != nullptr && bytes <= range->end() - Number(address),
              "the memory does not lie inside one mapping."));
  if (!range->IsWritableBy(device)) {
    return absl::UnknownError("grant the device access to the mapping first.");
  }
  needs.push_back(&mapping_uses[range->address]);
  return range->pages->bytes + (Number(address) - range->address);
}

extern "C" {

hipError_t hipMalloc(void** start, size_t bytes) {
  return Allocate(__func__, CurrentDevice(), start, bytes);
}

hipError_t hipFree(void* start) {
  return Free(__func__, start, MappedRange::Kind::kAllocated);
}

hipError_t hipHostMalloc(void** start, size_t bytes, unsigned flags) {
  return Allocate(__func__, Pages::kHost, start, bytes);
}

hipError_t hipHostFree(void* start) {
  return Free(__func__, start, MappedRange::Kind::kPinned);
}

hipError_t hipMemGetAllocationGranularity(
    size_t* granularity, const hipMemAllocationProp* properties,
    hipMemAllocationGranularity_flags) {
  return Call(__func__, [&](Library& hip) {
    *granularity = hip.memory.granularity();
    return CheckProperties(hip, *properties);
  });
}

hipError_t hipMemAddressReserve(void** start, size_t bytes, size_t alignment,
                                void*, unsigned long long flags) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    RETURN_IF_ERROR(CheckNoFlags(flags));
    ASSIGN_OR_RETURN(const uint64_t address,
                     hip.memory.Reserve(bytes, alignment));
    hip.unused_reservation_bytes[address] = bytes;
    *start = std::bit_cast<void*>(address);
    return absl::OkStatus();
  });
}

hipError_t hipMemAddressFree(void* start, size_t bytes) {
  return FinishingCall(__func__, [&](Library& hip) -> absl::Status {
    RETURN_IF_ERROR(hip.memory.FreeReservation(Number(start), bytes));
    hip.unused_reservation_bytes.erase(Number(start));
    return absl::OkStatus();
  });
}

hipError_t hipMemCreate(hipMemGenericAllocationHandle_t* handle, size_t bytes,
                        const hipMemAllocationProp* properties,
                        unsigned long long flags) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    RETURN_IF_ERROR(CheckNoFlags(flags));
    RETURN_IF_ERROR(CheckProperties(hip, *properties));
    ASSIGN_OR_RETURN(const uint64_t number,
                     hip.memory.Create(properties->location.id, bytes));
    *handle = std::bit_cast<hipMemGenericAllocationHandle_t>(number);
    return absl::OkStatus();
  });
}

hipError_t hipMemRelease(hipMemGenericAllocationHandle_t handle) {
  return FinishingCall(__func__, [&](Library& hip) {
    return hip.memory.Release(Number(handle));
  });
}

hipError_t hipMemMap(void* start, size_t bytes, size_t offset,
                     hipMemGenericAllocationHandle_t handle,
                     unsigned long long flags) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    RETURN_IF_ERROR(CheckNoFlags(flags));
    const auto unused = hip.unused_reservation_bytes.find(Number(start));
    RETURN_IF_ERROR(Require(
        unused != hip.unused_reservation_bytes.end() && unused->second == bytes,
        "a reservation serves for a single mapping, which fills it."));
    RETURN_IF_ERROR(
        hip.memory.Map(Number(start), bytes, offset, Number(handle)));
    hip.unused_reservation_bytes.erase(unused);
    return absl::OkStatus();
  });
}

hipError_t hipMemUnmap(void* start, size_t bytes) {
  return FinishingCall(__func__, [&](Library& hip) -> absl::Status {
    RETURN_IF_ERROR(Require(!hip.IsBusy(hip.mapping_uses[Number(start)]),
                            "wait for the work that uses a mapping. Unmapping "
                            "waits for the null stream only."));
    hip.mapping_uses.erase(Number(start));
    return hip.memory.Unmap(Number(start), bytes);
  });
}

hipError_t hipMemSetAccess(void* start, size_t bytes,
                           const hipMemAccessDesc* grants, size_t count) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    for (const hipMemAccessDesc& grant : std::span(grants, count)) {
      RETURN_IF_ERROR(CheckLocation(hip, grant.location));
      RETURN_IF_ERROR(hip.memory.SetAccess(
          Number(start), bytes, grant.location.id,
          grant.flags != hipMemAccessFlagsProtNone,
          grant.flags == hipMemAccessFlagsProtReadWrite, hip.queue.newest()));
    }
    return absl::OkStatus();
  });
}

hipError_t hipMemcpyHtoDAsync(void* to, const void* from, size_t bytes,
                              hipStream_t stream) {
  return Copy(__func__, Side::kDevice, to, Side::kHost, from, bytes, stream);
}

hipError_t hipMemcpyDtoHAsync(void* to, void* from, size_t bytes,
                              hipStream_t stream) {
  return Copy(__func__, Side::kHost, to, Side::kDevice, from, bytes, stream);
}

hipError_t hipMemcpyDtoDAsync(void* to, void* from, size_t bytes,
                              hipStream_t stream) {
  return Copy(__func__, Side::kDevice, to, Side::kDevice, from, bytes, stream);
}

hipError_t hipMemsetD8Async(void* to, unsigned char value, size_t count,
                            hipStream_t stream) {
  return Fill(__func__, to, value, count, stream);
}

hipError_t hipMemsetD16Async(void* to, unsigned short value, size_t count,
                             hipStream_t stream) {
  return Fill(__func__, to, value, count, stream);
}

hipError_t hipMemsetD32Async(void* to, int value, size_t count,
                             hipStream_t stream) {
  return Fill(__func__, to, value, count, stream);
}

}  // extern "C"

}  // namespace xla_gpu::sim::hip
