#ifndef XLA_GPU_TESTS_SIM_LIBRARIES_COUNTS_H_
#define XLA_GPU_TESTS_SIM_LIBRARIES_COUNTS_H_

#include <atomic>
#include <cstdint>

#include "tests/sim/common/ask_stand_in.h"

// Stand-ins for cuBLASLt and cuDNN, on the stand-in driver. They report
// breaches of their rules through it, and their kernels show among its runs.
// These environment variables, read at each call, make them unhelpful:
//
//   XLA_GPU_SIM_CUBLASLT, XLA_GPU_SIM_CUDNN
//     "missing"    No handle can be made, as with a library for another driver
//     "declining"  The heuristics offer nothing

namespace xla_gpu::sim {

inline constexpr char kCublasLt[] = "libcublasLt.so.13";
inline constexpr char kCudnn[] = "libcudnn.so.9";

struct LibraryCounts {
  std::atomic<int64_t> handles_made = 0;
  std::atomic<int64_t> heuristics_asked = 0;
  std::atomic<int64_t> live_objects = 0;  // Handles and descriptors.
};

// Null unless `soname` is a stand-in.
inline LibraryCounts* FindLibraryCounts(const char* soname) {
  return AskStandIn<LibraryCounts>(soname, "XlaGpuSimLibraryCounts");
}

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_LIBRARIES_COUNTS_H_
