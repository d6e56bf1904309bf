#ifndef XLA_GPU_THUNKS_BASIC_THUNKS_H_
#define XLA_GPU_THUNKS_BASIC_THUNKS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "thunks/thunk.h"

namespace xla_gpu {

struct KernelLaunch {
  int64_t kernel = 0;  // An index into `Program::kernels`.
  int64_t blocks = 0;
  int threads = 0;
  // The kernel's arguments: the address of each buffer, then the scalars.
  std::vector<BufferUse> buffers;
  std::vector<int64_t> scalars;
  LaunchExtras extras;
};

// Launches a kernel. An empty grid does nothing.
class KernelThunk final : public Thunk {
 public:
  KernelThunk(std::string name, KernelLaunch launch);

  const KernelLaunch& launch() const { return launch_; }

  std::string Describe() const override;
  void Encode(ByteWriter& out) const override;
  Recorded Record(const RecordContext& context, After after,
                  CommandBuffer& commands) const override;

 private:
  KernelLaunch launch_;
};

// Copies between slices of one size. They are disjoint, or else the same slice,
// and then it does nothing.
class CopyThunk final : public Thunk {
 public:
  CopyThunk(std::string name, BufferSlice from, BufferSlice to);

  std::string Describe() const override;
  void Encode(ByteWriter& out) const override;
  Recorded Record(const RecordContext& context, After after,
                  CommandBuffer& commands) const override;

 private:
  BufferSlice from_;
  BufferSlice to_;
};

// Fills a slice with the low `pattern_bytes` (1, 2 or 4) of `pattern`.
class FillThunk final : public Thunk {
 public:
  FillThunk(std::string name, BufferSlice to, uint32_t pattern,
            int pattern_bytes);

  std::string Describe() const override;
  void Encode(ByteWriter& out) const override;
  Recorded Record(const RecordContext& context, After after,
                  CommandBuffer& commands) const override;

 private:
  BufferSlice to_;
  uint32_t pattern_;
  int pattern_bytes_;
};

// Runs a function of the user's on the host, with the addresses of `buffers`.
class HostCallThunk final : public Thunk {
 public:
  // `call` is an index into `Program::host_calls`.
  HostCallThunk(std::string name, int64_t call, std::vector<BufferUse> buffers);

  bool does_nothing() const override { return false; }
  std::string Describe() const override;
  void Encode(ByteWriter& out) const override;
  Recorded Record(const RecordContext& context, After after,
                  CommandBuffer& commands) const override;

 private:
  int64_t call_;
  std::vector<BufferUse> buffers_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_THUNKS_BASIC_THUNKS_H_
