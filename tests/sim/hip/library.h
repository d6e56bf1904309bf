#ifndef XLA_GPU_TESTS_SIM_HIP_LIBRARY_H_
#define XLA_GPU_TESTS_SIM_HIP_LIBRARY_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "tests/sim/common/address_space.h"
#include "tests/sim/common/fault_plan.h"
#include "tests/sim/common/handle_table.h"
#include "tests/sim/common/library_hooks.h"
#include "tests/sim/common/rules.h"
#include "tests/sim/common/work_queue.h"
#include "tests/sim/hip/code_object.h"
#include "tests/sim/hip/hooks.h"

// The state of a stand-in for libamdhip64, which presents MI300Xs. It performs
// copies and fills, and checks launches but runs no kernels. Besides what HIP
// refuses, it refuses what some release from 6.3 on is known to get wrong, and
// what HIP's documents leave in doubt.
//
// One lock guards all of it, and queued work runs on the thread that waits.

namespace xla_gpu::sim::hip {

inline constexpr int kMostUrgentPriority = -1;

struct Graph;

struct Stream {
  int device = 0;
  int priority = 0;
  Ticket last = 0;
  std::shared_ptr<Graph> capture;  // A chain of what has been captured.
};

struct Event {
  Ticket recorded = 0;
  bool has_timing = false;
};

// The latest work on each stream that needs something to stay.
using Uses = std::map<const Stream*, Ticket>;

struct Module {
  int device = 0;
  std::map<std::string, KernelMetadata> kernels;
  std::map<std::string, hipFunction_t> functions;
  Uses uses;
};

struct Function {
  hipModule_t module = nullptr;
  std::string name;
};

// Of a function, a library's kernel or a child graph; or else of nothing.
struct Launch {
  hipFunction_t function = nullptr;
  KernelRun run;
  std::shared_ptr<const LibraryKernel> library;
  std::shared_ptr<const Graph> child;
};

struct Graph {
  std::map<hipGraphNode_t, int> positions;
  std::vector<Launch> nodes;
  std::vector<std::vector<int>> after;
};

struct Executable {
  hipGraph_t source = nullptr;
  Graph graph;
  int64_t updates = 0;
  Uses uses;
};

struct Library {
  Library(const Settings& settings, std::mutex& lock);

  absl::Status CheckDevice(int device) const;
  // The stream must belong to the calling thread's device.
  absl::StatusOr<Stream*> FindAnyStream(hipStream_t handle) const;
  // The same, for calls that cannot be captured.
  absl::StatusOr<Stream*> FindStream(hipStream_t handle) const;
  void Report(std::string_view where, std::string_view what);

  // Queues `run`, and notes it in each of `needs`.
  void Enqueue(Stream& stream, const std::vector<Uses*>& needs,
               std::function<void()> run);
  bool IsBusy(const Uses& uses) const;

  // The bytes of a range that `device` may read and write. Adds to `needs`.
  absl::StatusOr<std::byte*> Access(const void* address, uint64_t bytes,
                                    int device, std::vector<Uses*>& needs);

  const Settings settings;
  FaultPlan faults;
  AddressSpace memory;
  WorkQueue queue;

  // By their first addresses.
  std::map<uint64_t, Uses> mapping_uses;
  std::map<uint64_t, uint64_t> unused_reservation_bytes;

  HandleTable<hipStream_t, Stream> streams;
  HandleTable<hipEvent_t, Event> events;
  HandleTable<hipModule_t, Module> modules;
  HandleTable<hipFunction_t, Function> functions;
  HandleTable<hipGraph_t, Graph> graphs;
  HandleTable<hipGraphExec_t, Executable> executables;
  std::map<hipGraphNode_t, hipGraphNodeType> node_types;

  std::vector<KernelRun> kernel_runs;
  std::vector<std::string> reports;
};

// The calling thread's device.
int& CurrentDevice();

using CallBody = absl::FunctionRef<absl::Status(Library&)>;

// Runs the body of the entry point `symbol` under the lock, unless this call is
// the one that is to fail. library.cc lists what each status code stands for.
hipError_t Call(const char* symbol, CallBody body);
// The same for one that waits or releases, as it does even when made to fail.
hipError_t FinishingCall(const char* symbol, CallBody body);
// Runs `body` under the lock. It is no call of HIP's, and cannot fail.
void Inspect(absl::FunctionRef<void(Library&)> body);
// For one that breaks `rule` whatever its arguments.
hipError_t ForbiddenCall(const char* symbol, std::string_view rule);

}  // namespace xla_gpu::sim::hip

#endif  // XLA_GPU_TESTS_SIM_HIP_LIBRARY_H_
