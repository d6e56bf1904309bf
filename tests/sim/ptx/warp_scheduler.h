#ifndef XLA_GPU_TESTS_SIM_PTX_WARP_SCHEDULER_H_
#define XLA_GPU_TESTS_SIM_PTX_WARP_SCHEDULER_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "tests/sim/ptx/program.h"
#include "tests/sim/ptx/warp.h"

// Schedules the diverged parts of one warp.
namespace xla_gpu::sim {

inline constexpr int kNoJoin = -1;

// Lanes of one warp that execute together.
struct Path {
  enum class State : uint8_t { kReady, kAtCollective, kAtBarrier };
  uint32_t pc = 0;
  LaneMask lanes = 0;
  int join = kNoJoin;
  State state = State::kReady;
};

// Where diverged paths wait for each other. As on the hardware this is only a
// preference: those that have arrived go on if the warp is stuck otherwise.
struct Join {
  uint32_t pc = 0;
  int parent = kNoJoin;
  LaneMask pending = 0;
  LaneMask arrived = 0;
};

struct ScheduledWarp : Warp {
  std::vector<Path> paths;
  std::vector<Join> joins;
};

// Runs the paths of `warp` for a while. Returns false if it could go on, and
// true if every lane has exited or is at a barrier. A warp whose block
// `has_neighbours` ends its turn soon after it polls.
bool RunTurn(ScheduledWarp& warp, bool has_neighbours);

// Executes the barrier or collective at which `path` has waited.
void Resume(Warp& warp, Path& path);

// Lets the lanes that have arrived at some join go on. False if there are none.
bool AbandonJoin(ScheduledWarp& warp);

// Stops the kernel, blaming the first lane of `path`.
void FailAt(const Warp& warp, const Path& path, std::string_view complaint);

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_PTX_WARP_SCHEDULER_H_
