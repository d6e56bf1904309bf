#ifndef XLA_GPU_THUNKS_CONTROL_THUNKS_H_
#define XLA_GPU_THUNKS_CONTROL_THUNKS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "thunks/thunk.h"

namespace xla_gpu {

// Runs `condition`, which writes the one byte of `predicate`, and while that is
// true, `body` and `condition` again. Given `trip_count`, the condition may be
// left out.
class WhileThunk final : public Thunk {
 public:
  WhileThunk(std::string name, BufferSlice predicate, ThunkSequence condition,
             ThunkSequence body,
             std::optional<int64_t> trip_count = std::nullopt);

  std::string Describe() const override;
  void Encode(ByteWriter& out) const override;
  Recorded Record(const RecordContext& context, After after,
                  CommandBuffer& commands) const override;

 private:
  BufferSlice predicate_;
  std::optional<int64_t> trip_count_;
};

// Runs one branch. A selector of 1 byte is a pred, and true runs branch 0. One
// of 4 bytes is an s32 index, and out of range runs the last branch.
class ConditionalThunk final : public Thunk {
 public:
  ConditionalThunk(std::string name, BufferSlice selector,
                   std::vector<ThunkSequence> branches);

  std::string Describe() const override;
  void Encode(ByteWriter& out) const override;
  Recorded Record(const RecordContext& context, After after,
                  CommandBuffer& commands) const override;

 private:
  BufferSlice selector_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_THUNKS_CONTROL_THUNKS_H_
