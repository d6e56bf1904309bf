#include "tests/sim/common/address_space.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <iterator>

#include "absl/strings/str_format.h"
#include "base/integer_math.h"
#include "base/status_macros.h"

namespace xla_gpu::sim {
namespace {

using Kind = MappedRange::Kind;

constexpr uint64_t kAllocationAlignment = 512;
// Left free after each claim, so that an overrun lands on nothing.
constexpr uint64_t kGapBytes = 1 << 16;

}  // namespace

const char* WhyDenied(const MappedRange* range, int device, uint64_t queued_at,
                      bool writes) {
  if (range == nullptr) {
    return "nothing is mapped there; memory must stay until its work has run";
  }
  if (!range->IsReadableBy(device)) {
    return "this device has no access; each new mapping needs cuMemSetAccess";
  }
  if (range->granted_at >= queued_at) {
    return "it was mapped after this work was queued; wait before remapping";
  }
  if (writes && !range->IsWritableBy(device)) return "it is mapped read-only";
  return nullptr;
}

AddressSpace::AddressSpace(int devices, uint64_t capacity_bytes,
                           uint64_t granularity)
    : granularity_(granularity),
      free_bytes_(devices, capacity_bytes),
      handles_(absl::InvalidArgumentError(
          "the memory handle was released, or never created.")) {}

absl::StatusOr<uint64_t> AddressSpace::Allocate(int device, uint64_t bytes) {
  ASSIGN_OR_RETURN(const auto pages, NewPages(device, bytes));
  MappedRange range = {.pages = pages, .serial = ++last_serial_};
  if (device == Pages::kHost) {
    range.kind = Kind::kPinned;
    range.address = reinterpret_cast<uintptr_t>(pages->bytes);
    range.readers = range.writers = ~0U;
    // The host's own writes cannot be seen.
    std::memset(pages->is_written, 1, bytes);
  } else {
    ASSIGN_OR_RETURN(range.address,
                     ClaimAddresses({bytes}, kAllocationAlignment));
    range.readers = range.writers = 1U << device;
  }
  mappings_[range.address] = range;
  return range.address;
}

absl::Status AddressSpace::Free(uint64_t address, Kind kind) {
  const MappedRange* range = Find(address);
  if (range == nullptr || range->address != address || range->kind != kind) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%#x is not the start of a live allocation of this kind.", address));
  }
  mappings_.erase(address);
  claims_.erase(address);
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> AddressSpace::Reserve(uint64_t bytes,
                                               uint64_t alignment) {
  RETURN_IF_ERROR(CheckGranular("size", bytes));
  if (alignment != 0 && !std::has_single_bit(alignment)) {
    return absl::InvalidArgumentError("the alignment must be a power of two.");
  }
  return ClaimAddresses({bytes, /*is_reservation=*/true},
                        std::max(alignment, granularity_));
}

absl::Status AddressSpace::FreeReservation(uint64_t address, uint64_t bytes) {
  const auto found = claims_.find(address);
  if (found == claims_.end() || !found->second.is_reservation ||
      found->second.bytes != bytes) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "free a reservation by its exact base and size, not %#x and %d.",
        address, bytes));
  }
  if (IsPartlyMapped(address, bytes)) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "unmap all of the reservation at %#x before freeing it.", address));
  }
  claims_.erase(found);
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> AddressSpace::Create(int device, uint64_t bytes) {
  RETURN_IF_ERROR(CheckGranular("size", bytes));
  ASSIGN_OR_RETURN(const auto pages, NewPages(device, bytes));
  return handles_.Add(pages);
}

absl::Status AddressSpace::Release(uint64_t handle) {
  return handles_.Remove(handle);
}

absl::Status AddressSpace::Map(uint64_t address, uint64_t bytes,
                               uint64_t offset, uint64_t handle) {
  ASSIGN_OR_RETURN(const auto pages, handles_.Find(handle));
  RETURN_IF_ERROR(CheckGranular("address", address));
  RETURN_IF_ERROR(CheckGranular("size", bytes));
  if (offset != 0 || bytes != pages->size) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "map a handle whole: all %d bytes from offset 0, not %d from %d.",
        pages->size, bytes, offset));
  }
  const auto next = claims_.upper_bound(address);
  const auto claim = next == claims_.begin() ? claims_.end() : std::prev(next);
  if (claim == claims_.end() || !claim->second.is_reservation ||
      address - claim->first + bytes > claim->second.bytes) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%d bytes at %#x do not lie inside one reservation.", bytes, address));
  }
  if (IsPartlyMapped(address, bytes)) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "some of the %d bytes at %#x are already mapped.", bytes, address));
  }
  mappings_[address] = {Kind::kVirtual, address, pages, ++last_serial_};
  return absl::OkStatus();
}

