#include "runtime/virtual_memory.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"

namespace xla_gpu {

absl::StatusOr<Reservation> VirtualMemory::Reserve(int64_t bytes) {
  RETURN_IF_ERROR(CheckWholePages(bytes));
  ASSIGN_OR_RETURN(const DeviceAddress address, ReserveRange(bytes));
  return Reservation(this, &VirtualMemory::FreeRange, address, bytes);
}

absl::StatusOr<PhysicalMemory> VirtualMemory::CreatePhysical(int64_t bytes) {
  RETURN_IF_ERROR(CheckWholePages(bytes));
  ASSIGN_OR_RETURN(const uint64_t handle, CreatePages(bytes));
  return PhysicalMemory(this, &VirtualMemory::ReleasePages, handle, bytes);
}

absl::StatusOr<Mapping> VirtualMemory::Map(const Reservation& range,
                                           int64_t offset,
                                           const PhysicalMemory& memory) {
  RETURN_IF_ERROR(CheckWholePages(memory.bytes()));
  if (offset < 0 || offset % page_bytes() != 0 ||
      offset > range.bytes() - memory.bytes()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "cannot map %d bytes at offset %d of a reservation of %d. The mapping "
        "must lie inside it and start on a page of %d bytes.",
        memory.bytes(), offset, range.bytes(), page_bytes()));
  }
  const DeviceAddress address = range.id() + offset;
  RETURN_IF_ERROR(MapPages(address, memory.bytes(), memory.id()));
  return Mapping(this, &VirtualMemory::UnmapPages, address, memory.bytes());
}

absl::Status VirtualMemory::CheckWholePages(int64_t bytes) const {
  if (bytes > 0 && bytes % page_bytes() == 0) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(bytes, " bytes is not a positive number of pages of ",
                   page_bytes(), " bytes."));
}

}  // namespace xla_gpu
