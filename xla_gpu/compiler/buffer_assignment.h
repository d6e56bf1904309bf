#ifndef XLA_GPU_XLA_GPU_COMPILER_BUFFER_ASSIGNMENT_H_
#define XLA_GPU_XLA_GPU_COMPILER_BUFFER_ASSIGNMENT_H_

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "hlo/module.h"
#include "hlo/patterns/control_flow.h"
#include "passes/memory/spaces.h"
#include "passes/memory/value_flow.h"
#include "xla_gpu/compiler/concurrent_packing.h"

namespace xla_gpu {

// Every temporary starts at a multiple of this.
inline constexpr int64_t kTemporaryAlignment = 256;

// Memory that holds one value after another, each replacing the last in place.
struct AssignedBuffer {
  enum class Kind : uint8_t { kInput, kOutput, kConstant, kTemporary };
  Kind kind = Kind::kTemporary;
  int64_t index = 0;  // Of the input or output.
  const Instruction* first_producer = nullptr;
  int64_t bytes = 0;
  // For temporaries: when it is in use, both ends included, and where it lies
  // among its routine's.
  int64_t start = 0;
  int64_t end = 0;
  int64_t offset = 0;
  // Of the first producer's result; -1 for its workspace.
  int64_t leaf = -1;
  MemorySpace space = MemorySpace::kDevice;  // For temporaries.
};

// Where the arrays of one scheduled routine live, once copies are in place.
class RoutineBuffers {
 public:
  // Decides which values share a buffer. Up to `concurrency_budget` bytes go to
  // keeping apart those whose instructions could run at the same time.
  RoutineBuffers(const Routine& routine, int64_t concurrency_budget,
                 SpacePlanner& spaces);

  const Computation& computation() const { return computation_; }
  const ValueFlow& flow() const { return flow_; }
  std::span<const AssignedBuffer> all() const { return buffers_; }
  const AssignedBuffer& BufferOf(const Instruction& instruction,
                                 int64_t leaf = 0) const;
  // For each operand of `fusion`, the output that shares its buffer, or -1.
  std::vector<int> OverwrittenOperands(const Instruction& fusion) const;

  // Keeps all that these adjacent fusions use alive for as long as any runs.
  void RunTogether(std::span<const Instruction* const> fusions);

  // Places the temporaries, reusing the space of those that are dead. An
  // instruction gets a workspace of `workspace_bytes` while it runs.
  void PlaceTemporaries(
      const std::function<BytesBySpace(const Instruction&)>& workspace_bytes);
  const BytesBySpace& temporary_bytes() const { return temporary_bytes_; }
  int64_t WorkspaceOffset(const Instruction& instruction,
                          MemorySpace space = MemorySpace::kDevice) const;

  std::string ToString() const;

 private:
  void TraceUsers();
  int64_t EndOf(int64_t origin) const;
  void AssignOrigin(int64_t origin);
  void Pack(MemorySpace space, std::span<const Users> users);
  bool SpendToKeepApart(int64_t old, int64_t time);

  const Computation& computation_;
  ValueFlow flow_;
  std::vector<MemorySpace> space_of_origin_;
  // The last done whose start touches it, or 0.
  std::vector<int64_t> done_of_origin_;
  int64_t concurrency_budget_;  // What is left of it.
  Ancestry ancestry_;           // Of the instructions that run, by their times.
  std::vector<Users> users_of_origin_;
  std::vector<AssignedBuffer> buffers_;
  std::vector<int64_t> buffer_of_origin_;
  // By instruction id and space.
  std::map<std::pair<int64_t, MemorySpace>, int64_t> workspace_buffers_;
  BytesBySpace temporary_bytes_;
};

using ModuleBuffers = std::unordered_map<const Computation*, RoutineBuffers>;

}  // namespace xla_gpu

#endif  // XLA_GPU_XLA_GPU_COMPILER_BUFFER_ASSIGNMENT_H_
