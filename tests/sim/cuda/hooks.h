#ifndef XLA_GPU_TESTS_SIM_CUDA_HOOKS_H_
#define XLA_GPU_TESTS_SIM_CUDA_HOOKS_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tests/sim/common/ask_stand_in.h"
#include "tests/sim/ptx/machine.h"

// Lets a `sim_test` steer and inspect the stand-in driver in its own process.
// Other processes have these environment variables:
//
//   XLA_GPU_SIM_SEED, XLA_GPU_SIM_DEVICES, XLA_GPU_SIM_MEMORY,
//   XLA_GPU_SIM_RESIDENT_BLOCKS  As in `Settings`
//   XLA_GPU_SIM_COUNTERS  A file that gains a line of JSON for each kernel run
//   XLA_GPU_SIM_FAIL      "7" fails the 7th call; "cuMemMap:2", that call's 2nd

namespace xla_gpu::sim {

struct Settings {
  // Picks the order of streams, graph nodes, blocks and warps.
  uint64_t seed = 0;
  uint64_t devices = 1;
  uint64_t memory_bytes = uint64_t{80} << 30;  // Of each device.
  uint64_t resident_blocks = 1;                // As in `Environment`.
  bool has_virtual_memory = true;
  bool devices_are_peers = true;
};

struct KernelRun {
  std::string kernel;
  KernelCounters counters;
};

// Thread-safe.
class Hooks {
 public:
  // Starts afresh, as before `cuInit`. All handles become invalid.
  virtual void Reset(const Settings& settings) = 0;

  // Fails call `number` from now, counting from 1: among all calls, or among
  // those called `name`, such as "cuMemAlloc". A call that releases something
  // still does so, since its caller could do nothing about the leak.
  virtual void FailCall(int64_t number, std::string_view name) = 0;
  // The name of that call, once it has come.
  virtual std::string FailedCall() = 0;
  // Since the last reset.
  virtual int64_t CallCount() = 0;

  // By kind, such as "streams"; empty if there are none. What was left for the
  // end of its context to clean up still counts.
  virtual std::map<std::string, int64_t> LiveResources() = 0;

  // The kernels run since the last request or reset, or else since the hooks
  // were first found. Work runs only once it is waited for.
  virtual std::vector<KernelRun> TakeKernelRuns() = 0;
  // Likewise the breaches and faults that went to the standard error.
  virtual std::vector<std::string> TakeReports() = 0;

 protected:
  ~Hooks() = default;
};

// Null unless this process's libcuda.so.1 is the stand-in.
inline Hooks* FindHooks() {
  return AskStandIn<Hooks>("libcuda.so.1", "XlaGpuSimHooks");
}

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_CUDA_HOOKS_H_
