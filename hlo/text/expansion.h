#ifndef XLA_GPU_HLO_TEXT_EXPANSION_H_
#define XLA_GPU_HLO_TEXT_EXPANSION_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "hlo/shape.h"
#include "hlo/text/scanner.h"

namespace xla_gpu {

// What the abbreviations of one module have stood for so far: constants written
// `{...}`, and lists of devices such as `[2,4]<=[8]`. Without a bound, a short
// file could ask for any amount of memory.
class Expansion {
 public:
  static constexpr int64_t kMaxBytes = int64_t{1} << 30;

  // Each returns whether there was room.
  bool Add(int64_t bytes);
  // Without room, it fails at `start`, where the abbreviation is.
  bool Add(int64_t bytes, Scanner& in, size_t start);

 private:
  int64_t bytes_ = 0;
};

inline constexpr char kTooManyListedDevices[] =
    "the lists of devices take more than 1 GiB when written out. Use fewer "
    "devices.";

// The memory that these lists of devices take.
int64_t BytesOfLists(std::span<const Dims> lists);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_TEXT_EXPANSION_H_
