#ifndef XLA_GPU_BENCHMARKS_ALLOCATOR_TRACE_H_
#define XLA_GPU_BENCHMARKS_ALLOCATOR_TRACE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/device.h"

namespace xla_gpu {

// What a process asked of its allocator.
struct Trace {
  struct Request {
    // As in the text: allocate or borrow the arena, with a number of bytes; or
    // free, with the number of an earlier one of those, counted back from the
    // latest.
    enum class Kind : char { kAllocate = '+', kBorrow = '*', kFree = '-' };
    Kind kind = Kind::kAllocate;
    int64_t number = 0;
  };
  using Step = std::vector<Request>;

  // A line with the name, and an indented line for each step, such as
  // "  +4096 *256 -0".
  std::string ToText() const;

  std::string name;
  std::vector<Step> steps;
};

absl::StatusOr<std::vector<Trace>> ParseTraces(std::string_view text);

// `trace` with `steps` steps. Its last, which frees everything, gives way to
// repeats of the one before.
Trace Prolong(Trace trace, int steps);

// Each step is all of `traces`, one after another. Each frees all that it
// takes.
Trace TakeTurns(const std::vector<Trace>& traces, int rounds);

struct Replay {
  int64_t peak_live_bytes = 0;
  int64_t peak_mapped_bytes = 0;
  // 5% over the live bytes plus a page for each live buffer of a page or more,
  // at the moment when that is the most.
  int64_t allowed_bytes = 0;
  // The same, with the arena counted as live between calls too.
  int64_t allowed_bytes_with_arena = 0;
  // The steps up to the last one in which the driver had to map or allocate.
  int64_t cold_steps = 0;
  double nanoseconds_per_warm_request = 0;
};

absl::StatusOr<Replay> ReplayTrace(const Trace& trace, Device& device,
                                   bool is_plain);

}  // namespace xla_gpu

#endif  // XLA_GPU_BENCHMARKS_ALLOCATOR_TRACE_H_
