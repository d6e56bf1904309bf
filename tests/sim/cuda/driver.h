#ifndef XLA_GPU_TESTS_SIM_CUDA_DRIVER_H_
#define XLA_GPU_TESTS_SIM_CUDA_DRIVER_H_

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "tests/sim/common/address_space.h"
#include "tests/sim/common/fault_plan.h"
#include "tests/sim/common/handle_table.h"
#include "tests/sim/common/rules.h"
#include "tests/sim/common/work_queue.h"
#include "tests/sim/cuda/hooks.h"
#include "tests/sim/ptx/machine.h"

// The state of the stand-in driver. One lock guards all of it, and queued work
// runs on the thread that waits for it. Where NVIDIA's documents leave a doubt
// about what is allowed, the stand-in refuses.

namespace xla_gpu::sim {

// An H100's limits.
inline constexpr int kDefaultSharedBytes = 48 << 10;
inline constexpr int kReservedSharedBytes = 1 << 10;  // For each block.
inline constexpr int kSharedBytesPerMultiprocessor = 228 << 10;
inline constexpr int kThreadsPerMultiprocessor = 2048;
inline constexpr int kBlocksPerMultiprocessor = 32;
inline constexpr int kMostUrgentPriority = -5;

// An error that the caller sees as `code`. `rule` goes to the standard error;
// answers that a correct program may get have none.
absl::Status Refuse(CUresult code, std::string_view rule = {});
// Refuses with `code` unless `holds`.
absl::Status Require(bool holds, std::string_view rule, CUresult code);

struct Capture;
struct Executable;
struct Graph;
struct Node;
struct Stream;

struct Context {
  // An error, once it is destroyed or any of its work has faulted.
  absl::Status Check() const;

  CUcontext handle = nullptr;
  int device = 0;
  bool is_destroyed = false;
  CUresult fault = CUDA_SUCCESS;
  std::shared_ptr<Stream> legacy_stream;
  // What the legacy stream has yet to wait for.
  std::map<const Stream*, Ticket> blocking_work;
  std::set<CUdeviceptr> allocations;
};

struct Module {
  Context* context = nullptr;
  std::unique_ptr<PtxModule> code;
  std::map<std::string, CUfunction> functions;
};

struct Function {
  Context* context = nullptr;
  const Kernel* kernel = nullptr;  // Gone when the module is.
  int most_dynamic_shared_bytes = 0;
};

// A place in a capture: what is recorded next follows these nodes.
struct CapturePoint {
  std::shared_ptr<Capture> capture;  // Null outside one.
  std::vector<CUgraphNode> after;
};

struct Stream {
  Context* context = nullptr;
  bool is_blocking = true;  // Whether it is ordered with the legacy stream.
  int priority = 0;
  Ticket last = 0;
  CapturePoint point;
};

struct Event {
  Context* context = nullptr;
  bool has_timing = true;
  Ticket recorded = 0;
  std::shared_ptr<int64_t> nanoseconds;  // Set when the record runs.
  CapturePoint point;
};

// The handle of a conditional node.
struct Condition {
  CUgraph graph = nullptr;
  Context* context = nullptr;
  bool is_used = false;
};

struct Driver {
  Driver(const Settings& settings, std::mutex& lock);

  absl::Status CheckDevice(int device) const;
  // These also fail if the context does not pass its `Check`.
  absl::StatusOr<Context*> FindContext(CUcontext handle) const;
  absl::StatusOr<Context*> CurrentContext() const;
  absl::StatusOr<Stream*> FindStream(CUstream handle) const;

  // Queues `run` behind the stream's work and `after`. It is skipped if the
  // context has faulted by then, and its own error is such a fault.
  Ticket Enqueue(Stream& stream, std::vector<Ticket> after,
                 std::function<absl::Status(Ticket)> run);
  // The same for work that is resumed until it is done. Only if it `may_wait`
  // for other devices does that take more than one call.
  Ticket Enqueue(Stream& stream, std::vector<Ticket> after, bool may_wait,
                 std::function<absl::StatusOr<Progress>(Ticket)> resume);
  void Record(Event& event, Stream& stream);

  void Report(std::string_view where, std::string_view what);
  void Count(const std::string& kernel, const KernelCounters& counters);

  const Settings settings;
  bool is_initialised = false;
  FaultPlan faults;
  AddressSpace memory;
  WorkQueue queue;
  // For events. It grows with the work done, and says nothing of real speed.
  int64_t nanoseconds = 0;

  struct PrimaryContext {
    CUcontext handle = nullptr;
    int retains = 0;
  };
  std::vector<PrimaryContext> primary_contexts;
  // Other objects point to their contexts, even to destroyed ones.
  std::vector<std::shared_ptr<Context>> all_contexts;
  int64_t abandoned_allocations = 0;
  std::vector<std::shared_ptr<Capture>> captures;  // Those under way.

  HandleTable<CUcontext, Context> contexts;
  HandleTable<CUmodule, Module> modules;
  HandleTable<CUfunction, Function> functions;
  HandleTable<CUstream, Stream> streams;
  HandleTable<CUevent, Event> events;
  HandleTable<CUgraph, Graph> graphs;
  HandleTable<CUgraphNode, Node> nodes;
  HandleTable<CUgraphConditionalHandle, Condition> conditions;
  HandleTable<CUgraphExec, Executable> executables;

  std::vector<KernelRun> kernel_runs;
  std::vector<std::string> reports;
};

// The calling thread's contexts, the current one last.
std::vector<CUcontext>& ContextStack();

// A pointer that must not be null.
struct Required {
  template <typename T>
  Required(const T* pointer)  // NOLINT(google-explicit-constructor)
      : is_given(pointer != nullptr) {}
  bool is_given;
};

using CallBody = absl::FunctionRef<absl::Status(Driver&)>;

// Runs the body of the entry point `symbol` under the lock, unless one of the
// `required` pointers is null or this call is the one that is to fail.
CUresult Call(const char* symbol, std::initializer_list<Required> required,
              CallBody body);
// The same for one that may come before `cuInit`.
CUresult EarlyCall(const char* symbol, std::initializer_list<Required> required,
                   CallBody body);
// Runs `body` under the lock. It is no call of the driver's, and cannot fail.
void Inspect(absl::FunctionRef<void(Driver&)> body);
// Like `Call`, for one that releases something, as it does even when made to
// fail.
CUresult ReleasingCall(const char* symbol, CallBody body);

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_CUDA_DRIVER_H_
