#include "tests/sim/common/library_run.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"

namespace xla_gpu::sim {

std::optional<MappingInfo> DescribeMapping(const AddressSpace& memory,
                                           uint64_t address) {
  const MappedRange* range = memory.Find(address);
  if (range == nullptr) return std::nullopt;
  return MappingInfo{range->pages->device,
                     range->kind == MappedRange::Kind::kVirtual, range->serial,
                     range->readers};
}

absl::StatusOr<Progress> LibraryRun::Resume() {
  const bool was_waiting = has_started_;
  const absl::StatusOr<bool> has_ended = RunOrAsk();
  if (!has_ended.ok()) {
    return absl::Status(
        has_ended.status().code(),
        absl::StrCat(kernel_->name, ": ", has_ended.status().message()));
  }
  if (*has_ended) return Progress::kDone;
  return was_waiting ? Progress::kNone : Progress::kSome;
}

absl::StatusOr<bool> LibraryRun::RunOrAsk() {
  if (!std::exchange(has_started_, true)) RETURN_IF_ERROR(kernel_->run(*this));
  if (!kernel_->waits_for_peers()) return true;
  return kernel_->has_ended(*this);
}

absl::StatusOr<DeviceBytes> LibraryRun::Read(uint64_t address,
                                             uint64_t bytes) const {
  DeviceBytes read;
  RETURN_IF_ERROR(ForEachPart(
      address, bytes, /*writes=*/false,
      [&](uint64_t offset, uint64_t size, std::byte* values, uint8_t* flags) {
        read.values.insert(read.values.end(), values, values + size);
        read.is_written.resize(offset + size, 1);
        if (flags == nullptr) return;
        std::copy_n(flags, size, &read.is_written[offset]);
      }));
  return read;
}

absl::Status LibraryRun::Write(uint64_t address, const DeviceBytes& bytes) {
  return ForEachPart(
      address, bytes.values.size(), /*writes=*/true,
      [&](uint64_t offset, uint64_t size, std::byte* values, uint8_t* flags) {
        std::copy_n(&bytes.values[offset], size, values);
        if (flags == nullptr) return;
        if (bytes.is_written.empty()) {
          std::fill_n(flags, size, 1);
        } else {
          std::copy_n(&bytes.is_written[offset], size, flags);
        }
      });
}

absl::Status LibraryRun::ForEachPart(uint64_t address, uint64_t bytes,
                                     bool writes, Visitor visit) const {
  for (uint64_t done = 0; done < bytes;) {
    const MappedRange* range = place_.memory->Find(address + done);
    const char* denial = WhyDenied(range, place_.device, place_.ticket, writes);
    if (denial != nullptr) {
      return absl::OutOfRangeError(
          absl::StrFormat("cannot reach %#x: %s.", address + done, denial));
    }
    const Pages& pages = *range->pages;
    const uint64_t start = address + done - range->address;
    const uint64_t size = std::min(bytes - done, pages.size - start);
    const bool is_tracked =
        place_.tracks_writes && range->kind != MappedRange::Kind::kPinned;
    visit(done, size, pages.bytes + start,
          is_tracked ? pages.is_written + start : nullptr);
    done += size;
  }
  return absl::OkStatus();
}

}  // namespace xla_gpu::sim
