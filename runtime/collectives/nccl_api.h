#ifndef XLA_GPU_RUNTIME_COLLECTIVES_NCCL_API_H_
#define XLA_GPU_RUNTIME_COLLECTIVES_NCCL_API_H_

#include <nccl.h>

#include <string_view>

#include "absl/status/statusor.h"
#include "runtime/gpu/entry_point.h"
#include "target/target.h"

namespace xla_gpu {

// clang-format off
#define XLA_GPU_NCCL_ENTRY_POINTS(X) \
  X(AllGather)                       \
  X(AllReduce)                       \
  X(Broadcast)                       \
  X(CommAbort)                       \
  X(CommDeregister)                  \
  X(CommDestroy)                     \
  X(CommFinalize)                    \
  X(CommGetAsyncError)               \
  X(CommInitRankConfig)              \
  X(CommRegister)                    \
  X(CommSplit)                       \
  X(GetErrorString)                  \
  X(GetLastError)                    \
  X(GetUniqueId)                     \
  X(GetVersion)                      \
  X(GroupEnd)                        \
  X(GroupStart)                      \
  X(MemAlloc)                        \
  X(MemFree)                         \
  X(Recv)                            \
  X(ReduceScatter)                   \
  X(Send)
// clang-format on

// NCCL, or RCCL, which has the same functions and types.
struct NcclApi {
  // The library for `target`'s GPUs, which stays loaded.
  static absl::StatusOr<NcclApi> Open(const Target& target);

  // A call that is still in progress counts as a success.
  template <typename Entry, typename... Arguments>
  absl::Status Call(Entry NcclApi::* entry, Arguments... arguments) const {
    return Check((this->*entry).name, (this->*entry).function(arguments...));
  }
  absl::Status Check(std::string_view call, ncclResult_t result) const;

  std::string_view name;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declaration.
#define XLA_GPU_DECLARE(name) \
  EntryPoint<decltype(&nccl##name)> name = {"nccl" #name};
  // NOLINTEND(bugprone-macro-parentheses)
  XLA_GPU_NCCL_ENTRY_POINTS(XLA_GPU_DECLARE)
#undef XLA_GPU_DECLARE
};

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_COLLECTIVES_NCCL_API_H_
