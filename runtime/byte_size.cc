#include "runtime/byte_size.h"

#include <iterator>

#include "absl/strings/str_format.h"

namespace xla_gpu {

std::string ReadableBytes(int64_t bytes) {
  constexpr const char* kUnits[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024) return absl::StrFormat("%d B", bytes);
  double amount = static_cast<double>(bytes) / 1024;
  int unit = 0;
  for (; amount >= 1024 && unit + 1 < std::ssize(kUnits); ++unit) {
    amount /= 1024;
  }
  return absl::StrFormat("%.1f %s", amount, kUnits[unit]);
}

}  // namespace xla_gpu
