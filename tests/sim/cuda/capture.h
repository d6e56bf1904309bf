#ifndef XLA_GPU_TESTS_SIM_CUDA_CAPTURE_H_
#define XLA_GPU_TESTS_SIM_CUDA_CAPTURE_H_

#include <cuda.h>

#include "absl/status/statusor.h"
#include "tests/sim/cuda/driver.h"
#include "tests/sim/cuda/work.h"

// Routes what is given to a stream: into the graph that the stream is being
// captured to, or else into the queue. A breach spoils the capture.

namespace xla_gpu::sim {

// Like `Driver::FindStream`, but minds the captures under way.
absl::StatusOr<Stream*> FindUsableStream(Driver& driver, CUstream handle);
// The same, for calls that cannot be captured.
absl::StatusOr<Stream*> FindUncapturedStream(Driver& driver, CUstream handle);
// For calls that wait for an event or ask about it.
absl::StatusOr<Event*> FindUncapturedEvent(Driver& driver, CUevent handle);
// For calls that allocate, free or synchronise without naming a stream.
absl::Status CheckNoCapture(Driver& driver);

absl::Status Submit(Driver& driver, Stream& stream, Work work);
absl::Status WaitFor(Driver& driver, Stream& stream, const Event& event);

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_CUDA_CAPTURE_H_
