#ifndef XLA_GPU_XLA_GPU_HANDLE_STATES_H_
#define XLA_GPU_XLA_GPU_HANDLE_STATES_H_

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/allocator.h"
#include "thunks/loaded_program.h"
#include "xla_gpu/compilation.h"
#include "xla_gpu/library_plans.h"
#include "xla_gpu/timeline.h"
#include "xla_gpu/xla_gpu.h"

// What the handles of the public API refer to.

namespace xla_gpu {

// What a group gives one of its devices for a program.
struct RankServices {
  int64_t rank = 0;
  std::function<absl::StatusOr<std::unique_ptr<LibraryCall>>(
      std::string_view problem)>
      plan;
  // Of the program's `collective_bytes`. It outlives the executable.
  DeviceAddress collective_memory = 0;
};

struct Client::State : std::enable_shared_from_this<State> {
  static absl::StatusOr<Client> Open(const Options& options,
                                     std::vector<std::string>* warnings,
                                     std::optional<void*> native_stream);

  // The point after the work queued so far.
  absl::StatusOr<Completion> Mark(Timeline::Watched watched = {});
  // A buffer that is ready when the work queued so far is.
  absl::StatusOr<Buffer> Publish(Shape shape, MemorySpace space,
                                 Allocation allocation,
                                 Timeline::Watched watched = {});
  Allocator& AllocatorFor(MemorySpace space) const {
    return space == MemorySpace::kPinnedHost ? *pinned_allocator : *allocator;
  }

  // For this device, without the libraries that have proved to be missing.
  absl::StatusOr<Compilation> Compile(
      const Module& module, Options chosen,
      std::span<const UserPass> passes = {}) const;
  // The same, but this device takes the place of all that `module` is for.
  absl::StatusOr<Compilation> CompileAlone(
      const Module& module, const Options& chosen,
      std::span<const UserPass> passes = {}) const;
  // The options of a stored executable, with this client's kernel cache.
  Options WithOwnCache(Options stored) const;

  // Compiles it again without any library that is missing or declines.
  absl::StatusOr<Compilation> Adapt(Compilation compilation) const;
  // Takes what `Adapt` gave. With `rank`, it runs each collective once.
  absl::StatusOr<Executable> Load(
      const std::shared_ptr<const Compilation>& compilation,
      const RankServices* rank);
  // Both of those, for a program of one device.
  absl::StatusOr<Executable> LoadAlone(Compilation compilation);

  Options options;
  UpdateMode update_mode = UpdateMode::kAuto;
  std::string why_host;
  std::unique_ptr<Device> device;
  std::unique_ptr<Stream> stream;
  std::unique_ptr<Allocator> allocator;
  std::unique_ptr<Allocator> pinned_allocator;
  std::unique_ptr<LibraryPlans> library_plans;
  std::shared_ptr<Timeline> timeline = std::make_shared<Timeline>();

  // Held while a group queues work on its clients, so that all of them get the
  // work of several groups and threads in one order.
  std::mutex group_mutex;

  std::mutex mutex;
  // Those that have run since the last `Synchronize`.
  std::set<std::weak_ptr<const LibraryCall>, std::owner_less<>>
      unchecked_collectives;
};

struct Buffer::State {
  // `to` can reach this memory.
  absl::StatusOr<Buffer> CopyDirectly(Client::State& to,
                                      MemorySpace to_space) const;
  std::shared_ptr<Client::State> client;
  Shape shape;
  Allocation allocation;
  Completion ready;
  MemorySpace space = MemorySpace::kDevice;
};

struct Executable::State {
  // `gate` runs once graphs are instantiated, and before anything is launched
  // or donated.
  absl::StatusOr<std::vector<Buffer>> Run(const std::vector<Buffer>& arguments,
                                          const RunOptions& options,
                                          LoadedProgram::Gate gate) const;

  std::shared_ptr<Client::State> client;
  std::shared_ptr<const Compilation> compilation;
  Info info;  // With this device's size of the temporaries.
  std::unique_ptr<LoadedProgram> loaded;
  // Any one, if it has some: they all fail together.
  std::shared_ptr<const LibraryCall> collective;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_XLA_GPU_HANDLE_STATES_H_
