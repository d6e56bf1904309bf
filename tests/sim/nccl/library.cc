// The library's state and hooks, and its calls that need no communicator.

#include "tests/sim/nccl/library.h"

#include <bit>
#include <cstring>
#include <mutex>
#include <optional>

#include "base/status_macros.h"

namespace xla_gpu::sim::nccl {
namespace {

class Process final : public Hooks {
 public:
  // Never destroyed, since the destructors of others may still call in.
  static Process& Get() {
    static auto* const process = new Process;
    return *process;
  }

  absl::Status Run(absl::FunctionRef<absl::Status(Library&)> body) {
    const std::lock_guard lock(mutex_);
    return body(library_);
  }

  bool ShouldFail(const std::string& name, int device) {
    const std::lock_guard lock(mutex_);
    return library_.calls_to_fail.erase({name, device}) != 0;
  }

  int version() {
    const std::lock_guard lock(mutex_);
    return library_.settings.version;
  }

  void Reset(const Settings& settings) override {
    const std::lock_guard lock(mutex_);
    library_ = {.settings = settings, .last_handle = library_.last_handle};
  }

  void FailCall(std::string_view name, int device) override {
    const std::lock_guard lock(mutex_);
    library_.calls_to_fail.emplace(name, device);
  }

  void Disconnect(int device) override {
    const std::lock_guard lock(mutex_);
    for (const auto& [handle, comm] : library_.comms) {
      if (comm->device == device) comm->error = ncclRemoteError;
    }
  }

  std::map<std::string, int64_t> LiveResources() override {
    const std::lock_guard lock(mutex_);
    std::map<std::string, int64_t> counts = {
        {"allocations", library_.allocations.size()},
        {"communicators", library_.comms.size()}};
    for (const auto& [handle, comm] : library_.comms) {
      counts["aborted communicators"] += comm->is_aborted;
      counts["registrations"] += comm->registrations.size();
    }
    std::erase_if(counts, [](const auto& count) { return count.second == 0; });
    return counts;
  }

  std::vector<Request> TakeRequests(int device) override {
    const std::lock_guard lock(mutex_);
    return std::exchange(library_.requests[device], {});
  }

  int64_t CountUnhurriedRuns() override {
    const std::lock_guard lock(mutex_);
    return library_.unhurried_runs;
  }

 private:
  std::mutex mutex_;
  Library library_;
};

thread_local char last_error[512];

absl::Status RunCall(const char* symbol,
                     absl::FunctionRef<absl::Status(int)> body) {
  if (FindDriver() == nullptr) {
    return absl::InternalError("the stand-in needs the stand-in driver");
  }
  const std::optional<int> device = FindDriver()->CurrentDevice();
  if (!device) return absl::InternalError("the device is not usable");
  if (Process::Get().ShouldFail(symbol, *device)) {
    return absl::InternalError("the call was made to fail");
  }
  return body(*device);
}

}  // namespace

ncclComm_t Library::Add(const std::shared_ptr<Clique>& clique, int rank,
                        int device) {
  clique->devices[rank] = device;
  ++clique->joined;
  const auto handle = std::bit_cast<ncclComm_t>(++last_handle);
  comms[handle] = std::make_shared<Comm>(Comm{
      .clique = clique, .rank = rank, .device = device, .finish = [clique] {
        return clique->is_complete();
      }});
  return handle;
}

absl::StatusOr<std::shared_ptr<Comm>> Library::Find(ncclComm_t handle) const {
  const auto found = comms.find(handle);
  RETURN_IF_ERROR(
      Require(found != comms.end() && !found->second->is_aborted,
              "the communicator was destroyed, aborted or never created."));
  return found->second;
}

absl::StatusOr<std::shared_ptr<Comm>> Library::FindIdle(
    ncclComm_t handle) const {
  ASSIGN_OR_RETURN(std::shared_ptr<Comm> comm, Find(handle));
  if (comm->error != ncclSuccess) {
    return absl::InternalError("the communicator has failed");
  }
  RETURN_IF_ERROR(Require(
      comm->finish == nullptr && comm->launch == nullptr && !comm->is_launching,
      "poll ncclCommGetAsyncError until the previous call has ended."));
  return comm;
}

absl::Status Locked(absl::FunctionRef<absl::Status(Library&)> body) {
  return Process::Get().Run(body);
}

ncclResult_t Call(const char* symbol, absl::FunctionRef<absl::Status(int)> body,
                  ncclResult_t success) {
  const absl::Status status = RunCall(symbol, body);
  if (status.ok()) return success;
  last_error[status.message().copy(last_error, sizeof(last_error) - 1)] = '\0';
  if (!absl::IsInvalidArgument(status)) return ncclUnhandledCudaError;
  FindDriver()->Report(symbol, status.message());
  return ncclInvalidUsage;
}

extern "C" {

Hooks* XlaGpuNcclHooks() { return &Process::Get(); }

ncclResult_t ncclGetVersion(int* version) {
  *version = Process::Get().version();
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t result) {
  switch (result) {
    case ncclSuccess:
      return "no error";
    case ncclInProgress:
      return "in progress";
    case ncclUnhandledCudaError:
      return "an error of the driver";
    case ncclRemoteError:
      return "a remote process exited, or the network failed";
    default:
      return "invalid usage";
  }
}

const char* ncclGetLastError(ncclComm_t) { return last_error; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  return Call(__func__, [&](int) {
    return Locked([&](Library& nccl) {
      nccl.cliques[++nccl.last_handle] = nullptr;
      *id = {};
      std::memcpy(id->internal, &nccl.last_handle, sizeof(nccl.last_handle));
      return absl::OkStatus();
    });
  });
}

ncclResult_t ncclMemAlloc(void** start, size_t bytes) {
  return Call(__func__, [&](int) {
    RETURN_IF_ERROR(Require(bytes > 0, "the size must not be 0."));
    const std::optional<uint64_t> address = FindDriver()->Allocate(bytes);
    if (!address) return absl::InternalError("the driver cannot allocate");
    *start = std::bit_cast<void*>(*address);
    return Locked([&](Library& nccl) {
      nccl.allocations[*address] = bytes;
      return absl::OkStatus();
    });
  });
}

ncclResult_t ncclMemFree(void* start) {
  const auto address = std::bit_cast<uint64_t>(start);
  return Call(__func__, [&](int) {
    RETURN_IF_ERROR(Locked([&](Library& nccl) {
      for (const auto& [handle, comm] : nccl.comms) {
        for (const auto& [registration, range] : comm->registrations) {
          RETURN_IF_ERROR(Require(range.start != address,
                                  "deregister memory before freeing it."));
        }
      }
      return Require(nccl.allocations.erase(address) != 0,
                     "the memory is not from ncclMemAlloc.");
    }));
    return FindDriver()->Free(address)
               ? absl::OkStatus()
               : absl::InternalError("the driver cannot free");
  });
}

}  // extern "C"
}  // namespace xla_gpu::sim::nccl
