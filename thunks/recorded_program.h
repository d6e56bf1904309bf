#ifndef XLA_GPU_THUNKS_RECORDED_PROGRAM_H_
#define XLA_GPU_THUNKS_RECORDED_PROGRAM_H_

#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "runtime/allocator.h"
#include "runtime/command_buffer.h"
#include "runtime/page_windows.h"
#include "thunks/program.h"
#include "thunks/recording.h"

namespace xla_gpu {

// How graphs reach the arguments and results of a call.
enum class UpdateMode : uint8_t {
  // Through a table of pointers. For a kernel that cannot use one, a buffer
  // that keeps moving is staged if it is small, and remapped if it is large.
  kAuto,
  kUpdate,  // Nodes are patched.
  kRemap,   // As `kAuto`, but every buffer with pages of its own is remapped.
};

// Where and how programs run. All of it outlives them.
struct RunContext {
  Allocator& AllocatorFor(MemorySpace space) const {
    return space == MemorySpace::kPinnedHost && pinned_allocator != nullptr
               ? *pinned_allocator
               : allocator;
  }

  Device& device;
  Allocator& allocator;
  Stream& stream;
  CommandBuffer::Mode mode = CommandBuffer::Mode::kGraphs;
  UpdateMode update_mode = UpdateMode::kAuto;
  GraphLog log;
  // For programs that use pinned host memory.
  Allocator* pinned_allocator = nullptr;
};

// One command buffer of a program, and the fixed addresses through which its
// graphs reach buffers that move. Not thread-safe.
class RecordedProgram {
 public:
  // The `staged` bindings are copied to and from memory that stays put.
  static absl::StatusOr<std::unique_ptr<RecordedProgram>> Record(
      const Program& program, const ProgramHandles& handles,
      const RunContext& context, const std::set<int64_t>& staged);

  // The bindings whose addresses nodes hold themselves.
  const std::set<int64_t>& direct_bindings() const {
    return uses_.direct_bindings;
  }
  // Whether `Run` would have to unmap pages, and so wait for the last call.
  bool MustUnmapFor(const Remappings& remappings) const;

  void set_timer(CommandTimer* timer) { commands_.set_timer(timer); }

  // `remappings` go by binding. `start` runs once memory and graphs are ready,
  // and before any of the caller's buffers changes.
  absl::Status Run(std::vector<DeviceAddress> bindings,
                   const Remappings& remappings, Counters& counters,
                   absl::FunctionRef<absl::Status()> start);

 private:
  struct Stage {
    int64_t binding = 0;
    Allocation memory;
  };

  RecordedProgram(const Program& program, const RunContext& context)
      : program_(program),
        context_(context),
        commands_(context.stream, context.mode, context.log) {}

  absl::Status WriteTable(std::span<const DeviceAddress> bindings,
                          Counters& counters);

  const Program& program_;
  const RunContext context_;
  AddressUses uses_;
  // The caller's own buffer for each gets a binding after the program's.
  std::vector<Stage> stages_;
  std::shared_ptr<PageWindows> windows_;  // Null until a call remaps.
  Allocation table_;
  std::vector<uint64_t> table_contents_;
  CommandBuffer commands_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_THUNKS_RECORDED_PROGRAM_H_
