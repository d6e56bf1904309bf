#ifndef XLA_GPU_TESTS_SIM_NCCL_OPERATION_H_
#define XLA_GPU_TESTS_SIM_NCCL_OPERATION_H_

#include <nccl.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/element_type.h"
#include "tests/sim/common/library_hooks.h"
#include "tests/sim/nccl/library.h"

namespace xla_gpu::sim::nccl {

// One call, such as `ncclAllReduce`.
struct Operation {
  enum class Kind : uint8_t {
    kAllReduce,
    kReduceScatter,
    kAllGather,
    kBroadcast,
    kSend,
    kRecv,
  };
  struct Buffer {
    Range range;  // Empty if there is none.
    uint64_t mapping = 0;
  };

  bool is_collective() const { return kind < Kind::kSend; }
  uint64_t piece_bytes() const { return count * ByteWidth(type); }
  // Equal for the calls of all ranks in one collective.
  std::string Describe() const;

  Kind kind = Kind::kAllReduce;
  ElementType type = ElementType::kU8;
  uint64_t count = 0;
  ncclRedOp_t reduction = ncclSum;
  int peer = 0;  // Or the root.
  Buffer input;
  Buffer output;
  // How many collectives the rank had captured before, if this one is.
  std::optional<int64_t> capture;
};

// Where the ranks of a collective, or a sender and its receiver, leave their
// inputs.
struct Meeting {
  struct Seat {
    int device = 0;
    std::optional<Operation> operation;  // Once the rank has come.
    DeviceBytes input;
  };
  std::vector<Seat> seats;

  bool is_full() const;
};

// What `operation` gives `rank`, once the meeting is full.
DeviceBytes OutputOf(const Operation& operation, const Meeting& meeting,
                     int rank);

}  // namespace xla_gpu::sim::nccl

#endif  // XLA_GPU_TESTS_SIM_NCCL_OPERATION_H_
