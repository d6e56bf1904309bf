#include "hlo/text/expansion.h"

namespace xla_gpu {

bool Expansion::Add(int64_t bytes) {
  if (bytes > kMaxBytes - bytes_) return false;
  bytes_ += bytes;
  return true;
}

bool Expansion::Add(int64_t bytes, Scanner& in, size_t start) {
  if (Add(bytes)) return true;
  in.Fail(start,
          {"the lists of devices and the elided parts of tuple constants take "
           "more than 1 GiB when written out. Use fewer devices, or make each "
           "array a constant of its own."});
  return false;
}

int64_t BytesOfLists(std::span<const Dims> lists) {
  int64_t bytes = 0;
  for (const Dims& list : lists) {
    bytes += sizeof(Dims) + list.size() * sizeof(int64_t);
  }
  return bytes;
}

}  // namespace xla_gpu
