#ifndef XLA_GPU_HLO_TEXT_DEVICE_IOTA_H_
#define XLA_GPU_HLO_TEXT_DEVICE_IOTA_H_

#include <cstddef>
#include <cstdint>

#include "hlo/shape.h"
#include "hlo/text/scanner.h"

// Arrays of device ids, as both replica groups and shardings abbreviate them.
// Errors are left in the scanner.

namespace xla_gpu {

// The product of `sizes`, which were read at `start`; 0 after an error.
int64_t CountDevices(Scanner& in, size_t start, const Dims& sizes);

// `ids` as a row-major array of `sizes`, transposed.
Dims TransposedIds(const Dims& ids, const Dims& sizes, const Dims& permutation);

// `[2,4]T(1,0)`: the ids from 0 as an array of those sizes, perhaps transposed.
Dims ReadDeviceIota(Scanner& in);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_TEXT_DEVICE_IOTA_H_
