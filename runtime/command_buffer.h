#ifndef XLA_GPU_RUNTIME_COMMAND_BUFFER_H_
#define XLA_GPU_RUNTIME_COMMAND_BUFFER_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/counters.h"
#include "runtime/device.h"

namespace xla_gpu {

// An offset from one of the addresses that are given to `Submit`.
struct BoundAddress {
  int64_t binding = 0;
  int64_t offset = 0;
};

// Commands for one stream, recorded once and given their buffers each time that
// they are submitted. Not thread-safe.
//
// With graphs, each run of launches, copies and fills is one graph: it is built
// when it is first reached, and afterwards only the nodes whose addresses moved
// are updated. The host drives loops and branches between these graphs. They
// carry edges like any other command, so that a platform can make them nodes.
// Where graphs take only launches, copies and fills go between graphs too.
class CommandBuffer {
 public:
  enum class Mode : uint8_t {
    kGraphs,
    kDirect,  // Issues the commands to the stream one by one.
  };
  using Id = int64_t;
  // The distinct earlier commands of this buffer that a new one must follow.
  using After = std::span<const Id>;

  CommandBuffer(Stream& stream, Mode mode);
  CommandBuffer(CommandBuffer&&) noexcept;
  ~CommandBuffer();

  // An empty buffer for the body of one of this buffer's commands.
  CommandBuffer CreateNested() const { return {stream_, mode_}; }

  // Recording, which ends with the first `Submit`. Grids and sizes are
  // positive.
  Id Launch(KernelHandle kernel, int64_t blocks, int threads,
            std::vector<BoundAddress> buffers, std::span<const int64_t> scalars,
            After after);
  Id Copy(BoundAddress from, BoundAddress to, int64_t bytes, After after);
  Id Fill(BoundAddress to, int64_t bytes, uint32_t pattern, int pattern_bytes,
          After after);
  // Runs `condition`, and while that leaves the byte at `predicate` non-zero,
  // `body` and `condition` again.
  Id While(BoundAddress predicate, CommandBuffer condition, CommandBuffer body,
           After after);
  // A selector of 1 byte is a pred, and true picks the first of two branches.
  // One of 4 bytes is an index, and out of range picks the last branch.
  Id Conditional(BoundAddress selector, int selector_bytes,
                 std::vector<CommandBuffer> branches, After after);

  // Queues the commands on the stream and adds what that took to `counters`.
  // It waits only for the values that loops and branches need.
  absl::Status Submit(std::span<const DeviceAddress> bindings,
                      Counters& counters);

 private:
  struct Command;
  struct Segment;

  Id Append(Command command, After after);
  absl::Status Issue(const Segment& segment,
                     std::span<const DeviceAddress> bindings,
                     Counters& counters);
  absl::StatusOr<std::unique_ptr<Graph>> BuildGraph(const Segment& segment);
  absl::Status Replay(Segment& segment, std::span<const DeviceAddress> bindings,
                      Counters& counters);

  Stream& stream_;
  Mode mode_;
  std::vector<Command> commands_;
  std::vector<Segment> segments_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_COMMAND_BUFFER_H_
