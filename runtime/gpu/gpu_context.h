#ifndef XLA_GPU_RUNTIME_GPU_GPU_CONTEXT_H_
#define XLA_GPU_RUNTIME_GPU_GPU_CONTEXT_H_

#include <bit>
#include <cstdint>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "runtime/gpu/entry_point.h"
#include "runtime/operation.h"

// CUDA and HIP differ mostly in names, so the device, its streams and its
// graphs are written once, over an `Api`. That is a struct for one GPU, with
//
//   - an `EntryPoint` for each function of the driver, under CUDA's name;
//   - the driver's types and constants, and functions that fill in its structs;
//   - `GraphFactory`, which holds what its graphs share and makes them;
//   - `OnDevice(call)`, which selects the GPU on this thread for one call;
//   - `device`, the GPU's number, and `markers`, if a profiler is attached;
//   - `kRules`, for the ways in which the drivers behave differently.

namespace xla_gpu {

struct DriverRules {
  // The limits of one launch.
  int64_t most_blocks = INT64_MAX;
  int64_t most_threads = INT64_MAX;
  // After so many updates of its nodes, a graph has to be built anew.
  int64_t most_updates = INT64_MAX;

  bool can_destroy_running_graphs = true;
  bool can_remap = true;
};

template <typename Api>
absl::Status ToStatus(const Api& api, typename Api::Result result,
                      const char* call) {
  if (result == Api::kSuccess) return absl::OkStatus();
  const auto [name, meaning] = api.Explain(result);
  return absl::Status(
      result == Api::kOutOfMemory ? absl::StatusCode::kResourceExhausted
                                  : absl::StatusCode::kInternal,
      absl::StrFormat("%s failed with %s (%d): %s", call,
                      name != nullptr ? name : "an unknown error", result,
                      meaning != nullptr ? meaning : "no description"));
}

// For the calls that need no GPU to be selected.
template <typename Api, typename Entry, typename... Arguments>
absl::Status CallDriver(const Api& api, Entry Api::* entry,
                        Arguments... arguments) {
  return ToStatus(api, (api.*entry).function(arguments...), (api.*entry).name);
}

// Makes calls to one GPU, leaving the calling thread's own choice of GPU as it
// was. Each `entry` is a member of `Api`. Thread-safe.
template <typename Api>
class GpuContext {
 public:
  using Result = Api::Result;

  explicit GpuContext(Api api) : api_(std::move(api)) {}

  const Api& api() const { return api_; }
  static Api::Pointer Pointer(DeviceAddress address) {
    return std::bit_cast<typename Api::Pointer>(address);
  }

  template <typename Entry, typename... Arguments>
  absl::Status Call(Entry Api::* entry, Arguments... arguments) const {
    return Check(entry, TryCall(entry, arguments...));
  }

  template <typename Entry, typename... Arguments>
  Result TryCall(Entry Api::* entry, Arguments... arguments) const {
    return api_.OnDevice([&] { return (api_.*entry).function(arguments...); });
  }

  // Runs `function` with the GPU selected on this thread.
  absl::Status WithDevice(absl::FunctionRef<absl::Status()> function) const {
    absl::Status status;
    const Result selected = api_.OnDevice([&] {
      status = function();
      return Api::kSuccess;
    });
    status.Update(ToStatus(api_, selected, "selecting the GPU"));
    return status;
  }

  // For a call that waits or releases. It is made even if the GPU cannot be
  // selected, as leaving it out would leave work running or a resource lost.
  template <typename Entry, typename... Arguments>
  absl::Status Finish(Entry Api::* entry, Arguments... arguments) const {
    bool called = false;
    const auto call = [&] {
      called = true;
      return (api_.*entry).function(arguments...);
    };
    const Result result = api_.OnDevice(call);
    return Check(entry, called ? result : call());
  }

  // The same for a destructor, which has no one to tell of a failure.
  template <typename Entry, typename... Arguments>
  void Release(Entry Api::* entry, Arguments... arguments) const {
    Finish(entry, arguments...).IgnoreError();
  }

  template <typename Entry>
  absl::Status Check(Entry Api::* entry, Result result) const {
    return ToStatus(api_, result, (api_.*entry).name);
  }

 private:
  const Api api_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_GPU_GPU_CONTEXT_H_
