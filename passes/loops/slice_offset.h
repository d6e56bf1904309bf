#ifndef XLA_GPU_PASSES_LOOPS_SLICE_OFFSET_H_
#define XLA_GPU_PASSES_LOOPS_SLICE_OFFSET_H_

#include <cstdint>
#include <optional>

#include "hlo/computation.h"
#include "hlo/patterns/trip_count_sites.h"

// Slices that are a fixed range of bytes each time that a call is recorded. A
// "slice" here is a slice, a dynamic-slice or a dynamic-update-slice.

namespace xla_gpu {

// The shape of the part that `slice` reads or writes.
const Shape& WindowShape(const Instruction& slice);

// Whether that part is one run of its array's elements, wherever it starts.
bool IsContiguous(const Instruction& slice);

// One trip of the loop whose body an instruction is in. No loop stands for any
// place in the program.
struct Trip {
  const Instruction* loop = nullptr;
  int64_t number = 0;
};

// The first byte of a contiguous `slice` on `trip`, after clamping, if its
// starts follow from constants and the counters of that loop.
std::optional<int64_t> SliceOffset(const Site& slice, const Trip& trip = {});

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_LOOPS_SLICE_OFFSET_H_
