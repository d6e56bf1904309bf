#ifndef XLA_GPU_THUNKS_THUNK_H_
#define XLA_GPU_THUNKS_THUNK_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/command_buffer.h"
#include "thunks/buffer_slice.h"

namespace xla_gpu {

class ByteWriter;
class RecordContext;
class Thunk;

using ThunkSequence = std::vector<std::unique_ptr<Thunk>>;

// One step of a compiled program. It is immutable and knows no device or
// address, so any number of threads and devices can share it.
class Thunk {
 public:
  // A sequence that a thunk runs, and the part that it plays.
  struct Nested {
    std::string role;
    ThunkSequence thunks;
  };

  using After = CommandBuffer::After;
  // The command that dependants must follow.
  using Recorded = absl::StatusOr<CommandBuffer::Id>;

  virtual ~Thunk() = default;

  const std::string& name() const { return name_; }
  // Every byte that it or a nested thunk may touch. Ordering follows from this.
  std::span<const BufferUse> uses() const { return uses_; }
  std::span<const Nested> nested() const { return nested_; }
  // Whether it is or holds a collective. Those run in the program's order.
  bool holds_collective() const { return holds_collective_; }
  // Such a thunk is never recorded.
  virtual bool does_nothing() const { return uses_.empty(); }

  // One line, without the name or the nested thunks.
  virtual std::string Describe() const = 0;

  // Writes its kind and what `DecodeThunk` needs, but not its name or the
  // nested thunks.
  virtual void Encode(ByteWriter& out) const = 0;

  // The one way to run.
  virtual Recorded Record(const RecordContext& context, After after,
                          CommandBuffer& commands) const = 0;

 protected:
  // The uses of `nested` are added to `uses`.
  Thunk(std::string name, std::vector<BufferUse> uses,
        std::vector<Nested> nested = {}, bool is_collective = false);

 private:
  std::string name_;
  std::vector<BufferUse> uses_;
  std::vector<Nested> nested_;
  bool holds_collective_;
};

// The bytes of a slice as a half-open range: "temp[256:512]", "arg2[0:64]".
std::string SliceToString(const BufferSlice& slice);
std::string UsesToString(std::span<const BufferUse> uses);

}  // namespace xla_gpu

#endif  // XLA_GPU_THUNKS_THUNK_H_
