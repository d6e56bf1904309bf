#ifndef XLA_GPU_RUNTIME_COMMAND_H_
#define XLA_GPU_RUNTIME_COMMAND_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "runtime/counters.h"
#include "runtime/device.h"
#include "runtime/library_call.h"

// What a command buffer holds. Its addresses come when it is submitted.

namespace xla_gpu {

// An offset from one of the addresses of `Bindings`.
struct BoundAddress {
  int64_t binding = 0;
  int64_t offset = 0;
  // The word of the pointer table that holds this address, or -1. A graph that
  // goes through that needs no update when the buffer moves.
  int64_t slot = -1;
};

struct Bindings {
  DeviceAddress Direct(BoundAddress at) const {
    return addresses[at.binding] + at.offset;
  }
  DeviceAddress InGraph(BoundAddress at) const {
    return at.slot < 0 ? Direct(at)
                       : kIndirect | (table + at.slot * sizeof(DeviceAddress));
  }

  std::span<const DeviceAddress> addresses;
  DeviceAddress table = 0;
};

// Runs on the submitting thread, between graphs.
using HostFunction = std::function<absl::Status(
    Stream& stream, std::span<const DeviceAddress> buffers,
    Counters& counters)>;

// A graph holds a loop's condition twice, so its size doubles with each loop
// that lies in the condition of another. The host drives the outer loops of a
// deeper nest than this.
inline constexpr int kDeepestNestOfConditions = 8;

struct Command {
  using Sequence = std::vector<Command>;

  // `operation` with these addresses: a launch's first arguments, a copy's
  // `from` and `to`, a fill's `to`, or a call's buffers.
  static Operation WithAddresses(Operation operation,
                                 std::span<const DeviceAddress> addresses);

  // For profilers.
  const std::string& Name() const;

  std::variant<Operation, Control, HostFunction> action;
  std::vector<BoundAddress> buffers;  // Of a control, its selector.
  // The distinct earlier commands of its sequence that it must follow.
  std::vector<int64_t> after;
  // Of a loop, the condition and the body; or else the branches.
  std::vector<Sequence> bodies;
  std::optional<int64_t> trip_count;  // Of a loop, if it is known.
  // A collective that it is or holds, if there is any.
  const LibraryCall* collective = nullptr;
  // The most loops in it that each lie in the last one's condition, itself too.
  int nest_of_conditions = 0;
  bool can_be_node = false;
  const std::string* name = nullptr;  // That of its thunk, if it has one.
};

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_COMMAND_H_
