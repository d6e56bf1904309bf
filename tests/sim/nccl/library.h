#ifndef XLA_GPU_TESTS_SIM_NCCL_LIBRARY_H_
#define XLA_GPU_TESTS_SIM_NCCL_LIBRARY_H_

#include <nccl.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "tests/sim/common/library_hooks.h"
#include "tests/sim/common/rules.h"
#include "tests/sim/nccl/hooks.h"

// The state of a stand-in for NCCL between the simulated GPUs of one process.
// It has only communicators that do not block, and it puts off what it may
// until it is polled, so a missing wait shows. It refuses what would hang or go
// wrong on real GPUs, and what NCCL's documents leave in doubt.
//
// One lock guards all of it. Kernels take it under the driver's, so nothing
// calls the driver while holding it.

namespace xla_gpu::sim::nccl {

struct Comm;
struct Meeting;
class Kernel;

// The communicators of all ranks that belong together.
struct Clique {
  explicit Clique(int size) : devices(size, -1) {}

  int size() const { return devices.size(); }
  bool is_complete() const { return joined == size(); }

  std::vector<int> devices;
  int joined = 0;
  int leaving = 0;

  // Those that some rank has yet to come to, by sender, receiver and number.
  // Collectives have -1 for the first two.
  std::map<std::tuple<int, int, int64_t>, std::shared_ptr<Meeting>> meetings;

  struct Split {
    // The color and key of each rank that has asked.
    std::map<int, std::pair<int, int>> requests;
    std::map<int, std::shared_ptr<Clique>> cliques;  // By color.
  };
  std::map<int64_t, Split> splits;
};

struct Range {
  uint64_t start = 0;
  uint64_t bytes = 0;

  uint64_t end() const { return start + bytes; }
};

struct Comm {
  std::shared_ptr<Clique> clique;
  int rank = 0;
  int device = 0;

  // Set while a call is in progress. Each poll asks it whether that has ended.
  std::function<bool()> finish;
  // What that call has left for the next poll, or an abort, to do.
  std::function<void()> after_finish;
  // Set while a group of calls has yet to be put on its stream.
  std::function<absl::Status()> launch;
  bool is_launching = false;
  ncclResult_t error = ncclSuccess;
  bool is_finalized = false;
  bool is_aborted = false;

  int64_t splits = 0;
  int64_t captured_collectives = 0;
  // How many meetings it has come to, by their kind, sender and receiver.
  std::map<std::tuple<bool, int, int>, int64_t> meetings;
  std::set<std::string> warmed_up;
  std::map<void*, Range> registrations;
  // Shared with each kernel that was captured.
  std::shared_ptr<int> graphs = std::make_shared<int>();
};

struct Library {
  ncclComm_t Add(const std::shared_ptr<Clique>& clique, int rank, int device);
  absl::StatusOr<std::shared_ptr<Comm>> Find(ncclComm_t handle) const;
  // The same, for one that is ready for more calls.
  absl::StatusOr<std::shared_ptr<Comm>> FindIdle(ncclComm_t handle) const;

  Settings settings;
  uint64_t last_handle = 0;
  std::map<uint64_t, std::shared_ptr<Clique>> cliques;  // By unique id.
  std::map<ncclComm_t, std::shared_ptr<Comm>> comms;
  std::map<uint64_t, uint64_t> allocations;  // Sizes by address.
  std::map<const Kernel*, std::weak_ptr<Kernel>> waiting_kernels;

  std::set<std::pair<std::string, int>> calls_to_fail;
  std::map<int, std::vector<Request>> requests;
  int64_t unhurried_runs = 0;
};

// Null if the driver of this library's GPUs is no stand-in.
LibraryHooks* FindDriver();

// Runs `body` under the lock.
absl::Status Locked(absl::FunctionRef<absl::Status(Library&)> body);

// Runs the body of the entry point `symbol`, given the current device and
// without the lock. If that succeeds, it returns `success`.
ncclResult_t Call(const char* symbol,
                  absl::FunctionRef<absl::Status(int device)> body,
                  ncclResult_t success = ncclSuccess);

}  // namespace xla_gpu::sim::nccl

#endif  // XLA_GPU_TESTS_SIM_NCCL_LIBRARY_H_
