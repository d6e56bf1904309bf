#ifndef XLA_GPU_XLA_GPU_COMPILER_BUFFER_CENSUS_H_
#define XLA_GPU_XLA_GPU_COMPILER_BUFFER_CENSUS_H_

#include <cstdint>
#include <unordered_set>
#include <vector>

#include "runtime/memory_profile.h"
#include "xla_gpu/compiler/buffer_assignment.h"

namespace xla_gpu {

// The device's buffers of a whole program on one line of time, in which the
// steps of a loop or a branch follow its own. It describes them only when
// asked.
class BufferCensus {
 public:
  // The temporaries have been placed. Both arguments outlive it.
  BufferCensus(const Module& module, const ModuleBuffers& buffers);

  MemoryProfile Profile() const;
  // One for each array of the result.
  std::vector<Holder> DescribeResults() const;
  // A few of those that live when the most memory does.
  std::vector<Holder> DescribeLargestTemporaries() const;

 private:
  struct Span {
    const AssignedBuffer* buffer = nullptr;
    int64_t start = 0;
    int64_t end = 0;  // The step after its last.
  };

  void AddRoutine(const Computation& routine);
  void FindPeak();

  const Module& module_;
  const ModuleBuffers& buffers_;
  int64_t steps_ = 0;
  std::vector<Span> spans_;
  // Arguments, results and constants, which live throughout.
  std::vector<const AssignedBuffer*> lasting_;
  std::unordered_set<const Computation*> seen_;
  int64_t peak_step_ = 0;
  int64_t peak_temporary_bytes_ = 0;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_XLA_GPU_COMPILER_BUFFER_CENSUS_H_