absl::Status AddressSpace::Unmap(uint64_t address, uint64_t bytes) {
  RETURN_IF_ERROR(WholeMappings(address, bytes).status());
  mappings_.erase(mappings_.find(address),
                  mappings_.lower_bound(address + bytes));
  return absl::OkStatus();
}

absl::Status AddressSpace::SetAccess(uint64_t address, uint64_t bytes,
                                     int device, bool can_read, bool can_write,
                                     uint64_t time) {
  ASSIGN_OR_RETURN(const auto ranges, WholeMappings(address, bytes));
  const uint32_t bit = 1U << device;
  for (const MappedRange* found : ranges) {
    MappedRange& range = mappings_[found->address];
    if (range.readers == 0) range.granted_at = time;
    range.readers = (range.readers & ~bit) | (can_read ? bit : 0);
    range.writers = (range.writers & ~bit) | (can_write ? bit : 0);
  }
  return absl::OkStatus();
}

const MappedRange* AddressSpace::Find(uint64_t address) const {
  auto found = mappings_.upper_bound(address);
  if (found == mappings_.begin()) return nullptr;
  --found;
  return address < found->second.end() ? &found->second : nullptr;
}

std::vector<const MappedRange*> AddressSpace::Cover(uint64_t address,
                                                    uint64_t bytes) const {
  std::vector<const MappedRange*> ranges;
  for (uint64_t at = address; at - address < bytes; at = ranges.back()->end()) {
    ranges.push_back(Find(at));
    if (ranges.back() == nullptr) return {};
  }
  return ranges;
}

void AddressSpace::CountResources(
    std::map<std::string, int64_t>& counts) const {
  counts["memory handles"] += handles_.size();
  for (const auto& [address, claim] : claims_) {
    if (claim.is_reservation) ++counts["reservations"];
  }
  for (const auto& [address, range] : mappings_) {
    ++counts[range.kind == Kind::kVirtual ? "mappings" : "allocations"];
  }
}

absl::StatusOr<std::shared_ptr<Pages>> AddressSpace::NewPages(int device,
                                                              uint64_t bytes) {
  if (bytes == 0) return absl::InvalidArgumentError("the size must not be 0.");
  const bool is_counted = device != Pages::kHost;
  void* memory = MAP_FAILED;
  if (bytes <= (is_counted ? free_bytes_[device] : kFirstAddress)) {
    memory = mmap(nullptr, 2 * bytes, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  }
  if (memory == MAP_FAILED) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("there is no room for %d bytes.", bytes));
  }
  if (is_counted) free_bytes_[device] -= bytes;
  return std::shared_ptr<Pages>(
      new Pages{device, bytes, static_cast<std::byte*>(memory),
                static_cast<uint8_t*>(memory) + bytes},
      [this, is_counted](const Pages* pages) {
        munmap(pages->bytes, 2 * pages->size);
        if (is_counted) free_bytes_[pages->device] += pages->size;
        delete pages;
      });
}

absl::StatusOr<uint64_t> AddressSpace::ClaimAddresses(Claim claim,
                                                      uint64_t alignment) {
  if (std::max(claim.bytes, alignment) < kFirstAddress) {
    uint64_t address = kFirstAddress;
    for (const auto& [start, other] : claims_) {
      if (address + claim.bytes + kGapBytes <= start) break;
      address = RoundUp(start + other.bytes + kGapBytes, alignment);
    }
    if (IsDeviceAddress(address + claim.bytes)) {
      claims_[address] = claim;
      return address;
    }
  }
  return absl::ResourceExhaustedError(
      absl::StrFormat("no range of %d addresses is free.", claim.bytes));
}

absl::Status AddressSpace::CheckGranular(const char* what,
                                         uint64_t value) const {
  if (value != 0 && value % granularity_ == 0) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrFormat(
      "the %s %#x must be a positive multiple of the granularity, %#x.", what,
      value, granularity_));
}

absl::StatusOr<std::vector<const MappedRange*>> AddressSpace::WholeMappings(
    uint64_t address, uint64_t bytes) const {
  std::vector<const MappedRange*> ranges = Cover(address, bytes);
  if (ranges.empty() || ranges.front()->kind != Kind::kVirtual ||
      ranges.front()->address != address ||
      ranges.back()->end() != address + bytes) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%d bytes at %#x must consist of whole mappings.", bytes, address));
  }
  return ranges;
}

bool AddressSpace::IsPartlyMapped(uint64_t address, uint64_t bytes) const {
  return Find(address) != nullptr || mappings_.lower_bound(address) !=
                                         mappings_.lower_bound(address + bytes);
}

}  // namespace xla_gpu::sim
