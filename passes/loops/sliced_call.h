#ifndef XLA_GPU_PASSES_LOOPS_SLICED_CALL_H_
#define XLA_GPU_PASSES_LOOPS_SLICED_CALL_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "hlo/instruction.h"
#include "hlo/patterns/trip_count_sites.h"

namespace xla_gpu {

// A fusion of an external call with slices of its operands and results.
struct SlicedCall {
  // An operand or result of the call.
  struct Part {
    int64_t buffer = 0;         // The fusion's operand or result.
    std::optional<Site> slice;  // None for all of it.
  };
  const Instruction* call = nullptr;
  std::vector<Part> operands;
  std::vector<Part> results;
};
std::optional<SlicedCall> MatchSlicedCall(const Instruction& fusion);

// Whether the body of `loop` has such a fusion whose offsets follow the trips,
// each of which must then be recorded by itself.
bool MustRecordEachTrip(const Instruction& loop);

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_LOOPS_SLICED_CALL_H_
