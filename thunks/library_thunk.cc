#include "thunks/library_thunk.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "thunks/encoding.h"
#include "thunks/recording.h"

namespace xla_gpu {
namespace {

void AppendLibraryThunks(const ThunkSequence& thunks,
                         std::vector<const LibraryThunk*>& calls) {
  for (const auto& thunk : thunks) {
    if (const auto* call = dynamic_cast<const LibraryThunk*>(thunk.get())) {
      calls.push_back(call);
    }
    for (const Thunk::Nested& part : thunk->nested()) {
      AppendLibraryThunks(part.thunks, calls);
    }
  }
}

}  // namespace

LibraryThunk::LibraryThunk(std::string name, Library library, int64_t problem,
                           std::vector<BufferUse> buffers)
    : Thunk(std::move(name), buffers, {}, library == Library::kCollectives),
      library_(library),
      problem_(problem),
      buffers_(std::move(buffers)) {}

std::string LibraryThunk::Describe() const {
  return absl::StrFormat("%s %d(%s)",
                         holds_collective() ? "collective" : "library call",
                         problem_, UsesToString(buffers_));
}

void LibraryThunk::Encode(ByteWriter& out) const {
  out.Write("library call", library_, problem_, buffers_);
}

Thunk::Recorded LibraryThunk::Record(const RecordContext& context, After after,
                                     CommandBuffer& commands) const {
  ASSIGN_OR_RETURN(const LibraryCall* call, context.FindLibraryCall(problem_));
  ASSIGN_OR_RETURN(std::vector<BoundAddress> buffers,
                   context.BindAll(buffers_, Reach::kDirect));
  return commands.CallLibrary(*call, std::move(buffers), after);
}

int64_t AddLibraryProblem(Program::LibraryProblem problem, Program& program) {
  std::vector<Program::LibraryProblem>& all = program.library_problems;
  const auto found = std::ranges::find(all, problem);
  if (found != all.end()) return found - all.begin();
  all.push_back(std::move(problem));
  return std::ssize(all) - 1;
}

std::vector<const LibraryThunk*> LibraryThunksOf(const Program& program) {
  std::vector<const LibraryThunk*> calls;
  AppendLibraryThunks(program.thunks, calls);
  std::erase_if(calls, [&](const LibraryThunk* call) {
    return call->problem() < 0 ||
           call->problem() >= std::ssize(program.library_problems);
  });
  return calls;
}

std::vector<const LibraryThunk*> FirstThunkOfEachProblem(
    const Program& program) {
  std::vector<const LibraryThunk*> first(program.library_problems.size());
  for (const LibraryThunk* call : LibraryThunksOf(program)) {
    if (first[call->problem()] == nullptr) first[call->problem()] = call;
  }
  return first;
}

}  // namespace xla_gpu
