#ifndef XLA_GPU_RUNTIME_DEVICE_H_
#define XLA_GPU_RUNTIME_DEVICE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "runtime/markers.h"
#include "runtime/operation.h"
#include "runtime/virtual_memory.h"
#include "target/target.h"

// What a platform implements. Allocation, command buffers and control flow are
// written once, above these classes.
//
// Each object is destroyed before the one that made it. All but graphs may be
// used by several threads at once. A failure of queued work is reported by a
// later wait.

namespace xla_gpu {

// A point in the work of a stream.
class Event {
 public:
  virtual ~Event() = default;

  // Whether everything before that point has finished.
  virtual absl::StatusOr<bool> IsDone() const = 0;
  // Blocks the calling thread until it has.
  virtual absl::Status Wait() const = 0;
};

// The time at which a stream reached a point in its work.
class Timestamp {
 public:
  virtual ~Timestamp() = default;

  // Blocks until it has. `earlier` is of the same stream.
  virtual absl::StatusOr<double> SecondsSince(
      const Timestamp& earlier) const = 0;
};

// Operations and the edges between them, launched as one on the stream that
// made the graph. Nodes are added, then the graph is instantiated once, and
// from then on it is updated and launched. It may be destroyed while it runs.
class Graph {
 public:
  virtual ~Graph() = default;

  // Nodes are numbered from 0 as they are added, whatever body they are in.
  // `after` holds distinct nodes of the same body.
  using Body = int64_t;
  static constexpr Body kRoot = 0;
  virtual absl::Status AddNode(const Operation& operation,
                               std::span<const int64_t> after, Body body) = 0;
  // Returns the first of its bodies, which have consecutive numbers. Only for a
  // target whose graphs take control.
  virtual absl::StatusOr<Body> AddControl(const Control& control,
                                          std::span<const int64_t> after,
                                          Body body) = 0;
  virtual absl::Status Instantiate() = 0;

  // `operation` differs from the node's in its addresses only. Launches that
  // are already queued keep the old ones. If this fails, build the graph anew.
  virtual absl::Status UpdateNode(int64_t node, const Operation& operation) = 0;
  virtual absl::Status Launch() = 0;
};

// A queue of work that runs in order, while the caller goes on. Destroying a
// stream waits for its work.
class Stream {
 public:
  virtual ~Stream() = default;

  virtual absl::Status Enqueue(const Operation& operation) = 0;
  // Runs a call for the first time, in which a library may allocate or connect,
  // and waits. Fails if a graph could not hold what the library issues.
  virtual absl::Status WarmUp(const CallOperation& call) {
    const absl::Status queued = Enqueue(call);
    return queued.ok() ? Synchronize() : queued;
  }
  virtual absl::StatusOr<std::unique_ptr<Graph>> CreateGraph() = 0;
  // That of its device, which says what graphs can hold.
  virtual const Target& target() const = 0;
  // The driver's handle; null on the host.
  virtual void* native() const { return nullptr; }
  // Runs `function` with the stream's device selected on this thread.
  virtual absl::Status WithDevice(absl::FunctionRef<absl::Status()> function) {
    return function();
  }
  // Null unless a profiler is attached.
  virtual const Markers* markers() const { return nullptr; }

  // The host's side of these two must stay until the copy is done.
  virtual absl::Status QueueCopyToDevice(std::span<const std::byte> from,
                                         DeviceAddress to) = 0;
  virtual absl::Status QueueCopyToHost(DeviceAddress from,
                                       std::span<std::byte> to) = 0;
  // Queues a copy of a few words, which it keeps for as long as it needs them.
  virtual absl::Status QueueWrite(std::vector<uint64_t> words,
                                  DeviceAddress to) = 0;

  // These two come after the work queued so far, and return when they are done.
  absl::Status CopyToDevice(std::span<const std::byte> from, DeviceAddress to) {
    const absl::Status queued = QueueCopyToDevice(from, to);
    return queued.ok() ? Synchronize() : queued;
  }
  absl::Status CopyToHost(DeviceAddress from, std::span<std::byte> to) {
    const absl::Status queued = QueueCopyToHost(from, to);
    return queued.ok() ? Synchronize() : queued;
  }

  virtual absl::StatusOr<std::unique_ptr<Event>> RecordEvent() = 0;
  virtual absl::StatusOr<std::unique_ptr<Timestamp>> RecordTime() = 0;
  // Holds later work back until `event`, of any stream of this platform, is
  // done. The event may be destroyed at once.
  virtual absl::Status WaitFor(const Event& event) = 0;
  // The same for the work that is queued on `leader` so far.
  absl::Status Follow(Stream& leader) {
    if (&leader == this) return absl::OkStatus();
    const absl::StatusOr<std::unique_ptr<Event>> event = leader.RecordEvent();
    return event.ok() ? WaitFor(**event) : event.status();
  }
  // Blocks the calling thread until the work queued so far has finished.
  virtual absl::Status Synchronize() = 0;
};

// Compiled kernels.
struct DeviceCode {
  std::string image;
  // The same kernels for a driver to compile, should it refuse `image` or there
  // be none. Empty if the target has no such form.
  std::string portable_image;
};

// A code object on a device. It must outlive every launch of its kernels.
class LoadedCode {
 public:
  virtual ~LoadedCode() = default;

  virtual absl::StatusOr<KernelHandle> FindKernel(
      const std::string& symbol) = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  // What to compile for.
  virtual const Target& target() const = 0;
  // For people: "NVIDIA H100 (sm_90, 79.2 GiB)".
  virtual std::string Describe() const = 0;
  // The names of all of the platform's devices, by number.
  virtual absl::StatusOr<std::vector<std::string>> ListDevices() const = 0;
  // Whether buffers should be poisoned and fenced with unmapped pages.
  virtual bool checks_memory() const { return false; }

  // Whether its copies can read the mapped memory of `other`, a device of the
  // same platform.
  virtual bool CanReach(const Device& other) const = 0;

  virtual VirtualMemory& memory() = 0;
  // The host's memory, pinned where kernels can address it.
  virtual VirtualMemory& pinned_memory() { return memory(); }
  virtual absl::StatusOr<std::unique_ptr<Stream>> CreateStream() = 0;
  // Wraps a stream of the driver's that the caller owns, and that outlives it.
  virtual absl::StatusOr<std::unique_ptr<Stream>> AdoptStream(void* native) = 0;
  // `code` was compiled for `target()`, and need not outlive the call.
  virtual absl::StatusOr<std::unique_ptr<LoadedCode>> Load(
      const DeviceCode& code) = 0;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_DEVICE_H_
