#include "tests/sim/libraries/common.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "base/float_codec.h"
#include "base/status_macros.h"

namespace xla_gpu::sim {

LibraryHooks* Driver() {
  static LibraryHooks* const driver = FindLibraryHooks("libcuda.so.1");
  return driver;
}

LibraryCounts& Counts() {
  static LibraryCounts counts;
  return counts;
}

bool IsToldToBe(const char* variable, std::string_view mode) {
  const char* value = std::getenv(variable);
  return value != nullptr && value == mode;
}

bool TouchDeviceMemory() {
  const std::optional<uint64_t> address = Driver()->Allocate(256);
  return address && Driver()->Free(*address);
}

std::optional<int> SetUpHandle(const char* mode_variable) {
  if (Driver() == nullptr || IsToldToBe(mode_variable, "missing"))
    return std::nullopt;
  const std::optional<int> device = Driver()->CurrentDevice();
  if (!device || !TouchDeviceMemory()) return std::nullopt;
  ++Counts().handles_made;
  return device;
}

absl::StatusOr<std::vector<double>> ReadElements(const KernelContext& context,
                                                 uint64_t address,
                                                 ElementType type,
                                                 int64_t count) {
  const int width = ByteWidth(type);
  ASSIGN_OR_RETURN(const DeviceBytes bytes,
                   context.Read(address, count * width));
  if (std::ranges::count(bytes.is_written, 0) != 0) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "it reads %d bytes at %#x, not all of which have been written",
        count * width, address));
  }
  std::vector<double> values(count);
  const int unused_bits = 64 - 8 * width;
  for (int64_t i = 0; i < count; ++i) {
    uint64_t bits = 0;
    std::memcpy(&bits, &bytes.values[i * width], width);
    values[i] =
        IsFloat(type)
            ? DecodeFloat(type, bits)
            : static_cast<double>(static_cast<int64_t>(bits << unused_bits) >>
                                  unused_bits);
  }
  return values;
}

absl::Status WriteElements(KernelContext& context, uint64_t address,
                           ElementType type, std::span<const double> values) {
  const int width = ByteWidth(type);
  const double limit =
      IsFloat(type) && width == 1 ? LargestFinite(type) : HUGE_VAL;
  DeviceBytes bytes{std::vector<std::byte>(values.size() * width)};
  for (size_t i = 0; i < values.size(); ++i) {
    const uint64_t bits =
        IsFloat(type) ? EncodeFloat(type, std::clamp(values[i], -limit, limit))
                      : static_cast<int64_t>(values[i]);
    std::memcpy(&bytes.values[i * width], &bits, width);
  }
  return context.Write(address, bytes);
}

absl::Status Clobber(KernelContext& context, uint64_t address, uint64_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  return context.Write(address, {std::vector(bytes, std::byte{0xFF}),
                                 std::vector<uint8_t>(bytes, 0)});
}

double RoundedToTf32(double value) {
  constexpr uint32_t kLastKeptBit = 1 << 13;
  if (!std::isfinite(value)) return value;
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
  return std::bit_cast<float>((bits + kLastKeptBit / 2) & -kLastKeptBit);
}

}  // namespace xla_gpu::sim

extern "C" xla_gpu::sim::LibraryCounts* XlaGpuSimLibraryCounts() {
  return &xla_gpu::sim::Counts();
}
