#ifndef XLA_GPU_THUNKS_LIBRARY_THUNK_H_
#define XLA_GPU_THUNKS_LIBRARY_THUNK_H_

#include <cstdint>
#include <string>
#include <vector>

#include "thunks/program.h"
#include "thunks/thunk.h"

namespace xla_gpu {

// Has a library run a product, a convolution or a collective on `buffers`.
class LibraryThunk final : public Thunk {
 public:
  // `problem` is an index into `Program::library_problems`.
  LibraryThunk(std::string name, Library library, int64_t problem,
               std::vector<BufferUse> buffers);

  int64_t problem() const { return problem_; }
  const std::vector<BufferUse>& buffers() const { return buffers_; }

  std::string Describe() const override;
  void Encode(ByteWriter& out) const override;
  Recorded Record(const RecordContext& context, After after,
                  CommandBuffer& commands) const override;

 private:
  Library library_;
  int64_t problem_;
  std::vector<BufferUse> buffers_;
};

// Returns the index of `problem` among the program's, which gain it if it is
// new.
int64_t AddLibraryProblem(Program::LibraryProblem problem, Program& program);

// In the program's order, with those in loops and branches. One whose problem
// does not exist is left out, for recording to refuse.
std::vector<const LibraryThunk*> LibraryThunksOf(const Program& program);

// For each of the program's library problems, the first thunk to run it, or
// null.
std::vector<const LibraryThunk*> FirstThunkOfEachProblem(
    const Program& program);

}  // namespace xla_gpu

#endif  // XLA_GPU_THUNKS_LIBRARY_THUNK_H_
